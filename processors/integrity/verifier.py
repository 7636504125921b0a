"""Checks a running node's stores, when asked and at an interval, and has what it finds in the read models mended."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from daicho.errors import Damaged, Unavailable
from daicho.ledger.checkpoints import Checkpoints
from daicho.ledger.findings import Findings
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log.scan import Progress
from daicho.ledger.verification import check_access, check_ledger, trusted_checkpoints
from daicho.processors.integrity.repair import Repairer
from daicho.processors.projector.generations import Generations
from daicho.processors.worker import Worker
from daicho.projections.store.generation import Generation
from daicho.projections.store.manifest import write_whole
from daicho.projections.store.quarantine import WHOLE_STORE, Notice
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.scrub import NOT_SCRUBBED, Scrub, check_vectors
from daicho.schemas.wire.operations import Finding, Verified
from daicho.schemas.wire.signed import Checkpoint

_REST = 0.05  # seconds between the periodic scrub's batches, for requests to have the interpreter
_LONGEST_SLEEP = 600.0


class _Replaced(Exception):
    """The generation under check has been switched away from, and a purge may be waiting to delete it."""


class Verifier:
    """`open_vault` gives a vault that has cached no key, so that the key store itself is what gets checked."""

    def __init__(
        self,
        read_models: ReadModels,
        generations: Generations,
        keys: KeyStore,
        open_vault: Callable[[], Vault],
        checkpoints: Checkpoints,
        repairer: Repairer,
        stamp: Path,
        interval: timedelta,
    ) -> None:
        self.worker = Worker("scrub", self._step)
        self._read_models = read_models
        self._generations = generations
        self._keys = keys
        self._open_vault = open_vault
        self._checkpoints = checkpoints
        self._repairer = repairer
        self._stamp = stamp
        self._interval = interval
        self._looked = False
        self._beyond_repair: list[Finding] = []

    def verify(self, kept_elsewhere: Sequence[Checkpoint], progress: Progress) -> Verified:
        findings, log, vault = Findings(), self._read_models.log, self._open_vault()
        trusted = trusted_checkpoints(log, self._checkpoints, kept_elsewhere, findings)
        signed_offsets = check_ledger(log, vault, trusted, findings, lambda done, total: progress(done, 2 * total))
        check_access(self._keys, findings)
        if any(finding.store != "checkpoints" for finding in findings.listed):
            findings.notes.append(NOT_SCRUBBED)
        else:
            with self._read_models.both() as generations:
                for each in filter(None, generations):
                    scrub = Scrub(each.facts, each.vectors, log, vault, signed_offsets, findings)
                    self._scrub(each, scrub, lambda done, total: progress(total + done, 2 * total))
        if not kept_elsewhere:
            self._beyond_repair = findings.beyond_repair
            self.worker.wake()
        write_whole(self._stamp, self._read_models.clock().isoformat())
        return findings.report()

    def scrubbed_at(self) -> datetime | None:
        try:
            at = datetime.fromisoformat(self._stamp.read_text())
        except (FileNotFoundError, ValueError):
            return None
        return at if at.tzinfo else None

    def _scrub(self, generation: Generation, scrub: Scrub, progress: Progress) -> None:
        def report(done: int, total: int) -> None:
            if not any(p and p.generation is generation for p in (self._generations.live, self._generations.standby)):
                raise _Replaced
            progress(done, total)

        findings, before = scrub.findings, len(scrub.findings.listed)
        try:
            scrub.run(report)
        except _Replaced:
            findings.notes.append(f"Generation {generation.name} was replaced by a replay before its check ended.")
        new = findings.listed[before:]
        # Read models that disagree with a changed ledger are the evidence, so they stay.
        if new and not any(finding.store == "ledger" for finding in new):
            self._report(generation, new)
            findings.notes.append(f"Generation {generation.name} is being rebuilt from the ledger.")

    def _report(self, generation: Generation, findings: Sequence[Finding]) -> None:
        for finding in findings:
            self._repairer.quarantine.give(Notice(generation.name, finding.store, finding.position or WHOLE_STORE))
        self._repairer.worker.wake()

    def _step(self) -> float:
        with self._read_models.live() as generation:
            if not self._looked:
                self._look_for_lost_vectors(generation)
            last = self.scrubbed_at() or generation.manifest.created_at
        wait = (last + self._interval - self._read_models.clock()).total_seconds()
        if wait <= 0:
            self.verify((), self._rest)
        for finding in self._beyond_repair:
            where = f" at {finding.position}" if finding.position else ""
            raise Damaged(f"damage in the {finding.store}{where}: {finding.problem}; `daicho verify` lists it all")
        return min(wait, _LONGEST_SLEEP) if wait > 0 else 0

    def _look_for_lost_vectors(self, generation: Generation) -> None:
        """A vector table that is gone fails no read, so it would otherwise go unnoticed until the next scrub."""
        live = self._generations.live
        if live and live.indexer and not any(generation.folder.glob("vectors/*/_versions/*.manifest")):
            with suppress(Damaged):  # the store has reported it
                check_vectors(generation.facts, generation.vectors, findings := Findings())
                if findings.listed:
                    self._repairer.report(Notice(generation.name, "vectors"))
        self._looked = True

    def _rest(self, done: int, total: int) -> None:
        if self.worker.stopping.wait(_REST):
            raise Unavailable("the node is stopping")
