"""Memories from files that are not exports. They meet the whole gate, as any proposal does."""

import json
from dataclasses import replace
from datetime import UTC, datetime

from daicho.errors import Invalid
from daicho.producers.gate.gate import touches
from daicho.producers.gate.limits import check_attributes, check_size
from daicho.producers.importing.intake import edits
from daicho.producers.importing.intake.steps import Context, Outcome, Step, by_sentence, duplicate, holds, with_events
from daicho.producers.writer.command import Decision
from daicho.projections.fold.state import State
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import MemoryRestored, SupersessionUndone, TaskStateChanged, WriteProposed
from daicho.schemas.payloads import Statement
from daicho.schemas.wire.transfer import LineVerdict, StatementLine


def steps(context: Context, line: StatementLine) -> list[Step]:
    check_size("content", len(line.content), context.settings, "max_memory_chars")
    check_attributes(line.attributes, context.settings)
    if line.closed and line.type != "task":
        raise Invalid("closed: only a task can be closed")
    if context.settings.require_source and not line.turn_id:
        raise Invalid("turn_id: this node requires a source turn (DAICHO_REQUIRE_SOURCE)")
    statement = Statement(
        **line.model_dump(include=set(Statement.model_fields)),
        author=context.caller.author,
        origin="imported",
        turn_ids=(line.turn_id,) if line.turn_id else (),
        request_id=context.caller.request_id,
    )
    id = _id(context, line, line.type, line.content)
    bare_ids = [_id(context, line, type, line.bare) for type in (line.type, "fact") if line.bare]
    file = line.file and context.file_token(line.domain, line.file)
    submission = context.gate.submit(statement, WriteProposed(item_id=id, kind="memory", file=file))
    if line.trusted:
        refused = tuple(rule for rule in submission.findings.refused if rule != "uncertain")
        submission = replace(submission, findings=replace(submission.findings, refused=refused))

    def decide(working_set: WorkingSet, now: datetime) -> Outcome:
        state = working_set.state
        earlier = state.proposals.get(id)
        if holds(state, id):
            verdict, decision = duplicate(id)
        elif earlier and earlier.answer.duplicate_of in state.memories:
            # What it repeated may since have been replaced or forgotten, and must not be brought back.
            verdict, decision = duplicate(earlier.answer.duplicate_of)
        elif any(_is_withdrawn(state, each) for each in bare_ids):
            return duplicate(None)
        else:
            # One that already waits whole, or was refused, keeps its id as a proposal.
            verdict, decision = context.judge(working_set, now, replace(submission, by_sentence=not earlier))
        if verdict is None or verdict.status not in ("stored", "duplicate"):
            return verdict, decision
        memory = state.memories.get(verdict.id or "")
        marks = edits.returning(memory, file) if memory and file else []
        if any(isinstance(mark, MemoryRestored | SupersessionUndone) for mark in marks):
            verdict = LineVerdict(status="stored", reasons=["restored"], id=verdict.id)
        is_open = memory.statement.type == "task" and not memory.closed_at if memory else verdict.status == "stored"
        if line.closed and is_open:  # the box may have been ticked since the last import
            marks.append(TaskStateChanged(item_id=verdict.id or id, closed=True))
        return verdict, with_events(decision or Decision([]), marks) if marks else decision

    return by_sentence(context, submission, Step(decide, touches(submission)))


def _id(context: Context, line: StatementLine, type: str, content: str) -> str:
    at = line.occurred_at.replace(tzinfo=UTC) if line.occurred_at and line.local_time else line.occurred_at
    attributes = json.dumps(line.attributes, sort_keys=True)
    return context.id("mem", line.domain, type, line.key, content, attributes, at and at.timestamp(), line.repeat)


def _is_withdrawn(state: State, id: str) -> bool:
    """Whether the user has erased or forgotten it."""
    if memory := state.memories.get(id):
        return bool(memory.forgotten and memory.forgotten.cause == "asked" and not memory.left_files)
    return id in state.erased
