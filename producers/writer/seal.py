"""Turns decisions into records, with their payloads encrypted."""

import secrets
from datetime import UTC, datetime
from typing import NamedTuple

from daicho.errors import TooLarge
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import MAX_RECORD_BYTES
from daicho.producers.writer.decide import Decided
from daicho.projections.store.own_writes import OwnWrite
from daicho.schemas.codec import encode_record
from daicho.schemas.events import Event
from daicho.schemas.record import Record


class Basis(NamedTuple):
    """The identity as the decisions saw it, and when."""

    subject: str
    epoch: int
    version: int
    now: datetime


def seal(vault: Vault, basis: Basis, decided: Decided) -> list[OwnWrite]:
    """Each checked record expects the version that the one before it sets, so those after a loser lose too.

    A record that is too large fails its own command, and is left out.
    """
    payloads = [(each.item_id, each.payload) for _, each in decided if each.item_id and each.payload]
    sealed = iter(vault.seal(basis.subject, basis.epoch, payloads))
    writes, version = [], basis.version
    for ticket, decision in decided:
        command = ticket.job.command
        record = Record(
            subject=basis.subject,
            epoch=basis.epoch,
            command_id=command.id,
            actor=ticket.job.actor,
            at=basis.now.astimezone(UTC),
            expected_version=version if command.mode == "checked" else None,
            version=None if command.mode == "free" else secrets.randbits(62) + 1,
            events=tuple(map(_in_utc, decision.events)),
            sealed=next(sealed) if decision.item_id and decision.payload else None,
        )
        if len(value := encode_record(record)) > MAX_RECORD_BYTES:
            ticket.error = TooLarge(f"the record would be over the log's limit of {MAX_RECORD_BYTES:,} bytes")
            continue
        version = record.version or version
        writes.append(OwnWrite(value, record, decision.payload if record.sealed else None))
    return writes


def _in_utc(event: Event) -> Event:
    """The ledger keeps no zone with an event's times, and the fold must be handed what a replay would read."""
    times = {name: value.astimezone(UTC) for name, value in vars(event).items() if isinstance(value, datetime)}
    return event.model_copy(update=times) if times else event
