"""Moves a data directory's embedded ledger to Kafka and, if the settings name one, its keys to PostgreSQL."""

from collections.abc import Callable
from contextlib import ExitStack, closing

from filelock import Timeout
from pydantic import BaseModel

from daicho.errors import Conflict, Misconfigured
from daicho.ledger.backup.copying import check_settings, copy_keys, copy_records
from daicho.ledger.clock import system_clock
from daicho.ledger.genesis import bind_ledger, copy_marks, first_event
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.log import Log
from daicho.ledger.log.sqlite import SqliteLog
from daicho.projections.store.manifest import write_whole
from daicho.runtime.data_directory import DataDirectory, Occupied
from daicho.runtime.stores import log_name, open_key_store, open_log, open_vault
from daicho.settings.all import Settings

_HANDOVER_SECONDS = 60.0


class Moved(BaseModel):
    topic: str
    partitions: int
    records: int
    keys_moved: bool


def move_to_kafka(settings: Settings, progress: Callable[[int, int], None] = lambda done, total: None) -> Moved:
    """It holds the directory, so nothing is written meanwhile. Until it ends, no node will serve the copy."""
    directory = DataDirectory(settings.data)
    if not directory.ledger.exists():
        raise Misconfigured(f"{directory.path} holds no embedded ledger: check --data")
    with ExitStack() as opened:
        _take(directory, opened)
        source = opened.enter_context(closing(SqliteLog(directory.ledger)))
        # An embedded ledger may have had its keys in PostgreSQL all along.
        own = settings.model_copy(update={"keystore": None}) if directory.keys.exists() else settings
        source_keys = target_keys = opened.enter_context(closing(open_key_store(own)))
        if first_event(source) is None:
            raise Misconfigured(f"the ledger in {directory.path} is empty, so there is nothing to move")
        bind_ledger(source, source_keys, system_clock)
        open_vault(own, source_keys)
        if own.keystore != settings.keystore:
            target_keys = opened.enter_context(closing(open_key_store(settings)))
            check_settings(source_keys, target_keys)
        # With one partition every record keeps its bytes and its position, so signed checkpoints stay good.
        chosen = "kafka_partitions" in settings.model_fields_set
        shape = settings if chosen else settings.model_copy(update={"kafka_partitions": 1})
        if directory.moved.exists() and not target_keys.setting(copy_marks(log_name(settings))[0]):
            raise Conflict(f"this ledger has already been moved elsewhere; {directory.moved} says where")
        target = opened.enter_context(closing(open_log(shape)))
        _move(settings, (source, source_keys), (target, target_keys), progress)
        return Moved(
            topic=settings.kafka_topic,
            partitions=target.partitions,
            records=source.end(0),
            keys_moved=target_keys is not source_keys,
        )


def _move(
    settings: Settings, old: tuple[Log, KeyStore], new: tuple[Log, KeyStore], progress: Callable[[int, int], None]
) -> None:
    (source, source_keys), (target, target_keys) = old, new
    begun, whole = copy_marks(log_name(settings))
    length = str(source.end(0)).encode()
    if (copied := target_keys.setting(whole)) not in (None, length) or (copied and first_event(target) is None):
        raise Conflict("an earlier move to this topic has finished, and the two have parted: choose a new topic")
    if not copied:
        if target_keys is not source_keys and target_keys.setting("ledger.id") and not _only_copied_to(target_keys):
            raise Conflict("the PostgreSQL database is in use by an earlier move of this ledger: give an empty one")
        target_keys.claim(begun, b"yes")
        copy_records(source, target, progress)
        if target_keys is not source_keys:
            copy_keys(source_keys, target_keys)
    # The old ledger closes before the new one opens, so that the two never both take writes.
    write_whole(DataDirectory(settings.data).moved, f"topic {settings.kafka_topic} at {settings.kafka}\n")
    target_keys.claim(whole, length)


def _only_copied_to(keys: KeyStore) -> bool:
    return not any(name.startswith(copy_marks("")[1]) for name in keys.settings())


def _take(directory: DataDirectory, opened: ExitStack) -> None:
    """Programs that have the directory open step aside, as they do for `daicho serve`."""
    directory.create()
    try:
        opened.enter_context(directory.lock("serve").acquire(timeout=1))
        opened.enter_context(directory.lock("node").acquire(timeout=_HANDOVER_SECONDS))
    except Timeout:
        raise Occupied(f"a node is running on {directory.path}: stop it, so that no write is left behind") from None
