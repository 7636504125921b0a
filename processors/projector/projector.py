"""Feeds the ledger to a generation. It never skips a record: at one that it can't fold, it halts and says why."""

import time
from collections.abc import Callable

from daicho.errors import Damaged, Misconfigured, Unavailable
from daicho.ledger.checkpoints import WAY_OUT
from daicho.ledger.log import Entry, Log
from daicho.processors.worker import Worker
from daicho.projections.store.generation import Generation

Progress = Callable[[int, int], None]
"""Told how many records are done, and of how many."""

_BATCH = 2000
_POLL = 0.1
_TICK = 1.0
_COMMIT_SECONDS = 5.0  # a crash costs the folding and embedding of this long again
_REST_PER_SECOND_OF_COMMIT = 20
_MOST_STAGED = 48 << 20


class Projector:
    """Folding and committing have a thread each, so a write never waits for DuckDB's sync."""

    def __init__(self, log: Log, generation: Generation) -> None:
        self._log = log
        self._generation = generation
        ends, offsets = generation.ends(), generation.offsets()
        if any(offset > ends.get(partition, 0) for partition, offset in offsets.items()):
            raise Damaged(f"the ledger is shorter than the read models, so records have been lost: {WAY_OUT}")
        self._followed = generation.catalogue.followed
        self._reader = log.reader(offsets, self._followed)
        self._unfolded: list[Entry] = []
        self._commit_at = time.monotonic() + _COMMIT_SECONDS
        self.workers = [Worker("projector", self._fold), Worker("committer", self._commit)]

    def catch_up(self, progress: Progress) -> None:
        """Wait, for as long as it takes, until all that the ledger holds now is folded."""
        ends = self._generation.ends()
        total = self._generation.lag(ends)
        while lag := self._generation.lag(ends):
            progress(total - lag, total)
            try:
                self._generation.wait_for(ends, _POLL)
            except Unavailable:
                if self._generation.failure:
                    raise
        progress(total, total)

    def close(self) -> None:
        for worker in self.workers:
            worker.stopping.set()
        self._reader.interrupt()
        for worker in self.workers:
            worker.stop()
        self._reader.close()

    def _fold(self) -> float:
        if self._generation.failure:
            raise self._generation.failure
        try:
            if self._generation.staged_bytes >= _MOST_STAGED:
                self._generation.commit()
            self._follow_moves()
            self._unfolded = self._unfolded or self._reader.read(_BATCH, _POLL)
            if self._unfolded:
                self._generation.fold(self._unfolded)
                self._unfolded = []
        except (Damaged, Misconfigured) as failure:
            self._generation.halt(failure)
            raise
        return 0

    def _follow_moves(self) -> None:
        """Read afresh if the generation has gained or lost a partition."""
        with self._generation.catalogue.lock:
            followed, offsets = self._generation.catalogue.followed, self._generation.offsets()
        if followed is not self._followed:
            former, self._reader = self._reader, self._log.reader(offsets, followed)
            self._followed, self._unfolded = followed, []
            former.close()

    def _commit(self) -> float:
        """A commit costs about as much for one record as for hundreds, so a node with many busy shards makes fewer."""
        self._generation.trim_cache()
        if time.monotonic() >= self._commit_at:
            started = time.thread_time()
            self._generation.commit()
            rest = _REST_PER_SECOND_OF_COMMIT * (time.thread_time() - started)
            self._commit_at = time.monotonic() + max(_COMMIT_SECONDS, rest)
        return _TICK
