"""One version of an exported document."""

from dataclasses import replace
from datetime import datetime

from daicho.producers.gate.limits import check_depth, check_size, json_bytes
from daicho.producers.importing.intake.steps import Context, Outcome, Step, duplicate, holds, with_events
from daicho.producers.writer.command import Decision
from daicho.projections.fold.state import Document
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import DocumentDeleted, WriteProposed
from daicho.schemas.payloads import DocumentPayload
from daicho.schemas.wire.transfer import DocumentLine, LineVerdict


def steps(context: Context, line: DocumentLine) -> list[Step]:
    check_depth(line.attributes, context.settings)
    size = len(line.content.encode()) + (json_bytes(line.attributes) if line.attributes else 0)
    check_size("content and attributes", size, context.settings, "max_message_bytes")
    id, place = context.id("doc", line.id), (line.domain, line.collection)
    payload = DocumentPayload(**line.model_dump(include=set(DocumentPayload.model_fields)))
    # An earlier version may bear a name that another document has taken since.
    submission = replace(
        context.gate.submit(payload, WriteProposed(item_id=id, kind="document"), scrutiny="again"), distinct=True
    )
    deletion = [DocumentDeleted(item_id=id)]

    def decide(working_set: WorkingSet, now: datetime) -> Outcome:
        state, asked = working_set.state, submission.asked
        document = state.documents.get(id)
        if holds(state, line.id) or id in state.erased:
            return duplicate(line.id if holds(state, line.id) else id)
        if document and document.deleted and not line.deleted:
            return duplicate(id)
        if document and (line.written_at, line.version) <= (document.updated_at, document.version):
            return duplicate(id, Decision(deletion) if line.deleted and not document.deleted else None)
        if document is None and (twin := _twin(working_set, line)):
            return duplicate(twin.id)
        namesake = None if line.deleted else working_set.lookup.document(*place, line.last_name)
        if namesake and namesake.id != id:
            same = (namesake.payload.content, namesake.payload.attributes) == (line.content, line.attributes)
            return duplicate(namesake.id) if same else (LineVerdict(status="rejected", reasons=["name_taken"]), None)
        if document:
            asked = asked.model_copy(update={"item_id": context.id("prp", line.id, line.version), "revises": id})
        elif (held := state.proposals.get(id)) and held.answer.held_until:
            return LineVerdict(status="needs_consent", reasons=list(held.answer.reasons), id=id), None
        if asked.item_id in state.erased:
            return duplicate(id)
        verdict, decision = context.judge(working_set, now, replace(submission, asked=asked), line.consented)
        if verdict and decision and line.deleted and verdict.status == "stored":
            decision = with_events(decision, deletion)
        return verdict, decision

    return [Step(decide, frozenset([id, (*place, line.name), (*place, line.last_name)]))]


def _twin(working_set: WorkingSet, line: DocumentLine) -> Document | None:
    """This document come back by way of another identity, with nothing newer."""
    place = (line.domain, line.collection, line.last_name)
    live = working_set.lookup.document(*place)
    for each in working_set.state.documents.values() if line.deleted else filter(None, [live]):
        is_there = (each.payload.domain, each.payload.collection, each.payload.name) == place
        same_life = (each.created_at, each.deleted) == (line.created_at, line.deleted)
        if is_there and same_life and each.updated_at >= line.written_at:
            return each
    return None
