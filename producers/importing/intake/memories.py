"""An exported memory, version by version. Each meets the gate's screening again; how it stood is then restored."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial

from daicho.producers.commands.messages import turn_token
from daicho.producers.gate import succession
from daicho.producers.gate.gate import touches
from daicho.producers.gate.limits import check_attributes, check_size
from daicho.producers.gate.repeats import repeated_memory
from daicho.producers.gate.submission import Submission
from daicho.producers.importing.intake.steps import Context, Outcome, Step, duplicate, holds
from daicho.producers.writer.command import Decision
from daicho.projections.fold.state import Memory, State
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas import events
from daicho.schemas.payloads import Statement
from daicho.schemas.wire.transfer import LineVerdict, MemoryLine, Wording
from daicho.text.similarity import signature


def steps(context: Context, line: MemoryLine) -> list[Step]:
    return _Arrival(context, line).steps()


class _Arrival:
    def __init__(self, context: Context, line: MemoryLine) -> None:
        self._context = context
        self._line = line
        self._id = context.id("mem", line.id)
        self._versions = [self._submit(wording) for wording in (*line.earlier, line)]
        self._created_at = (line.earlier or [line])[0].written_at
        self._is_new = False

    def steps(self) -> list[Step]:
        touched = frozenset([self._id]).union(*(touches(version) or () for version in self._versions))
        found = [Step(partial(self._version, number), touched) for number in range(1, len(self._versions) + 1)]
        return [*found, Step(self._forgetting, touched)] if self._line.forgotten else found

    def _submit(self, wording: Wording) -> Submission[Statement]:
        for name in ("content", "summary", "reason"):
            check_size(name, len(getattr(wording, name) or ""), self._context.settings, "max_memory_chars")
        check_attributes(wording.attributes, self._context.settings)
        statement = Statement(**wording.model_dump(include=set(Wording.model_fields)), domain=self._line.domain)
        asked = events.WriteProposed(item_id=self._id, kind="memory")
        return replace(self._context.gate.submit(statement, asked, scrutiny="again"), distinct=True)

    def _version(self, number: int, working_set: WorkingSet, now: datetime) -> Outcome:
        state, submission, is_last = working_set.state, self._versions[number - 1], number == len(self._versions)
        if holds(state, self._line.id) or self._id in state.erased:
            return duplicate(self._context.memory_id(state, self._line.id))
        memory = state.memories.get(self._id)
        if memory is None:
            if twin := self._twin(working_set, now):
                return duplicate(twin.id)
            if (held := state.proposals.get(self._id)) and held.answer.held_until:
                return LineVerdict(status="needs_consent", reasons=list(held.answer.reasons), id=self._id), None
            derived_from = tuple(self._context.memory_id(state, id) for id in self._line.derived_from)
            changes: dict[str, object] = {"cites": self._cites(state), "derived_from": derived_from}
        elif (submission.item.written_at or now, number) > (memory.updated_at, memory.version):
            changes = {"item_id": self._context.id("prp", self._line.id, number), "revises": self._id}
        else:
            marks = list(self._marks(state, memory)) if is_last else []
            return duplicate(self._id, Decision(marks) if marks else None)
        asked = submission.asked.model_copy(update=changes)
        if asked.item_id in state.erased:
            return duplicate(self._id)
        consented = [*self._line.earlier, self._line][number - 1].consented
        verdict, decision = self._context.judge(working_set, now, replace(submission, asked=asked), consented)
        if not (verdict and decision and verdict.status == "stored"):
            return verdict, decision
        # The export says what superseded what, which an earlier version's key and time would get wrong.
        kept = [e for e in decision.events if not isinstance(e, events.MemorySuperseded | events.SupersessionUndone)]
        if memory is None:
            self._is_new = True
            kept += [*self._among_rivals(working_set, now), *self._feedback()]
        return verdict, replace(decision, events=[*kept, *self._marks(state, memory)])

    def _twin(self, working_set: WorkingSet, now: datetime) -> Memory | None:
        """This memory come back by way of another identity, or a current one that already says the same."""
        last, line = self._versions[-1].item, self._line
        for memory in working_set.lookup.worded_like(line.domain, signature(last.content)):
            if memory.statement.model_copy(update={"written_at": memory.updated_at}) == last:
                return memory
        if line.earlier or line.pinned or line.superseded or line.forgotten or line.closed_at:
            return None
        repeated = repeated_memory(working_set, last, now)
        return repeated if repeated and repeated.state(now) == "current" and not repeated.statement.written_at else None

    def _cites(self, state: State) -> tuple[str, ...]:
        """A message's id differs in each identity, so those that are not known here are found by their turn ids."""
        context, line = self._context, self._line
        known = [id for id in line.cites if id in state.messages or id in state.proposals]
        if len(known) < len(line.cites) and line.session_id:
            place = (context.vault, context.caller.subject, context.epoch, line.domain, line.session_id)
            known += [turn_token(*place, turn_id) for turn_id in line.turn_ids if turn_id not in known]
        return tuple(dict.fromkeys(known))

    def _among_rivals(self, working_set: WorkingSet, now: datetime) -> list[events.Event]:
        """Where the key has memories that are not from this export, the newcomer takes its turn among them."""
        last = self._versions[-1].item
        on_key = working_set.lookup.on_key(last.domain, last.key or "")
        if sum(succession.takes_turns(memory.statement) for memory in on_key) <= self._line.earlier_on_key:
            return []
        return succession.arrival(working_set, self._id, last, last.occurred_at or self._created_at, (), now)

    def _feedback(self) -> list[events.Event]:
        totals = (self._line.helped, -self._line.harmed)
        return [events.FeedbackGiven(item_ids=(self._id,), outcome=total) for total in totals if total]

    def _marks(self, state: State, memory: Memory | None) -> Iterator[events.Event]:
        """The marks that the line has and the memory lacks. None is ever taken off."""
        line, id = self._line, self._id
        if line.superseded and not (memory and memory.succession):
            by = self._context.memory_id(state, line.superseded.by)
            yield events.MemorySuperseded(item_id=id, **vars(line.superseded) | {"by": by})
        for later in dict.fromkeys(self._context.memory_id(state, each) for each in line.unchanged_by):
            if not (memory and later in memory.unchanged_by):
                yield events.ChangeDismissed(item_id=id, by=later)
        if line.pinned and not (memory and memory.pinned):
            yield events.PinChanged(item_id=id, pinned=True)
        if line.closed_at and not (memory and memory.closed_at):
            yield events.TaskStateChanged(item_id=id, closed=True, at=line.closed_at)
        if line.forgotten and memory is None:  # in the record that stores it, so that it is never recalled
            yield from self._context.forgetting(state, id, line.forgotten).events

    def _forgetting(self, working_set: WorkingSet, now: datetime) -> Outcome:
        """Who forgot it, and why, is a payload of its own and so needs a record of its own."""
        memory, how = working_set.state.memories.get(self._id), self._line.forgotten
        if memory and how and (not memory.forgotten or (self._is_new and (how.reason or how.author))):
            return None, self._context.forgetting(working_set.state, self._id, how)
        return None, None
