"""An item as a row of the `versions` table, and back. Its text is not in the row, which points at the record."""

import zlib
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from daicho.projections.fold.score import fresh_score
from daicho.projections.fold.state import Document, Erased, Erasure, Memory, Message, Proposal, Summary
from daicho.projections.search.corpus.entry import Listing
from daicho.projections.store.files.bloom import key_hash
from daicho.schemas.payloads import Payload

IDENTITY = "identity"
NO_PAYLOAD = -1

Held = Memory | Message | Document | Proposal | Erased | Erasure


class Kind(NamedTuple):
    """`holding` names the field of `State` that has its items, and `payload` the item's field that has its text."""

    model: type[Held]
    holding: str
    payload: str | None = None
    outlasts_epoch: bool = False


KINDS = {
    "memory": Kind(Memory, "memories", "statement"),
    "message": Kind(Message, "messages", "payload"),
    "document": Kind(Document, "documents", "payload"),
    "proposal": Kind(Proposal, "proposals", "item"),
    "erased": Kind(Erased, "erased"),
    "erasure": Kind(Erasure, "erasures", outlasts_epoch=True),
}
LASTING = tuple(name for name, kind in KINDS.items() if kind.outlasts_epoch)
_NOT_IN_THE_ROW = {"id", "arrival", "earlier_wordings", "activity"}


class Version(NamedTuple):
    log_offset: int
    subject: str
    epoch: int
    kind: str
    id: str
    id_hash: int
    arrival: int = 0
    payload_offset: int = NO_PAYLOAD
    size: int = 0
    standing: str | None = None
    lookup: bytes = b""
    searchable: bool = False
    type: str | None = None
    domain: str | None = None
    session_id: str | None = None
    role: str | None = None
    speaker: str | None = None
    occurred_at: float | None = None
    valid_from: float | None = None
    valid_until: float | None = None
    weight: float | None = None
    cites: str | None = None
    fresh_score: float | None = None
    expires_at: float | None = None
    checksum: int = 0

    @property
    def listing(self) -> Listing:
        return Listing._make((self.id, self.kind, *tuple(self)[_LISTING]))

    def is_intact(self) -> bool:
        return _checksum(self[:-1]) == self.checksum


_LISTING = slice(Version._fields.index("type"), Version._fields.index("cites") + 1)
_UNLISTED = [None] * (_LISTING.stop - Version._fields.index("session_id"))


class Place(NamedTuple):
    """Which record made a version, and whose it is."""

    log_offset: int
    subject: str
    epoch: int


def standing_of(kind: str, item: Held) -> str:
    """All of an item that is not its text."""
    left_out = _NOT_IN_THE_ROW | {KINDS[kind].payload or ""}
    return _adapter(kind).dump_json(item, exclude=left_out, exclude_defaults=True).decode()


def item_version(
    place: Place, kind: str, item: Held, standing: str, text: tuple[int, int], lookup: bytes, listing: Listing | None
) -> Version:
    """`text` is the offset of the record that holds the item's payload, and that payload's size."""
    key = kind, item.id, key_hash(place.subject, item.id), item.arrival
    payload = getattr(item, KINDS[kind].payload or "", None)
    listed = (True, *listing[2:]) if listing else (False, None, payload and payload.domain, *_UNLISTED)
    expires_at = getattr(payload, "expires_at", None)
    aged = fresh_score(item) if isinstance(item, Memory) else None, expires_at and expires_at.timestamp()
    return _checksummed(*place, *key, *text, standing, lookup, *listed, *aged)


def gone_version(place: Place, kind: str, id: str) -> Version:
    return _checksummed(*Version(*place, kind, id, key_hash(place.subject, id))[:-1])


def summary_version(place: Place, summary: Summary) -> Version:
    standing = _adapter(IDENTITY).dump_json(summary, exclude_defaults=True).decode()
    return _checksummed(*Version(*place, IDENTITY, "", key_hash(place.subject, ""), standing=standing)[:-1])


def summary_from(version: Version) -> Summary:
    summary: Summary = _adapter(IDENTITY).validate_json(version.standing or "{}")
    return summary


def item_from(version: Version, payloads: Mapping[int, Payload]) -> Held:
    kind = KINDS[version.kind]
    fields = from_json(version.standing or "{}") | {"id": version.id, "arrival": version.arrival}
    if kind.payload:
        fields[kind.payload] = payloads[version.payload_offset].compacted()
    item: Held = _adapter(version.kind).validate_python(fields)
    return item


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(Summary if kind == IDENTITY else KINDS[kind].model)


def _checksummed(*values: object) -> Version:
    return Version._make((*values, _checksum(values)))


def _checksum(values: tuple[object, ...]) -> int:
    return zlib.crc32(to_json(values, bytes_mode="hex"))
