"""Has the small model compare each new memory with its nearest ones, and records what it says."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from datetime import datetime

from daicho.auth.callers import processor
from daicho.models.llm.client import Llm, LlmFailed, LlmRefused, LlmUnusable
from daicho.models.llm.comparison import Dated, replaced_by
from daicho.producers.gate.replacing import replacing
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.writer import Writer
from daicho.projections.changes.related import related_to
from daicho.projections.fold.state import Memory
from daicho.projections.store.jobs import Job
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas import events
from daicho.schemas.ids import new_id

_AT_ONCE = 8  # then other identities have their turn
_UNUSABLE_REPLIES = 3


class Comparisons:
    """With no model, it closes the jobs that were opened while the node had one."""

    def __init__(self, writer: Writer, read_models: ReadModels, llm: Llm | None) -> None:
        self._writer = writer
        self._read_models = read_models
        self._llm = llm
        self._failures: Counter[str] = Counter()
        self._unusable: Counter[str] = Counter()

    def compare(self, subject: str, jobs: Sequence[Job]) -> None:
        """Raises a DaichoError when the model or the ledger fails, and the remaining jobs then stay open.

        Those that have failed least go first, so a memory that the model chokes on holds up no other.
        """
        for id in sorted((job.name for job in jobs), key=self._failures.__getitem__)[:_AT_ONCE]:
            with self._read_models.current(subject) as generation:
                generation.await_vectors(subject)
                with generation.working_set(subject).held() as working_set:
                    new, now = copy(working_set.state.memories.get(id)), self._read_models.now(working_set.state)
                    earlier = list(map(copy, related_to(working_set, new, now))) if new else []
            verdicts = self._ask(new, earlier) if new and earlier else None
            judged = [(earlier[at], is_replaced) for at, is_replaced in (verdicts or {}).items()]
            model = self._llm.model if self._llm and verdicts is not None else None
            self._writer.run(processor("comparison", subject), _recording(id, new, judged, model))

    def _ask(self, new: Memory, earlier: Sequence[Memory]) -> Mapping[int, bool] | None:
        """None if there will never be an answer, which must not hold up the memories behind this one."""
        if self._llm is None:
            return None
        try:
            verdicts = replaced_by(self._llm, _dated(new), list(map(_dated, earlier)))
        except LlmFailed as failure:
            self._failures[new.id] += 1
            self._unusable[new.id] += isinstance(failure, LlmUnusable)
            if not isinstance(failure, LlmRefused) and self._unusable[new.id] < _UNUSABLE_REPLIES:
                raise
            verdicts = None
        del self._failures[new.id], self._unusable[new.id]
        return verdicts


def _recording(id: str, new: Memory | None, judged: Sequence[tuple[Memory, bool]], model: str | None) -> Command:
    """A verdict lapses if either memory has changed since it was read, or if somebody has settled the pair."""
    completed = events.ComparisonCompleted(item_id=id, model=model)
    if new is None or not judged:
        return Command(new_id("cmd"), lambda *_: Decision([completed]), "free", frozenset())

    def verdicts(working_set: WorkingSet, now: datetime) -> Iterator[events.Event]:
        def as_read(read: Memory) -> Memory | None:
            memory = working_set.state.memories.get(read.id)
            stands = memory and memory.revision == read.revision and memory.state(now) == "current"
            return memory if memory and stands and not memory.succession and id not in memory.unchanged_by else None

        if newer := as_read(new):
            unsettled = [(older.id, is_replaced) for older, is_replaced in judged if as_read(older)]
            yield from (events.ChangeDismissed(item_id=older, by=id) for older, replaced in unsettled if not replaced)
            yield from replacing(working_set, newer, [older for older, replaced in unsettled if replaced], now)

    return Command(new_id("cmd"), lambda working_set, now: Decision([*verdicts(working_set, now), completed]))


def _dated(memory: Memory) -> Dated:
    return Dated(memory.statement.content, memory.since.date())
