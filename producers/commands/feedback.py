"""The feedback verb: a report that a recall, or some memories, helped or misled."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from daicho.auth.callers import Caller
from daicho.errors import Conflict, NotFound
from daicho.producers.commands.ageing import change
from daicho.producers.commands.recall_log import FLUSH_SECONDS, RecallLog, is_unrecorded
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.writer import Writer
from daicho.projections.fold.state import Memory
from daicho.projections.queries import views
from daicho.projections.queries.audit.recall_history import find_recall, reports_on
from daicho.projections.store.history import Selection
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import FeedbackGiven, FeedbackWithdrawn, MemoryForgotten, RecallServed
from daicho.schemas.ids import is_id
from daicho.schemas.wire.fields import Written
from daicho.schemas.wire.lifecycle import FeedbackRequest, FeedbackTaken

_PATIENCE_WITH_OTHER_NODES = 4 * FLUSH_SECONDS
_POLL_SECONDS = 0.2


class Feedback:
    """`clustered` says that another node may have served a recall, and may not have recorded it yet."""

    def __init__(
        self, writer: Writer, read_models: ReadModels, recall_log: RecallLog, *, forget_below: float, clustered: bool
    ) -> None:
        self._forget_below = forget_below
        self._writer = writer
        self._read_models = read_models
        self._recall_log = recall_log
        self._patience = _PATIENCE_WITH_OTHER_NODES if clustered else 0

    def give(self, caller: Caller, request: FeedbackRequest) -> FeedbackTaken:
        caller.require("agent")
        recall = self._recall(caller, request.recall_id) if request.recall_id else None
        recall_id = recall.recall_id if recall else None
        with self._read_models.reading(caller.subject) as working_set:
            if request.memory_ids:
                if not all(_sees(caller, working_set, id) for id in request.memory_ids):
                    raise NotFound("memory_ids: there is no such memory")
                shares = dict.fromkeys(_behind(caller, working_set, request.memory_ids), 1.0)
            else:
                # A report on a whole recall says most about its first hit, and little about its tenth.
                ranks = _behind(caller, working_set, _answerable(recall, request.outcome) if recall else ())
                shares = {id: 1 / rank for id, rank in ranks.items()}
            memories, now = working_set.state.memories, self._read_models.now(working_set.state)
            fading = [id for id, share in shares.items() if self._fades(memories[id], request.outcome * share, now)]
        reports = [
            FeedbackGiven(item_ids=(id,), outcome=round(request.outcome * share, 4), recall_id=recall_id)
            for id, share in shares.items()
        ] or [FeedbackGiven(item_ids=(), outcome=request.outcome, recall_id=recall_id)]

        def decide(working_set: WorkingSet, now: datetime) -> Decision | None:
            return None if caller.is_new or request.dry_run else Decision(reports)

        id = self._writer.command_id(caller, "feedback", recall_id, request.memory_ids, request.outcome)
        receipt = self._writer.run(caller, Command(id, decide, "free", frozenset()))
        return FeedbackTaken(position=str(receipt.position), memory_ids=list(shares), fading=fading)

    def withdraw(self, caller: Caller, id: str, position: str) -> Written:
        """A correction or a restore may have cleared the reports before it, so those can't be taken back again."""
        caller.require("agent")
        with self._read_models.current(caller.subject) as generation:
            with generation.working_set(caller.subject).held() as working_set:
                views.find(caller, working_set.state, working_set.state.memories, id, "memory")
                epoch = working_set.state.epoch
            resets = Selection(["MemoryUpdated", "MemoryRestored"], mentioning=id, epoch=epoch)
            start = max((fact.position.offset for fact in generation.history.of(caller.subject, resets)), default=0)
            report = reports_on(generation, caller.subject, id, start=start).get(position)
        if report is None:
            raise Conflict("position: the memory has no report there since it was last corrected or restored")
        decision = Decision([FeedbackWithdrawn(item_id=id, report=position, outcome=report.outcome)])
        once = f"feedback.withdrawn:{id}:{position}"  # two requests at the same moment take it back once
        receipt = self._writer.run(caller, Command(once, lambda *_: decision, "free", frozenset()))
        return Written(position=str(receipt.position))

    def _fades(self, memory: Memory, outcome: float, now: datetime) -> bool:
        """Whether the review that follows a bad report will forget it."""
        if outcome >= 0 or memory.state(now) != "current":
            return False
        return isinstance(
            change(replace(memory, harmed=memory.harmed - outcome), now, self._forget_below), MemoryForgotten
        )

    def _recall(self, caller: Caller, id: str) -> RecallServed:
        if is_id(id) and is_unrecorded(id, caller.subject):
            return RecallServed(recall_id=id, item_ids=(), tokens=0)
        if is_id(id):
            self._recall_log.flush(caller.subject)
            deadline = time.monotonic() + self._patience
            searched = 0
            while True:
                with self._read_models.current(caller.subject) as generation:
                    last = generation.summary(caller.subject).next_offset
                    if last != searched and (recall := find_recall(generation, caller.subject, id)):
                        return recall
                    searched = last
                if time.monotonic() >= deadline:
                    break
                time.sleep(_POLL_SECONDS)
        raise NotFound("recall_id: there is no such recall")


def _answerable(recall: RecallServed, outcome: float) -> Sequence[str]:
    """Any hit may have misled. Praise passes over the weak ones, or they would live on it and be promoted."""
    return recall.item_ids[: len(recall.item_ids) - recall.weak_hits] if outcome > 0 else recall.item_ids


def _sees(caller: Caller, working_set: WorkingSet, id: str) -> bool:
    item = working_set.state.item(id)
    return item is not None and id not in working_set.state.proposals and caller.sees(item.domain)


def _behind(caller: Caller, working_set: WorkingSet, hits: Sequence[str]) -> dict[str, int]:
    """The memories behind some hits, each with its rank. A message stands for its memories if none of them is a hit."""
    state, listed = working_set.state, set(hits)
    ranks: dict[str, int] = {}
    for rank, id in enumerate(hits, 1):
        found = [id] if id in state.memories else []
        if id in state.messages:
            drawn = [memory.id for memory in working_set.lookup.citing(id)]
            found = drawn if listed.isdisjoint(drawn) else []
        for memory_id in found:
            if _sees(caller, working_set, memory_id):
                ranks.setdefault(memory_id, rank)
    return ranks
