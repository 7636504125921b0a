"""Makes a generation's vectors, each identity in its turn. When the embedder fails, only this work waits."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from daicho.errors import DaichoError, Unavailable
from daicho.models.embedders.embedder import Embedder
from daicho.processors.worker import Worker
from daicho.projections.store.entries import embedding_texts
from daicho.projections.store.generation import Generation
from daicho.projections.store.jobs import Job
from daicho.projections.store.shard import Shard
from daicho.projections.store.vectors import Vectors

_TURN = 8000  # characters embedded at once; a longer item takes several turns
_PER_TEXT = 60  # what any text costs, in characters
_PAGE_JOBS = 512
_PAGE_CHARACTERS = 1 << 20  # these two are shared among the identities that wait
_FRESH = 8
_IDLE = 5.0
_GATHER = 0.1  # seconds; a turn for each of many single writes would cost more than their vectors
_RETRY_ONE = 5.0
_FAILURES_IN_A_ROW = 3  # after this many, it is the embedder that is failing and not the texts
_LONGEST_ASKED_WAIT = 300.0


@dataclass(eq=False)
class _Item:
    job: Job
    texts: list[str]
    """Those that are still to be embedded."""
    done: list[NDArray[np.float32]] = field(default_factory=list)


@dataclass
class _Queue:
    """The next of one identity's jobs, the newest first, since those are what it will ask for."""

    shard: Shard
    items: deque[_Item] = field(default_factory=deque)
    retry_at: dict[int, float] = field(default_factory=dict)
    """By offset, when each job that the embedder failed on is due again."""
    served_at: float = 0.0


_Turn = list[tuple[_Queue, _Item, int]]
"""Some items, each with the number of its texts to embed now."""


class Indexer:
    name = "vectors"

    def __init__(self, generation: Generation) -> None:
        self._models = generation.models
        self.worker = Worker(self.name, self._step, self._models.work)
        self._generation = generation
        self._queues: dict[str, _Queue] = {}
        self._refusal: str | None = None
        self._gather_until = 0.0

    @property
    def problem(self) -> str | None:
        return self.worker.problem or self._refusal

    def _step(self) -> float:
        self._models.awaited.wait(self._gather_until - time.monotonic())
        self._models.awaited.clear()
        backlog = self._generation.backlog("embed")
        self._queues = {subject: queue for subject, queue in self._queues.items() if subject in backlog}
        if backlog or self._models.wanted_at:
            embedder = self._models.load_embedder(self.worker.stopping)
            turn = self._next_turn(backlog)
            try:
                self._embed(embedder, turn)
            finally:
                self._models.announce()
            if turn:
                if len(turn) == sum(backlog.values()) and not any(item.texts for _, item, _ in turn):
                    self._gather_until = time.monotonic() + _GATHER
                return 0
        if not any(queue.retry_at for queue in self._queues.values()):
            self._refusal = None
        return _IDLE

    def _next_turn(self, backlog: dict[str, int]) -> _Turn:
        """Whoever has waited longest goes first, so no identity waits for more than a turn of each other one."""
        turn: _Turn = []
        room = _TURN
        for subject in sorted(backlog, key=lambda each: self._queues[each].served_at if each in self._queues else 0):
            if room <= 0:
                break
            with self._generation.catalogue.using(subject) as shard:
                queue = self._queues.get(subject)
                if queue is None or queue.shard is not shard:
                    queue = self._queues[subject] = _Queue(shard)
                if not shard.takes_vectors:
                    continue
                self._fill(subject, queue, len(backlog), room)
            queue.served_at = time.monotonic()
            for item in queue.items:
                costs = np.cumsum([len(text) + _PER_TEXT for text in item.texts[: _TURN // _PER_TEXT]])
                count = min(len(costs), 1 + int(costs.searchsorted(room)))
                turn.append((queue, item, count))
                if (room := room - int(costs[count - 1])) <= 0:
                    break
        return turn

    def _fill(self, subject: str, queue: _Queue, sharers: int, room: int) -> None:
        """However many wait, an identity may read all that this turn has `room` for, since each read takes queries."""
        shard, now = queue.shard, time.monotonic()
        queue.retry_at = {offset: at for offset, at in queue.retry_at.items() if at > now}
        if queue.items:
            jobs = shard.backlog.new_jobs("embed", subject, _FRESH, newest_first=True)
        else:
            limit = max(_FRESH, room // _PER_TEXT, _PAGE_JOBS // sharers) + len(queue.retry_at)
            jobs = shard.jobs("embed", subject, limit, newest_first=True)
        known = {item.job.log_offset for item in queue.items} | queue.retry_at.keys()
        jobs = [job for job in jobs if job.log_offset not in known]
        characters = max(room, _PAGE_CHARACTERS // sharers)
        jobs = jobs[: 1 + int(np.searchsorted(np.cumsum([job.size for job in jobs]), characters))]
        current = {
            each.version.payload_offset: each
            for each in shard.newest((subject, job.item_id or "") for job in jobs)
            if each.version.searchable
        }
        if replaced := [job for job in jobs if job.log_offset not in current]:
            shard.backlog.finish(replaced)
            self._models.work.set()
        jobs = [job for job in jobs if job.log_offset in current]
        payloads = shard.payloads({job.log_offset: subject for job in jobs})
        queue.items.extendleft(_Item(job, embedding_texts(payloads[job.log_offset])) for job in reversed(jobs))

    def _embed(self, embedder: Embedder, turn: _Turn) -> None:
        """One text that the embedder can't take must not keep the others waiting."""
        self._note_slow(turn)
        try:
            self._embed_together(embedder, turn)
            return
        except DaichoError as failure:
            self._wait_as_asked(failure)
        failures = 0
        for queue, item, count in turn:
            try:
                self._embed_together(embedder, [(queue, item, count)])
                failures = 0
            except DaichoError as failure:
                queue.items.remove(item)
                queue.retry_at[item.job.log_offset] = time.monotonic() + _RETRY_ONE
                self._refusal = f"some texts have no vectors yet, and are found by keyword only: {failure}"
                if (failures := failures + 1) == _FAILURES_IN_A_ROW:
                    self._models.slow = None
                    raise
        self._note_slow([])

    def _embed_together(self, embedder: Embedder, turn: _Turn) -> None:
        if not turn:
            return
        matrix = embedder.embed([text for _, item, count in turn for text in item.texts[:count]])
        finished: dict[str, list[_Item]] = {}
        parts = np.split(matrix, np.cumsum([count for *_, count in turn])[:-1])
        for (queue, item, count), part in zip(turn, parts, strict=True):
            item.done.append(part)
            del item.texts[:count]
            if not item.texts:
                queue.items.remove(item)
                finished.setdefault(item.job.subject, []).append(item)
        for subject, items in finished.items():
            self._store(self._queues[subject].shard, items)

    def _store(self, shard: Shard, items: Sequence[_Item]) -> None:
        vectors = Vectors.of([(item.job.subject, item.job.log_offset, np.concatenate(item.done)) for item in items])
        self._generation.add_vectors(shard, [item.job for item in items], vectors)

    def _note_slow(self, turn: _Turn) -> None:
        long = {item.job.subject for _, item, count in turn if len(item.texts) > 4 * count}
        self._models.slow = frozenset(long | {subject for subject, queue in self._queues.items() if queue.retry_at})

    def _wait_as_asked(self, failure: DaichoError) -> None:
        if isinstance(failure, Unavailable) and failure.retry_after > 1:
            self._refusal, self._models.slow = str(failure), None
            self.worker.stopping.wait(min(failure.retry_after, _LONGEST_ASKED_WAIT))
