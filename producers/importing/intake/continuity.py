"""A handoff, a decision or a verification result from PROGRESS.md or DECISIONS.md, as the document that it was."""

from dataclasses import replace
from datetime import datetime
from functools import partial

from daicho.producers.commands.continuity import Record, document_of
from daicho.producers.commands.documents import name_token
from daicho.producers.gate.limits import check_size, json_bytes
from daicho.producers.gate.withholding import PartlyHeld
from daicho.producers.importing.intake.steps import Context, Outcome, Step, by_sentence, duplicate, holds
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import WriteProposed
from daicho.schemas.ids import new_id
from daicho.schemas.payloads import DocumentPayload
from daicho.schemas.wire import continuity as wire
from daicho.schemas.wire.fields import parse

KINDS: dict[str, tuple[str, type[Record]]] = {
    "handoff": (wire.HANDOFFS, wire.HandoffRequest),
    "decision": (wire.DECISIONS, wire.DecisionRequest),
    "verification": (wire.VERIFICATIONS, wire.VerificationRequest),
}


def steps(context: Context, fields: dict[str, object]) -> list[Step]:
    """The line has `kind`, and the fields of that kind's own route."""
    collection, model = KINDS[str(fields["kind"])]
    record = parse(model, {name: value for name, value in fields.items() if name != "kind"})
    context.caller.require("agent", record.domain)
    document = document_of(
        collection, record, partial(name_token, context.vault, context.caller.subject, context.epoch)
    )
    size = len(document.content.encode()) + json_bytes(document.attributes or {})
    check_size("content and attributes", size, context.settings, "max_message_bytes")
    payload = DocumentPayload(
        **document.model_dump(include=set(DocumentPayload.model_fields)), author=context.caller.author
    )
    place = (document.domain, collection, document.name)
    id = context.id("doc", *place, document.content)
    submission = context.gate.submit(payload, WriteProposed(item_id=id, kind="document"))

    def decide(working_set: WorkingSet, now: datetime) -> Outcome:
        older = working_set.lookup.document(*place)
        if holds(working_set.state, id):
            return duplicate(id)
        if older and older.payload.attributes == submission.item.attributes:
            return duplicate(older.id)
        revision = {"item_id": new_id("prp"), "revises": older.id} if older else {}
        asked, is_new = submission.asked.model_copy(update=revision), id not in working_set.state.proposals
        verdict, decision = context.judge(working_set, now, replace(submission, asked=asked, by_sentence=is_new))
        if older and isinstance(decision, PartlyHeld) and not decision.held and _says(older.payload, decision):
            return duplicate(older.id)
        return verdict, decision

    return by_sentence(context, submission, Step(decide, frozenset([id, place])))


def _says(older: DocumentPayload, decision: PartlyHeld) -> bool:
    return isinstance(decision.payload, DocumentPayload) and decision.payload.attributes == older.attributes
