"""Carries erasures through: destroys their keys, purges this node's files, and records that it is done.

Every step can be repeated, and its job stays open until it completes, so a crash only delays it.
"""

import threading
import time
from collections.abc import Sequence

from daicho.auth.callers import Caller, processor
from daicho.ledger.keys.store import KeyStore
from daicho.processors.cluster.registration import awaited
from daicho.processors.erasure.shredding import destroy_keys
from daicho.processors.projector.generations import Generations
from daicho.processors.worker import Worker
from daicho.producers.commands.erasures import Erasures
from daicho.producers.writer.writer import Writer
from daicho.projections.store.feed import Feed
from daicho.projections.store.jobs import Job
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import ErasureCompleted, ErasurePurged, ErasureRequested, NodeRetired
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire.privacy import Erased, EraseRequest

_ACTOR = "eraser"
_IDLE = 30.0
_LEAST_DELAY = 1.0
_REST_PER_SECOND_OF_PURGE = 10


class Eraser:
    def __init__(
        self,
        node_id: str,
        writer: Writer,
        read_models: ReadModels,
        erasures: Erasures,
        keys: KeyStore,
        generations: Generations,
        feed: Feed,
        purge_seconds: float,
    ) -> None:
        self.worker = Worker("erasure", self._step, feed.signal(ErasureRequested, ErasurePurged, NodeRetired))
        self._node_id = node_id
        self._writer = writer
        self._read_models = read_models
        self._erasures = erasures
        self._keys = keys
        self._generations = generations
        self._purge_seconds = purge_seconds
        self._shredded: set[str] = set()
        self._purged: set[str] = set()
        self._due: float | None = None
        self._purge_took = 0.0
        self._working = threading.Lock()

    def erase(self, caller: Caller, request: EraseRequest) -> Erased:
        """Record an erasure and, if the request says `now`, purge this node before answering."""
        erased = self._erasures.erase(caller, request)
        if request.now and not request.dry_run:
            self.purge_now()
        return erased

    def purge_now(self) -> None:
        """Do all that this node can for every erasure so far."""
        self._step(hurry=True)

    def _step(self, hurry: bool = False) -> float:
        with self._working:
            jobs = self._shred()
            mine = [job for job in jobs if job.name not in self._purged]
            with self._read_models.live() as generation:
                unpurged = generation.all_jobs("purge")
                # A node that was retired, or restored, may hold the text of erasures that have completed.
                destroy_keys(self._keys, generation, [job for job in unpurged if job.name not in self._shredded])
            if mine or unpurged:
                if (wait := self._time_to_purge()) > 0 and not hurry:
                    return wait
                started = time.monotonic()
                self._generations.purge()
                self._due, self._purge_took = None, time.monotonic() - started
                for job in mine:
                    self._record(job, ErasurePurged(erasure_id=job.name, node_id=self._node_id), self._node_id)
                    self._purged.add(job.name)
            self._complete(jobs)
            return _IDLE

    def _shred(self) -> list[Job]:
        """Destroy the keys of the open erasures, and return those."""
        for subject in {job.subject for job in self._open() if job.name not in self._shredded}:
            self._erasures.take_stragglers(processor(_ACTOR, subject))
        with self._read_models.live() as generation:
            jobs = generation.all_jobs("erase")
            destroy_keys(self._keys, generation, [job for job in jobs if job.name not in self._shredded])
        self._shredded = {job.name for job in jobs}
        self._purged &= self._shredded
        return jobs

    def _open(self) -> list[Job]:
        with self._read_models.live() as generation:
            return generation.all_jobs("erase")

    def _time_to_purge(self) -> float:
        """One copy of a shard serves all its erasures since the last, so after a long purge more of them may gather."""
        if self._due is None:
            delay = max(_LEAST_DELAY, _REST_PER_SECOND_OF_PURGE * self._purge_took)
            self._due = time.monotonic() + min(delay, self._purge_seconds)
        return self._due - time.monotonic()

    def _complete(self, jobs: Sequence[Job]) -> None:
        if not jobs:
            return
        with_files = awaited(self._keys, self._read_models.summary(SYSTEM_SUBJECT).nodes)
        purged = []
        for job in jobs:
            nodes = with_files(self._read_models.partition_of(job.subject))
            with self._read_models.reading(job.subject) as working_set:
                if nodes.issubset(working_set.state.erasures[job.name].purged_by):
                    purged.append(job)
        # A write that raced an erasure may have landed after the shredding, but not after its own node's purge.
        subjects = {job.subject for job in purged}
        unsettled = {subject for subject in subjects if self._erasures.take_stragglers(processor(_ACTOR, subject))}
        for job in purged:
            if job.subject not in unsettled:
                with self._read_models.current(job.subject) as generation:
                    destroy_keys(self._keys, generation, [job])
                self._record(job, ErasureCompleted(erasure_id=job.name), "all")

    def _record(self, job: Job, event: ErasurePurged | ErasureCompleted, by: str) -> None:
        self._writer.record(processor(_ACTOR, job.subject), event, id=f"purged:{job.name}:{by}")
