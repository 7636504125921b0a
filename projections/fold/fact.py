"""A fact is a record as the read models keep it: admitted and opened."""

from datetime import datetime
from typing import NamedTuple

from daicho.ledger.log import Position
from daicho.projections.fold.admission import Outcome
from daicho.schemas.events import Event, VerdictReached
from daicho.schemas.payloads import Payload
from daicho.schemas.record import Record


class Fact(NamedTuple):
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
