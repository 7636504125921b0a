"""An exported message. It gets the id that ingest would give it, so the transcript can still be sent again."""

from dataclasses import replace
from datetime import datetime

from daicho.producers.commands.messages import message_id, own_id
from daicho.producers.gate.limits import check_size
from daicho.producers.gate.submission import Submission
from daicho.producers.importing.intake.steps import Context, Outcome, Step, duplicate, holds, with_events
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import WriteProposed
from daicho.schemas.payloads import MessagePayload
from daicho.schemas.wire.transfer import MessageLine


def steps(context: Context, line: MessageLine) -> list[Step]:
    check_size("content", len(line.content.encode()), context.settings, "max_message_bytes")
    payload = MessagePayload(**line.model_dump(include=set(MessagePayload.model_fields)))
    screened, findings = context.gate.screen_fields(MessagePayload, vars(payload), "again")
    payload = payload.model_copy(update=screened)
    id = message_id(context.vault, context.caller.subject, context.epoch, payload)
    extract = line.extract if context.settings.extraction and not line.forgotten else "none"
    submission = Submission(payload, WriteProposed(item_id=id, kind="message", extract=extract), findings)
    is_new = False

    def store(working_set: WorkingSet, now: datetime) -> Outcome:
        nonlocal id, is_new
        state = working_set.state
        id = line.id if holds(state, line.id) else own_id(state, submission.asked.item_id, payload)
        if holds(state, id):
            return duplicate(id)
        asked = submission.asked.model_copy(update={"item_id": id})
        verdict, decision = context.judge(working_set, now, replace(submission, asked=asked), line.consented)
        if verdict and decision and line.forgotten and verdict.status == "stored":
            is_new = True
            decision = with_events(decision, context.forgetting(working_set.state, id, line.forgotten).events)
        return verdict, decision

    def forget(working_set: WorkingSet, now: datetime) -> Outcome:
        """Who forgot it, and why, is a payload of its own and so needs a record of its own."""
        known = working_set.state.messages.get(id)
        if known and line.forgotten and (is_new or (not known.forgotten and id != line.id)):
            return None, context.forgetting(working_set.state, id, line.forgotten)
        return None, None

    touched = frozenset([id])
    return [Step(store, touched, "free"), *([Step(forget, touched, "forced")] if line.forgotten else [])]
