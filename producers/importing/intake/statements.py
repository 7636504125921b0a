"""Memories from files that are not exports. They meet the whole gate, as any proposal does."""

import json
from datetime import datetime

from daicho.errors import Invalid
from daicho.producers.gate.gate import touches
from daicho.producers.gate.limits import check_attributes, check_size
from daicho.producers.importing.intake.steps import Context, Outcome, Step, duplicate, holds, with_events
from daicho.producers.writer.command import Decision
from daicho.projections.store.working_set import WorkingSet
from daicho.schemas.events import TaskStateChanged, WriteProposed
from daicho.schemas.payloads import Statement
from daicho.schemas.wire.transfer import StatementLine


def steps(context: Context, line: StatementLine) -> list[Step]:
    check_size("content", len(line.content), context.settings, "max_memory_chars")
    check_attributes(line.attributes, context.settings)
    if line.closed and line.type != "task":
        raise Invalid("closed: only a task can be closed")
    if context.settings.require_source and not line.turn_id:
        raise Invalid("turn_id: this node requires a source turn (DAICHO_REQUIRE_SOURCE)")
    statement = Statement(
        **line.model_dump(exclude={"kind", "closed", "turn_id", "repeat"}),
        author=context.caller.author,
        origin="imported",
        turn_ids=(line.turn_id,) if line.turn_id else (),
        request_id=context.caller.request_id,
    )
    said = (line.domain, line.type, line.key, line.content, json.dumps(line.attributes, sort_keys=True))
    id = context.id("mem", *said, line.occurred_at and line.occurred_at.timestamp(), line.repeat)
    submission = context.gate.submit(statement, WriteProposed(item_id=id, kind="memory"))

    def decide(working_set: WorkingSet, now: datetime) -> Outcome:
        state = working_set.state
        if holds(state, id):
            return duplicate(id, _closing(working_set, id, line))
        if (earlier := state.proposals.get(id)) and earlier.answer.duplicate_of in state.memories:
            # What it repeated may since have been replaced or forgotten, and must not be brought back.
            return duplicate(earlier.answer.duplicate_of, _closing(working_set, earlier.answer.duplicate_of, line))
        verdict, decision = context.judge(working_set, now, submission)
        if verdict and decision and line.closed and verdict.status in ("stored", "duplicate"):
            return verdict, with_events(decision, [TaskStateChanged(item_id=verdict.id or id, closed=True)])
        return verdict, decision

    return [Step(decide, touches(submission))]


def _closing(working_set: WorkingSet, id: str | None, line: StatementLine) -> Decision | None:
    """A box that has been ticked since the last import closes its task."""
    memory = working_set.state.memories.get(id or "")
    if memory and line.closed and not memory.closed_at and memory.statement.type == "task":
        return Decision([TaskStateChanged(item_id=memory.id, closed=True)])
    return None
