"""The memories that a new one may replace, for its writer to judge."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from daicho.projections.changes.comparer import Comparer
from daicho.projections.fold.state import Memory
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working_set import WorkingSet
from daicho.schemas.wire.memories import RelatedMemory

MOST_RELATED = 3

_FEW_WRITES = 4  # under way at once
_CALM_AFTER = 1.0  # seconds


def related_to(working_set: WorkingSet, memory: Memory, now: datetime) -> list[Memory]:
    """The current memories that came before this one and are on its subject, the likeliest to be replaced first."""
    memories = working_set.state.memories
    if len(memories) < 2 or memory.state(now) != "current":
        return []
    comparer = Comparer(working_set)
    current = comparer.current_memories(now, frozenset([memory.statement.domain]))
    rows = comparer.may_replace(comparer.corpus.spans[memory.id].start, current, MOST_RELATED)
    return [memories[comparer.corpus.rows.ids[row]] for row in rows]


class Relations:
    """Finds a new memory's relations by meaning, which means waiting for its vector.

    While many writes are under way it goes by words alone, so that the embedder does not set their pace.
    """

    def __init__(self, read_models: ReadModels) -> None:
        self._read_models = read_models
        self._lock = threading.Lock()
        self._writes = 0
        self._busy_until = 0.0

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Counts a write as under way."""
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    def of(self, subject: str, id: str) -> list[RelatedMemory]:
        with self._read_models.live() as generation:
            if generation.embedder and time.monotonic() >= self._busy_until:
                generation.await_vectors(subject)
        with self._read_models.as_folded(subject) as working_set:
            memory = working_set.state.memories.get(id)
            found = related_to(working_set, memory, self._read_models.now(working_set.state)) if memory else []
            return [RelatedMemory(id=each.id, content=each.statement.content) for each in found]

    def _count(self, change: int) -> None:
        with self._lock:
            self._writes += change
            if self._writes > _FEW_WRITES:
                self._busy_until = time.monotonic() + _CALM_AFTER
