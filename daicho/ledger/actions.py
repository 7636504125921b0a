"""Appends the node's own events straight to the log, for when there is no node, or its read models are damaged."""

import secrets
from datetime import datetime

from daicho.ledger.log import Log
from daicho.schemas.codec import encode_record
from daicho.schemas.events import Event, OperatorActed
from daicho.schemas.record import SYSTEM_SUBJECT, Record

LOCAL_ACTOR = "local"


def system_record(command_id: str, at: datetime, *events: Event, actor: str = LOCAL_ACTOR) -> tuple[str, bytes]:
    """It depends on no state, so it may be appended beside running nodes."""
    record = Record(subject=SYSTEM_SUBJECT, epoch=0, command_id=command_id, actor=actor, at=at, events=events)
    return SYSTEM_SUBJECT, encode_record(record)


def append_action(log: Log, at: datetime, actor: str, action: str, **details: str) -> None:
    """The details are clear text, so they must be ids, never names."""
    log.append([system_record(secrets.token_hex(16), at, OperatorActed(action=action, details=details), actor=actor)])
