"""An exported message. It gets the id that ingest would give it, so the transcript can still be sent again."""

from datetime import datetime

from daicho.producers.gate.submission import Submission
from daicho.producers.imports.steps import Context, Outcome, Step, duplicate, holds, with_events
from daicho.producers.limits import check_size
from daicho.producers.messages import message_id
from daicho.projections.working_set import WorkingSet
from daicho.schemas.events import WriteProposed
from daicho.schemas.payloads import Utterance
from daicho.schemas.wire.transfer import MessageLine


def steps(context: Context, line: MessageLine) -> list[Step]:
    check_size("content", len(line.content.encode()), context.settings, "max_message_bytes")
    utterance = Utterance(**line.model_dump(include=set(Utterance.model_fields)))
    screened, findings = context.gate.screen_fields(Utterance, vars(utterance))
    utterance = utterance.model_copy(update=screened)
    id = message_id(context.vault, context.caller.subject, context.epoch, utterance)
    extract = line.extract if context.settings.extraction and not line.forgotten else "none"
    submission = Submission(utterance, WriteProposed(item_id=id, kind="message", extract=extract), findings)

    def decide(working_set: WorkingSet, now: datetime) -> Outcome:
        state = working_set.state
        forgetting = context.forgetting(state, id, line.forgotten) if line.forgotten else None
        if holds(state, id):
            known = state.messages.get(id)
            return duplicate(id, forgetting if known and not known.forgotten and id != line.id else None)
        verdict, decision = context.judge(working_set, now, submission)
        if verdict and decision and forgetting and verdict.status == "stored":
            decision = with_events(decision, forgetting.events)
        return verdict, decision

    return [Step(decide, frozenset([id]), "free")]
