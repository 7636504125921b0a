"""The first step of the fold: whether a record applies. Kafka has no conditional append, so every reader decides."""

from typing import Literal, NamedTuple

from daicho.schemas.events import ErasureRequested
from daicho.schemas.record import Record

Outcome = Literal["applied", "repeated", "conflicted", "erased"]


class Head(NamedTuple):
    """All that admission needs to know of an identity, besides the commands that it has applied."""

    epoch: int = 0
    version: int = 0


def admit(head: Head, record: Record, already_applied: bool) -> tuple[Outcome, Head]:
    """A record's outcome, and the identity's head after it."""
    if already_applied:
        return "repeated", head
    if record.epoch != head.epoch:
        return "erased", head
    if record.expected_version not in (None, head.version):
        return "conflicted", head
    if record.version is None:
        return "applied", head
    ends_epoch = any(isinstance(event, ErasureRequested) and event.scope == "identity" for event in record.events)
    return "applied", Head(head.epoch + ends_epoch, record.version)
