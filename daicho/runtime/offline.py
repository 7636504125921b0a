"""Checks and backs up a data directory's stores with no node, which damage may be keeping from starting."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from daicho.errors import Damaged, Misconfigured
from daicho.ledger.actions import LOCAL_ACTOR, append_action
from daicho.ledger.backup.restore import refuse_unfinished_restore
from daicho.ledger.backup.snapshot import Backups
from daicho.ledger.checkpoints import Checkpoints
from daicho.ledger.clock import system_clock
from daicho.ledger.findings import Findings
from daicho.ledger.genesis import bind_ledger
from daicho.ledger.keys.signing import Signer
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import Log
from daicho.ledger.log.scan import Progress
from daicho.ledger.verification import check_access, check_ledger, trusted_checkpoints
from daicho.processors.integrity.damage import KnownDamage
from daicho.processors.projector.roster import Roster
from daicho.projections.store.checks.quarantine import Notice, Quarantine
from daicho.projections.store.checks.scrub import NOT_SCRUBBED, Scrub
from daicho.projections.store.generation import Generation, Sources
from daicho.projections.store.manifest import LAYOUT, Manifest
from daicho.runtime.data_directory import DataDirectory, Occupied
from daicho.runtime.stores import log_name, open_key_store, open_log, read_master_key
from daicho.schemas.wire.operations import BackupRequest, Store, Verified
from daicho.schemas.wire.signed import Checkpoint
from daicho.settings.all import Settings

_HANDOVER_SECONDS = 60.0


class _Unopened(Damaged):
    def __init__(self, store: Store, problem: str) -> None:
        super().__init__(problem)
        self.store = store


@dataclass(frozen=True)
class _Stores:
    log: Log
    keys: KeyStore
    master_key: bytes
    vault: Vault
    checkpoints: Checkpoints


def verify(settings: Settings, kept_elsewhere: Sequence[Checkpoint], progress: Progress) -> Verified:
    """Damaged read models are marked, and the next node to start rebuilds them."""
    findings, directory = Findings(), DataDirectory(settings.data)
    try:
        with _opened(settings) as stores, taken(directory):
            trusted = trusted_checkpoints(stores.log, stores.checkpoints, kept_elsewhere, findings)
            signed_offsets = check_ledger(
                stores.log, stores.vault, trusted, findings, lambda n, of: progress(n, 2 * of)
            )
            check_access(stores.keys, findings)
            if any(finding.store != "checkpoints" for finding in findings.listed):
                findings.notes.append(NOT_SCRUBBED)
            elif roster := Roster.load(directory.read_models):
                for name in filter(None, [roster.live, roster.standby]):
                    folder = directory.read_models / name
                    _scrub(folder, settings, stores, signed_offsets, findings, lambda n, of: progress(of + n, 2 * of))
            else:
                findings.notes.append("There are no read models to check; the next start builds them.")
    except Damaged as damage:
        findings.add(damage.store if isinstance(damage, _Unopened) else "keys", str(damage))
        findings.notes.append("Nothing more could be checked.")
    KnownDamage(directory.damage).note(findings, own_checkpoints=not kept_elsewhere)
    return findings.report()


def accept_loss(settings: Settings, progress: Progress) -> Checkpoint:
    """Go on from the ledger as it stands. The read models, which may hold what it has lost, go into quarantine."""
    directory = DataDirectory(settings.data)
    with _opened(settings) as stores, taken(directory, wait=1):
        check_ledger(stores.log, stores.vault, (), findings := Findings(), progress)
        for finding in findings.listed:
            raise Damaged(f"a node can't read past {finding.position} ({finding.problem}), so restore a backup")
        quarantine = Quarantine(directory.read_models)
        for manifest in directory.read_models.glob("*/generation.json"):
            quarantine.keep(manifest.parent)
        (directory.read_models / "live").unlink(missing_ok=True)
        append_action(stores.log, system_clock(), LOCAL_ACTOR, "loss.accepted")
        KnownDamage(directory.damage).clear()
        return stores.checkpoints.start_afresh(system_clock())


def backup(settings: Settings, request: BackupRequest, progress: Progress) -> Iterator[bytes]:
    """It takes no lock, so a node may start meanwhile."""
    with _opened(settings) as stores:
        ledger_id = bind_ledger(stores.log, stores.keys, system_clock, log_name(settings))
        backups = Backups(stores.log, stores.keys, ledger_id, stores.master_key, not settings.master_key)
        stores.checkpoints.check_length()
        chunks = backups.stream(request, system_clock(), progress)
        append_action(stores.log, system_clock(), LOCAL_ACTOR, "backup.taken")
        yield from chunks


@contextmanager
def taken(directory: DataDirectory, wait: float = _HANDOVER_SECONDS) -> Iterator[None]:
    """Keep any node from starting on the directory."""
    directory.create()
    try:
        held = directory.lock("node").acquire(timeout=wait)
    except Timeout:
        raise Occupied(f"a node is running or starting on {directory.path}: stop it, or let it start") from None
    with held:
        yield


@contextmanager
def _opened(settings: Settings) -> Iterator[_Stores]:
    """Opening a file that is missing would make an empty one, so that is ruled out first."""
    directory = DataDirectory(settings.data)
    has_log = settings.kafka or directory.ledger.exists() or directory.moved.exists()
    has_keys = settings.keystore or directory.keys.exists()
    if not (has_log or has_keys or directory.node_id.exists()):
        raise Misconfigured(f"{directory.path} is not a data directory: check --data")
    with ExitStack() as opened:
        if not has_keys:
            raise _Unopened("keys", f"{directory.keys} is missing: give --keystore, or restore a backup")
        keys = opened.enter_context(closing(open_key_store(settings)))
        refuse_unfinished_restore(keys)
        ledger_id = keys.setting("ledger.id")
        if not has_log and not ledger_id:
            raise Misconfigured(f"{directory.path} has no ledger yet: a node makes one when it first starts")
        if not has_log:
            raise _Unopened("ledger", f"{directory.ledger} is missing: give --kafka, or restore a backup")
        if not ledger_id:
            raise _Unopened("keys", "the key store names no ledger: check --keystore, or restore a backup")
        master_key = read_master_key(settings, keys)
        vault = Vault(keys, master_key)
        try:
            log = opened.enter_context(closing(open_log(settings)))
            log.end(0)
        except Damaged as damage:
            raise _Unopened("ledger", str(damage)) from None
        if not any(log.end(partition) for partition in range(log.partitions)):
            raise _Unopened("ledger", "the ledger is empty, but its key store has been used: restore a backup")
        yield _Stores(log, keys, master_key, vault, Checkpoints(log, keys, Signer.of(vault), ledger_id.decode()))


def _scrub(
    folder: Path, settings: Settings, stores: _Stores, signed_offsets: list[int], findings: Findings, progress: Progress
) -> None:
    quarantine = Quarantine(folder.parent)
    try:
        manifest = Manifest.load(folder)
        if (manifest.layout, manifest.log) != (LAYOUT, log_name(settings)):
            findings.notes.append(f"Generation {folder.name} is of another release or log; the next start replaces it.")
            return
        with closing(Generation(folder, Sources(stores.log, stores.vault, settings, quarantine))) as generation:
            is_damaged = Scrub(generation, stores.vault, signed_offsets, findings, nullcontext()).run(progress)
    except Damaged as damage:
        findings.add("facts", str(damage).removesuffix(" and are being rebuilt"))
        quarantine.give(Notice(folder.name, "", "facts"))
        is_damaged = True
    if is_damaged:
        findings.notes.append(
            f"The damaged part of generation {folder.name} is rebuilt at the next start, or now by `daicho replay`."
        )
