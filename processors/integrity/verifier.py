"""Checks a running node's stores, when asked and at an interval, and has what it finds in the read models mended."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from daicho.errors import Unavailable
from daicho.ledger.checkpoints import Checkpoints
from daicho.ledger.findings import Findings
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log.scan import Progress
from daicho.ledger.verification import check_access, check_ledger, trusted_checkpoints
from daicho.processors.integrity.damage import KnownDamage
from daicho.processors.projector.generations import Generations
from daicho.processors.projector.projection import Projection
from daicho.processors.worker import Worker
from daicho.projections.store.checks.scrub import NOT_SCRUBBED, Scrub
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
        read_models: ReadModels,
        generations: Generations,
        keys: KeyStore,
        open_vault: Callable[[], Vault],
        checkpoints: Checkpoints,
        damage: KnownDamage,
        stamp: Path,
        interval: timedelta,
    ) -> None:
        self.worker = Worker("scrub", self._step)
        self._read_models = read_models
        self._generations = generations
        self._keys = keys
        self._open_vault = open_vault
        self._checkpoints = checkpoints
        self._damage = damage
        self._stamp = stamp
        self._interval = interval

    def verify(self, kept_elsewhere: Sequence[Checkpoint], progress: Progress) -> Verified:
        findings, log, vault = Findings(), self._read_models.log, self._open_vault()
        trusted = trusted_checkpoints(log, self._checkpoints, kept_elsewhere, findings)
        signed_offsets = check_ledger(log, vault, trusted, findings, lambda done, total: progress(done, 2 * total))
        check_access(self._keys, findings)
        if any(finding.store != "checkpoints" for finding in findings.listed):
            findings.notes.append(NOT_SCRUBBED)
        else:
            with self._read_models.both() as generations:
                for each in (each for each in self._generations.both if each.generation in generations):
                    scrub = Scrub(each.generation, vault, signed_offsets, findings, each.rewriter.lock)
                    self._scrub(each, scrub, lambda done, total: progress(total + done, 2 * total))
        self._damage.note(findings, own_checkpoints=not kept_elsewhere)
        write_whole(self._stamp, self._read_models.clock().isoformat())
        return findings.report()

    def scrubbed_at(self) -> datetime | None:
        try:
            at = datetime.fromisoformat(self._stamp.read_text())
        except (FileNotFoundError, ValueError):
            return None
        return at if at.tzinfo else None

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
        self.verify((), self._rest)
        return 0

    def _rest(self, done: int, total: int) -> None:
        if self.worker.stopping.wait(_REST):
            raise Unavailable("the node is stopping")
