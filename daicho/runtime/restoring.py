"""Makes a data directory, or a Kafka topic and a database, out of a backup."""

import shutil
from base64 import b64encode
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path

from daicho.errors import Conflict
from daicho.ledger.backup.file import BackupFile
from daicho.ledger.backup.restore import Restoration, master_key_for
from daicho.ledger.clock import system_clock
from daicho.ledger.keys.master_key import master_key_file, parse_master_key
from daicho.ledger.log.scan import Progress
from daicho.projections.store.checks.digest import Digest
from daicho.projections.store.manifest import write_whole
from daicho.runtime.data_directory import DataDirectory
from daicho.runtime.node import Node
from daicho.runtime.offline import taken
from daicho.runtime.stores import open_key_store, open_log
from daicho.schemas.wire.operations import ReplayedInto, Restored
from daicho.settings.all import Settings

_UNFINISHED = "unfinished-replay"


def restore(file: Path, journal: Path | None, settings: Settings, progress: Progress) -> Restored:
    """The stores that the settings name must be empty, or hold the start of this same restore."""
    backup, directory = BackupFile(file), DataDirectory(settings.data)
    given = None
    if settings.master_key:
        given = parse_master_key(settings.master_key.get_secret_value(), "DAICHO_MASTER_KEY")
    elif not backup.header.master_key and directory.master_key.exists():
        given = master_key_file(directory.master_key, create=False)
    master_key = master_key_for(backup, given)
    restoration = Restoration(backup, master_key, journal)
    if "kafka_partitions" not in settings.model_fields_set:  # so that positions, and with them checkpoints, hold
        settings = settings.model_copy(update={"kafka_partitions": len(backup.header.ends)})

    def prepare() -> None:
        # Either may be the only copy: of the newest writes, or of another ledger's key.
        if any(directory.read_models.glob("*")):
            raise Conflict(f"{directory.path} holds read models: name a new directory")
        if directory.master_key.exists() and master_key_file(directory.master_key, create=False) != master_key:
            raise Conflict(f"{directory.master_key} is another ledger's master key: name a new directory")
        if not settings.master_key:
            directory.master_key.parent.mkdir(exist_ok=True, mode=0o700)
            write_whole(directory.master_key, b64encode(master_key).decode() + "\n")

    with taken(directory, wait=1), closing(open_key_store(settings)) as keys, closing(open_log(settings)) as log:
        restoration.load(log, keys, system_clock(), progress, prepare)
    return Restored(
        backup=backup.summary,
        erasures=len(restoration.erasures),
        revocations=len(restoration.revocations),
        master_key_file=None if settings.master_key else str(directory.master_key),
    )


def replay_into(
    folder: Path, fetch: Callable[[Path], object], until: datetime | None, settings: Settings, progress: Progress
) -> ReplayedInto:
    """Make `folder` an embedded data directory, from the backup that `fetch` writes, and fold it."""
    directory = DataDirectory(folder)
    draft = directory.path / _UNFINISHED
    if draft.is_dir():
        with taken(directory, wait=1):
            for name in ("ledger", "keys", "read-models"):
                shutil.rmtree(directory.path / name, ignore_errors=True)
    elif directory.path.exists() and (directory.path.is_file() or any(directory.path.iterdir())):
        raise Conflict(f"{directory.path} is not empty: name a new folder")
    directory.path.mkdir(parents=True, exist_ok=True, mode=0o700)
    draft.mkdir(exist_ok=True)
    fetch(draft / "backup")
    embedded = {"data": directory.path, "kafka": None, "keystore": None, "journal": None, "embedder": "none"}
    settings = settings.model_copy(update=embedded)
    restore(draft / "backup", None, settings, progress)
    with Node(settings) as node:
        node.storage.generations.start(progress)  # with no processor running, nothing is added to the past
        with node.storage.read_models.live() as generation:
            digest = Digest(generation, generation.offsets())
    shutil.rmtree(draft)
    return ReplayedInto(
        folder=str(directory.path),
        until=until,
        records=digest.records.total(),
        identities=len(digest.records),
        digest=digest.hex(),
    )
