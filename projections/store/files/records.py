"""A fact as rows of the `records` table, and back."""

import zlib
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from daicho.ledger.log import Position
from daicho.projections.fold.admission import Outcome
from daicho.projections.fold.fact import Fact
from daicho.projections.search.corpus.analysis import Analysis
from daicho.projections.store.files.bloom import key_hash
from daicho.schemas.events import EVENT_TYPES
from daicho.schemas.payloads import PAYLOAD_TYPES, Payload

_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_PART = 4096  # characters or bytes; DuckDB reads 2,048 rows at a time
_MENTIONS_PER_PART = 128


class Row(NamedTuple):
    """A whole record. The payload has a checksum of its own, so that a purge can leave it out."""

    log_offset: int
    subject: str
    command_id: str
    actor: str
    at_micros: int
    epoch: int
    version: int | None
    outcome: Outcome
    types: str
    item_id: str | None
    key_id: str | None
    link: bytes
    events: str
    mentions: str
    checksum: int
    payload_type: str | None = None
    content: str | None = None
    fields: str | None = None
    payload_checksum: int | None = None

    @classmethod
    def of(cls, fact: Fact) -> "Row":
        names = [type(event).__name__ for event in fact.events]
        envelope = (
            fact.position.offset,
            fact.subject,
            fact.command_id,
            fact.actor,
            micros(fact.at),
            fact.epoch,
            fact.version,
            fact.outcome,
            " ".join(dict.fromkeys(names)),
            fact.item_id,
            fact.key_id,
            fact.link,
            to_json([{"type": name} | vars(event) for name, event in zip(names, fact.events, strict=True)]).decode(),
            " ".join({id: None for event in fact.events for id in event.mentions()}),
        )
        if (payload := fact.payload) is None:
            return cls(*envelope, _checksum(envelope))
        opened = payload.avro_name, payload.content, payload.model_dump_json(exclude={"content"})
        return cls(*envelope, _checksum(envelope), *opened, _checksum((*envelope[:2], *opened)))

    @classmethod
    def joined(cls, parts: Sequence["Row"]) -> "Row":
        if len(parts) == 1:
            return parts[0]
        texts = {name: [getattr(part, name) for part in parts] for name in ("events", "content", "fields")}
        joined: dict[str, Any] = {
            name: "".join(filter(None, each)) for name, each in texts.items() if each[0] is not None
        }
        return parts[0]._replace(mentions=" ".join(part.mentions for part in parts if part.mentions), **joined)

    @property
    def size(self) -> int:
        return len(self.events) + len(self.content or "") + len(self.fields or "")

    def is_intact(self) -> bool:
        opened = self.payload_type, self.content, self.fields
        payload_checksum = None if opened == (None, None, None) else _checksum((*self[:2], *opened))
        return (_checksum(self[:_ENVELOPE]), payload_checksum) == (self.checksum, self.payload_checksum)

    def blanked(self) -> "Row":
        """As an erasure leaves it."""
        return Row(*self[: _ENVELOPE + 1])  # type: ignore[arg-type]

    def payload(self) -> Payload | None:
        if self.payload_type is None or self.fields is None:
            return None
        return PAYLOAD_TYPES[self.payload_type].model_validate(from_json(self.fields) | {"content": self.content})

    def fact(self, partition: int) -> Fact:
        return Fact(
            Position(partition, self.log_offset),
            self.subject,
            self.command_id,
            self.actor,
            _UNIX_EPOCH + self.at_micros * _MICROSECOND,
            self.epoch,
            self.version,
            self.outcome,
            tuple(EVENT_TYPES[fields["type"]].model_validate(fields) for fields in from_json(self.events)),
            self.item_id,
            self.key_id,
            self.payload(),
            self.link,
        )


_ENVELOPE = Row._fields.index("checksum")
_CUT = [Row._fields.index(name) for name in ("events", "content", "fields")]
_MENTIONS = Row._fields.index("mentions")

PART_COLUMNS = (*Row._fields, *Analysis._fields, "part", "size", "command_hash")
"""The columns of what `parts_of` gives."""


def parts_of(row: Row, analysis: Analysis | None) -> Iterator[tuple[object, ...]]:
    """A record's rows in the table. Its long values are cut at the same places, and the rest are repeated."""
    whole, tail = (*row, *(analysis or (None, None, None))), (row.size, key_hash(row.subject, row.command_id))
    if row.size <= _PART and not (analysis and max(map(len, analysis)) > _PART):
        yield *whole, 0, *tail
        return
    cut = {n: value for n in (*_CUT, *range(len(row), len(whole))) if isinstance(value := whole[n], str | bytes)}
    ids = row.mentions.split()
    count = max(-(-len(ids) // _MENTIONS_PER_PART), *(-(-len(value) // _PART) for value in cut.values()))
    for part in range(count):
        values: list[object] = list(whole)
        values[_MENTIONS] = " ".join(ids[part * _MENTIONS_PER_PART : (part + 1) * _MENTIONS_PER_PART])
        for column, value in cut.items():
            values[column] = value[part * _PART : (part + 1) * _PART]
        yield *values, part, *tail


def micros(time: datetime) -> int:
    """A time as the table holds it."""
    return (time - _UNIX_EPOCH) // _MICROSECOND


def _checksum(fields: tuple[object, ...]) -> int:
    return zlib.crc32(to_json(fields, bytes_mode="hex"))
