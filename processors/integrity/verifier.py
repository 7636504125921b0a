"""Checks a running node's stores, when asked and at an interval, and has what it finds in the read models mended."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from daicho.errors import Unavailable
from daicho.ledger.checkpoints import Checkpoints
from daicho.ledger.findings import Findings
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import Log
from daicho.ledger.log.scan import Progress, quiet
from daicho.ledger.verification import check_access, check_ledger, trusted_checkpoints
from daicho.processors.integrity.damage import KnownDamage
from daicho.processors.projector.generations import Generations
from daicho.processors.projector.projection import Projection
from daicho.processors.worker import Worker
from daicho.projections.store.checks.scrub import NOT_SCRUBBED, Scrub
from daicho.projections.store.holders import Holders
from daicho.projections.store.manifest import write_whole
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.wire.operations import Verified
from daicho.schemas.wire.signed import Checkpoint

_REST = 0.05  # seconds between the periodic scrub's batches, for requests to have the interpreter
_LONGEST_SLEEP = 600.0


class _Replaced(Exception):
    """The generation under check has been switched away from, and is waiting to be deleted."""


class Verifier:
    """`open_vault` gives a vault that has cached no key, so that the key store itself is what gets checked."""

    def __init__(
        self,
        log: Log,
        read_models: ReadModels,
        generations: Generations,
        holders: Holders,
        keys: KeyStore,
        open_vault: Callable[[], Vault],
        checkpoints: Checkpoints,
        damage: KnownDamage,
        stamp: Path,
        interval: timedelta,
    ) -> None:
        self.worker = Worker("scrub", self._step)
        self._log = log
        self._read_models = read_models
        self._generations = generations
        self._scrub_on_holders = holders.of_all("scrub", self._scrub_all)
        self._keys = keys
        self._open_vault = open_vault
        self._checkpoints = checkpoints
        self._damage = damage
        self._stamp = stamp
        self._interval = interval

    def verify(
        self, kept_elsewhere: Sequence[Checkpoint], progress: Progress, only: Collection[int] | None = None
    ) -> Verified:
        """Of the whole ledger and a holder of each partition, or `only` of some partitions and of this node."""
        findings, log, vault = Findings(), self._log, self._open_vault()
        trusted = trusted_checkpoints(log, self._checkpoints, kept_elsewhere, findings)

        def first_half(done: int, total: int) -> None:
            progress(done, 2 * total)

        def second_half(done: int, total: int) -> None:
            progress(total + done, 2 * total)

        signed_offsets = check_ledger(log, vault, trusted, findings, first_half, only)
        check_access(self._keys, findings)
        if any(finding.store != "checkpoints" for finding in findings.listed):
            findings.notes.append(NOT_SCRUBBED)
        elif only is None:
            for report in self._scrub_on_holders(signed_offsets, progress=second_half):
                findings.include(report)
        else:
            findings.include(self._scrub_all([], signed_offsets, progress=second_half))
        if only is None or findings.beyond_repair:
            self._damage.note(findings, own_checkpoints=not kept_elsewhere)
        write_whole(self._stamp, self._read_models.clock().isoformat())
        return findings.report()

    def scrubbed_at(self) -> datetime | None:
        try:
            at = datetime.fromisoformat(self._stamp.read_text())
        except (FileNotFoundError, ValueError):
            return None
        return at if at.tzinfo else None

    def _scrub_all(self, partitions: Sequence[int], signed: list[int], *, progress: Progress = quiet) -> Verified:
        """All that this node holds, which includes the partitions that it is asked for."""
        findings, vault = Findings(), self._open_vault()
        with self._read_models.both() as generations:
            for each in (each for each in self._generations.both if each.generation in generations):
                self._scrub(each, Scrub(each.generation, vault, signed, findings, each.rewriter.lock), progress)
        return findings.report()

    def _scrub(self, projection: Projection, scrub: Scrub, progress: Progress) -> None:
        def report(done: int, total: int) -> None:
            if projection not in self._generations.both:
                raise _Replaced
            progress(done, total)

        name = projection.generation.name
        try:
            if scrub.run(report):
                scrub.findings.notes.append(f"The damaged part of generation {name} is being rebuilt from the ledger.")
        except _Replaced:
            scrub.findings.notes.append(f"Generation {name} was replaced by a replay before its check ended.")

    def _step(self) -> float:
        with self._read_models.live() as generation:
            last = self.scrubbed_at() or generation.manifest.created_at
        if (wait := (last + self._interval - self._read_models.clock()).total_seconds()) > 0:
            return min(wait, _LONGEST_SLEEP)
        held = self._generations.held
        self.verify((), self._rest, held if len(held) < self._read_models.partitions else None)
        return 0

    def _rest(self, done: int, total: int) -> None:
        if self.worker.stopping.wait(_REST):
            raise Unavailable("the node is stopping")
