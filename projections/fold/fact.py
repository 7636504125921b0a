"""A fact is a record as the read models keep it: admitted, opened, and checksummed."""

import zlib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from pydantic_core import from_json, to_json

from daicho.errors import Damaged
from daicho.ledger.log import Position
from daicho.projections.fold.admission import Outcome
from daicho.schemas.events import EVENT_TYPES, Event, VerdictReached
from daicho.schemas.payloads import PAYLOAD_TYPES, Payload
from daicho.schemas.record import Record

_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True, slots=True)
class Fact:
    """`payload` is None if the record has none, did not apply, or was erased. `link` is the hash chain after it."""

    position: Position
    subject: str
    command_id: str
    actor: str
    at: datetime
    epoch: int
    version: int | None
    outcome: Outcome
    events: tuple[Event, ...]
    item_id: str | None
    key_id: str | None
    payload: Payload | None
    link: bytes

    @classmethod
    def of(cls, position: Position, record: Record, outcome: Outcome, payload: Payload | None, link: bytes) -> "Fact":
        envelope = (record.subject, record.command_id, record.actor, record.at, record.epoch, record.version)
        item_id, key_id = (record.sealed.item_id, record.sealed.key_id) if record.sealed else (None, None)
        return cls(position, *envelope, outcome, record.events, item_id, key_id, payload, link)


class Receipt(NamedTuple):
    """What a command did, from which its reply can be given again. A plain "stored" keeps no verdict, to save room."""

    position: Position
    item_id: str | None
    verdict: VerdictReached | None

    @classmethod
    def of(cls, fact: Fact) -> "Receipt":
        verdict = next((event for event in fact.events if isinstance(event, VerdictReached)), None)
        is_plain = verdict and verdict.verdict == "stored" and not verdict.reasons
        return cls(fact.position, fact.item_id, None if is_plain else verdict)


class Row(NamedTuple):
    """A fact in the columns of its table. The payload has a checksum of its own, so that erasure can blank it."""

    partition_id: int
    log_offset: int
    subject: str
    command_id: str
    actor: str
    at_micros: int
    epoch: int
    version: int | None
    outcome: Outcome
    types: str
    mentions: str
    events: str
    item_id: str | None
    key_id: str | None
    link: bytes
    checksum: int
    payload_type: str | None
    payload: str | None
    payload_checksum: int


class DamagedRow(Damaged):
    """A row does not match its checksum. `seq` is its number in the table."""

    def __init__(self, seq: int) -> None:
        super().__init__(f"row {seq} of the read models is damaged and is being repaired from the ledger; try again")
        self.seq = seq


def micros(time: datetime) -> int:
    """A time as the table holds it."""
    return (time - _UNIX_EPOCH) // _MICROSECOND


def _checksum(fields: tuple[object, ...]) -> int:
    return zlib.crc32(to_json(fields, bytes_mode="hex"))


def _payload_checksum(key_id: str | None, payload_type: str | None, payload: str | None) -> int:
    return 0 if payload is None and payload_type is None else zlib.crc32(f"{key_id}{payload_type}{payload}".encode())


def to_row(fact: Fact) -> Row:
    names = [type(event).__name__ for event in fact.events]
    envelope = (
        *fact.position,
        fact.subject,
        fact.command_id,
        fact.actor,
        micros(fact.at),
        fact.epoch,
        fact.version,
        fact.outcome,
        " ".join(names),
        " ".join({id: None for event in fact.events for id in event.mentions()}),
        to_json([{"type": name} | vars(event) for name, event in zip(names, fact.events, strict=True)]).decode(),
        fact.item_id,
        fact.key_id,
        fact.link,
    )
    kind, payload = (fact.payload.avro_name, fact.payload.model_dump_json()) if fact.payload else (None, None)
    return Row(*envelope, _checksum(envelope), kind, payload, _payload_checksum(fact.key_id, kind, payload))


def is_intact(row: Row) -> bool:
    envelope = row[: Row._fields.index("checksum")]
    return (
        _checksum(envelope) == row.checksum
        and _payload_checksum(row.key_id, row.payload_type, row.payload) == row.payload_checksum
    )


def from_row(row: Row) -> Fact:
    """Read a row that is intact."""
    return Fact(
        Position(row.partition_id, row.log_offset),
        row.subject,
        row.command_id,
        row.actor,
        _UNIX_EPOCH + row.at_micros * _MICROSECOND,
        row.epoch,
        row.version,
        row.outcome,
        tuple(EVENT_TYPES[fields["type"]].model_validate(fields) for fields in from_json(row.events)),
        row.item_id,
        row.key_id,
        PAYLOAD_TYPES[row.payload_type].model_validate_json(row.payload) if row.payload_type and row.payload else None,
        row.link,
    )
