"""Replays the ledger at an operator's word, and says by digest whether the result is what was being served."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from daicho.errors import Damaged
from daicho.ledger.checkpoints import WAY_OUT, Checkpoints
from daicho.ledger.findings import Findings
from daicho.ledger.log.scan import Counted, Progress, quiet, scan
from daicho.ledger.verification import check_ledger, trusted_checkpoints
from daicho.processors.integrity.checkpointer import Checkpointer
from daicho.processors.integrity.repair import Repairer
from daicho.processors.projector.generations import Generations
from daicho.projections.store.catalogue import Catalogue
from daicho.projections.store.checks.digest import Digest, hex_of
from daicho.projections.store.checks.quarantine import Notice
from daicho.projections.store.feed import Feed
from daicho.projections.store.generation import Generation, Sources, ends_of
from daicho.projections.store.holders import Holders
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.wire.operations import Replayed

_ERASURES = """SELECT subject, max(log_offset) FROM records WHERE contains(types, 'ErasureRequested') GROUP BY ALL"""


@dataclass(frozen=True)
class _Part:
    """One node's replay: its identities' chains as they were served, unless that could not be read, and afresh."""

    served: list[bytes] | None
    fresh: list[bytes]
    records: int
    matches: bool


class Replays:
    def __init__(
        self,
        read_models: ReadModels,
        generations: Generations,
        holders: Holders,
        sources: Sources,
        checkpoints: Checkpoints,
        checkpointer: Checkpointer,
        repairer: Repairer,
    ) -> None:
        self.read_models = read_models
        self.generations = generations
        self.sources = sources
        self.checkpoints = checkpoints
        self.checkpointer = checkpointer
        self.repairer = repairer
        self._of_one = holders.of_subject("replay-one", self._replay_one)
        self._of_all = holders.of_all("replay-all", self._replay_all)

    def replay(self, subject: str | None, progress: Progress) -> Replayed:
        """All is rebuilt and switched to. One identity is replayed on the side, and a difference rebuilds all."""
        self._refuse_changed_ledger()
        parts = [self._of_one(subject, progress=progress)] if subject else self._of_all(progress=progress)
        was_read = all(part.served is not None for part in parts)
        return Replayed(
            records=sum(part.records for part in parts),
            identities=sum(len(part.fresh) for part in parts),
            digest=hex_of(chain for part in parts for chain in part.fresh),
            live_digest=hex_of(chain for part in parts for chain in part.served or ()) if was_read else None,
            matches=all(part.matches for part in parts),
        )

    def _replay_one(self, subject: str, *, progress: Progress = quiet) -> _Part:
        return self._replay([self.read_models.partition_of(subject)], subject, progress)

    def _replay_all(self, partitions: Sequence[int], *, progress: Progress = quiet) -> _Part:
        return self._replay(partitions, None, progress)

    def _replay(self, partitions: Sequence[int], subject: str | None, progress: Progress) -> _Part:
        self.checkpointer.sign_folded()  # which holds the records since the last checkpoint to the read models' chains
        with self.read_models.live() as generation:
            name, cut = generation.name, {p: end for p, end in generation.offsets().items() if p in partitions}
        try:
            served = self._live_digest(cut, subject)
        except Damaged:
            served = None
        if subject:
            fresh = self._on_the_side(subject, cut, progress)
        else:
            self.generations.rebuild(progress, damaged=served is None or served.is_damaged)
            fresh = self._live_digest(cut, None)
        if served:
            erased = self._erased_since(cut)
            served.leave_out(erased)
            fresh.leave_out(erased)
        matches = served is not None and not served.is_damaged and served.hex() == fresh.hex()
        if not matches:
            self.sources.quarantine.give(Notice(name, "", "facts"))
            self.repairer.repair()
        return _Part(served.chains if served else None, fresh.chains, fresh.records.total(), matches)

    def _live_digest(self, cut: Mapping[int, int], subject: str | None) -> Digest:
        with self.generations.building:
            live = self.generations.live
            assert live is not None
            with live.rewriter.lock:
                return Digest(live.generation, cut, subject)

    def _refuse_changed_ledger(self) -> None:
        """A replay would put the changed record in place of the true one that the read models still hold."""
        findings, log = Findings(), self.sources.log
        check_ledger(log, None, trusted_checkpoints(log, self.checkpoints, (), Findings()), findings, quiet)
        for finding in findings.listed:
            raise Damaged(f"the ledger is damaged at {finding.position} ({finding.problem}): {WAY_OUT}")

    def _on_the_side(self, subject: str, cut: Mapping[int, int], progress: Progress) -> Digest:
        log = self.sources.log
        partition = log.partition_of(subject)
        counted = Counted(progress, cut.get(partition, 0))
        with self.sources.quarantine.scratch() as folder:
            with self.read_models.live() as live:
                live.manifest.save(folder)
            Catalogue.create(folder)
            with closing(Generation(folder, replace(self.sources, feed=Feed()))) as generation:
                for entries in scan(log, partition, 0, cut.get(partition, 0)):
                    generation.fold([entry for entry in entries if entry.key == subject])
                    generation.commit()
                    counted.add(len(entries))
                return Digest(generation, cut, subject)

    def _erased_since(self, cut: Mapping[int, int]) -> set[str]:
        """An erasure after the cut blanks rows before it, so its identity can't be compared."""
        with self.read_models.live() as generation:
            log = self.sources.log
            generation.wait_for(ends_of(log), self.sources.settings.ledger_timeout)
            return {
                subject
                for subject, last in generation.query(_ERASURES)
                if last >= cut.get(log.partition_of(subject), 0)
            }
