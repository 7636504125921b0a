"""The memories that a new one may replace, for its writer to judge."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice

from daicho.projections.changes.comparer import Comparer, are_kept_apart
from daicho.projections.fold.state import Memory
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.wire.memories import RelatedMemory
from daicho.text.masks import unmasked
from daicho.text.tokens import telling_terms, terms

MOST_RELATED = 3

_QUICK_TO_LOAD = 50_000  # items; a write does not wait for a larger index than this to be read from the disk
_RAREST, _RECENT = 4, 16  # words, and rows that have each
_LONGEST = 600  # characters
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


def sharing_words(working_set: WorkingSet, memory: Memory, now: datetime) -> list[Memory]:
    """A rough and much cheaper `related_to`: recent memories that have most of this one's rarest words."""
    statement, corpus = memory.statement, working_set.index.corpus
    if memory.state(now) != "current" or statement.type == "task" or len(statement.content) > _LONGEST:
        return []
    telling = telling_terms(terms(unmasked(statement.content), corpus.stem))
    holders = sorted(corpus.words.latest(term, _RECENT) for term in telling)
    rarest = [rows for _, rows in holders if len(rows) > 1][:_RAREST]
    shared = Counter(row for rows in rarest for row in dict.fromkeys(reversed(rows)))
    ids = [corpus.rows.ids[row] for row, count in shared.most_common(_RECENT) if 2 * count > len(rarest) > 1]
    others = (each for id in ids if id != memory.id and (each := working_set.state.memories.get(id)))
    fitting = (
        each
        for each in others
        if (each.statement.domain, each.state(now)) == (statement.domain, "current")
        and each.since <= memory.since
        and each.statement.type != "task"
        and not are_kept_apart(each.statement, statement)
    )
    return list(islice(fitting, MOST_RELATED))


class Relations:
    """Finds a new memory's relations by meaning, which means waiting for its vector.

    While many writes are under way it only looks for shared words, so that no model sets their pace.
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

    def prepare(self, subject: str) -> bool:
        """Wait for the subject's last vectors, unless the node is busy. True if it is not, and can compare meanings."""
        if time.monotonic() < self._busy_until:
            return False
        with self._read_models.live() as generation:
            if generation.embedder and not generation.models.unready():
                generation.await_vectors(subject)
        return True

    def of(self, working_set: WorkingSet, memory: Memory, by_meaning: bool) -> list[RelatedMemory]:
        state = working_set.state
        is_quick = working_set.has_index or len(state.memories) + len(state.messages) <= _QUICK_TO_LOAD
        if not is_quick or len(state.memories) < 2:
            return []
        found = (related_to if by_meaning else sharing_words)(working_set, memory, self._read_models.now(state))
        return [RelatedMemory(id=each.id, content=each.statement.content) for each in found]

    def _count(self, change: int) -> None:
        with self._lock:
            self._writes += change
            if self._writes > _FEW_WRITES:
                self._busy_until = time.monotonic() + _CALM_AFTER
