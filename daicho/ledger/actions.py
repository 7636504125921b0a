"""Records what an operator does to the stores directly, where there may be no node to write through."""

import secrets
from datetime import datetime

from daicho.ledger.log import Log
from daicho.schemas.codec import encode_record
from daicho.schemas.events import Event, OperatorActed
from daicho.schemas.record import SYSTEM_SUBJECT, Record

LOCAL_ACTOR = "local"


def system_record(command_id: str, at: datetime, *events: Event) -> tuple[str, bytes]:
    """It depends on no state, so it may be appended beside running nodes."""
    record = Record(subject=SYSTEM_SUBJECT, epoch=0, command_id=command_id, actor=LOCAL_ACTOR, at=at, events=events)
    return SYSTEM_SUBJECT, encode_record(record)


def append_action(log: Log, at: datetime, action: str, **details: str) -> None:
    log.append([system_record(secrets.token_hex(16), at, OperatorActed(action=action, details=details))])
