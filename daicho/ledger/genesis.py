"""The first record, which binds a log and a key store into one ledger."""

import time

from daicho.errors import Damaged, Misconfigured, Unavailable
from daicho.ledger.clock import Clock
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.log import Log
from daicho.schemas.codec import decode_record, encode_record
from daicho.schemas.events import LedgerCreated
from daicho.schemas.ids import new_id
from daicho.schemas.record import FORMAT, SYSTEM_SUBJECT, Record

_ID = "ledger.id"
_WRITTEN = "ledger.written"
_PATIENCE = 30.0


def copy_marks(log_name: str) -> tuple[str, str]:
    """The key store's settings which say that a copy of the ledger to this log has begun, and that it is whole."""
    return f"copy.begun.{log_name}", f"copy.whole.{log_name}"


def bind_ledger(log: Log, keys: KeyStore, clock: Clock, log_name: str = "") -> str:
    """Start the ledger if it is new, check that the log and the key store belong together, and return its id."""
    begun, whole = map(keys.setting, copy_marks(log_name))
    if begun and not whole:
        raise Misconfigured("the move of this ledger to Kafka has not finished: run `daicho migrate to-kafka` again")
    created = first_event(log)
    if created is None:
        # Another node may have started the ledger since the look above; it writes the record before the mark.
        if keys.setting(_WRITTEN) and (created := first_event(log)) is None:
            raise Damaged(
                "the ledger is empty, but its key store has been used: point the node at the ledger that goes with "
                "this key store, move an embedded one with `daicho migrate to-kafka`, or restore a backup"
            )
        created = created or _start(log, keys, clock)
    known = keys.setting(_ID)
    if known is None:
        raise Damaged(
            "the ledger holds records, but the key store is empty: point the node at the key store that goes with "
            "this ledger, or restore a backup"
        )
    if known.decode() != created.ledger_id:
        raise Misconfigured("the key store belongs to another ledger: check --keystore, --kafka and --data")
    if created.format > FORMAT:
        raise Misconfigured(f"the ledger has format {created.format}, and this version reads {FORMAT}: upgrade Daicho")
    if created.partitions != log.partitions:
        raise Misconfigured(
            f"the ledger was created with {created.partitions} partitions and now has {log.partitions}, which moves "
            "identities between them: restore a backup into a new topic"
        )
    keys.claim(_WRITTEN, b"yes")
    return created.ledger_id


def first_event(log: Log) -> LedgerCreated | None:
    """None if the log is empty. Every partition is tried, since adding partitions changes where a key belongs."""
    ends = {partition: log.end(partition) for partition in range(log.partitions)}
    used = sorted((p for p, end in ends.items() if end), key=lambda p: p != log.partition_of(SYSTEM_SUBJECT))
    for partition in used:
        event = _first_record(log, ends | {partition: 0}, partition).events[0]
        if isinstance(event, LedgerCreated):
            return event
    if used:
        raise Damaged(
            "the log does not start with a Daicho ledger's first record: check the topic, or restore a backup"
        )
    return None


def _first_record(log: Log, offsets: dict[int, int], partition: int) -> Record:
    reader = log.reader(offsets)
    try:
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            for entry in reader.read(1, 0.5):
                if entry.position.partition == partition:
                    return decode_record(entry.value)
    finally:
        reader.close()
    raise Unavailable(f"the log gave no record within {_PATIENCE:.0f} s")


def _start(log: Log, keys: KeyStore, clock: Clock) -> LedgerCreated:
    """Nodes that start together write the same id under the same command id, and the fold keeps one."""
    ledger_id = keys.claim(_ID, new_id("led").encode()).decode()
    created = LedgerCreated(ledger_id=ledger_id, format=FORMAT, partitions=log.partitions)
    record = Record(subject=SYSTEM_SUBJECT, epoch=0, command_id=ledger_id, actor="node", at=clock(), events=(created,))
    log.append([(SYSTEM_SUBJECT, encode_record(record))])
    return created
