"""The owner's say over sensitive items that the gate holds. No lesser role can give it."""

from dataclasses import replace
from datetime import datetime

from daicho.auth.callers import Caller
from daicho.errors import Conflict, Invalid
from daicho.producers.commands import erasure_scope
from daicho.producers.commands.erasures import erasure
from daicho.producers.gate.answers import answer_of
from daicho.producers.gate.gate import Gate
from daicho.producers.gate.screen import CATEGORIES
from daicho.producers.gate.submission import Submission
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.writer import Writer
from daicho.projections.fold.state import Proposal, State
from daicho.projections.queries import views
from daicho.projections.store.working_set import WorkingSet
from daicho.schemas.events import ConsentGiven, StandingConsentChanged
from daicho.schemas.payloads import DocumentPayload, Item, Statement
from daicho.schemas.wire.privacy import Consented, ConsentRequest, StandingConsent, StandingConsentRequest
from daicho.schemas.words import ALL_DOMAINS


class Consent:
    def __init__(self, writer: Writer, gate: Gate) -> None:
        self._writer = writer
        self._gate = gate

    def answer(self, caller: Caller, id: str, request: ConsentRequest) -> Consented:
        """Send a held item on through the rest of the gate, or erase it."""
        caller.require("owner")

        def decide(working_set: WorkingSet, now: datetime) -> Decision:
            state = working_set.state
            proposal = views.find(caller, state, state.proposals, id, "proposal")
            if proposal.answer.held_until is None:
                raise Conflict("this proposal is not waiting for consent")
            if not request.allow:
                return erasure(state, "consent", {id} | erasure_scope.dependants(state, {id}))
            if proposal.answer.held_until <= now:
                raise Conflict("the time for consent has passed; the item must be written again")
            submission = _resubmitted(working_set, proposal)
            if _is_overtaken(state, submission):
                raise Conflict("the item has changed since this was proposed; decline it, or write it again")
            decision = self._gate.judge(working_set, now, submission)
            return replace(decision, events=[ConsentGiven(item_id=id), *decision.events])

        receipt = self._writer.run(
            caller, Command(self._writer.command_id(caller, "consent", id, request.allow), decide)
        )
        answer = answer_of(receipt)
        status = ("duplicate" if answer.status == "duplicate" else "stored") if request.allow else "erased"
        return Consented(status=status, item_id=answer.item_id or id, position=str(receipt.position))

    def set_standing(self, caller: Caller, request: StandingConsentRequest) -> StandingConsent:
        caller.require("owner", ALL_DOMAINS)
        if not set(request.categories) <= set(CATEGORIES):
            raise Invalid(f"categories: the categories are {', '.join(CATEGORIES)}")
        categories = sorted(set(request.categories))
        decision = Decision([StandingConsentChanged(categories=tuple(categories))])
        self._writer.run(caller, Command(self._writer.command_id(caller, categories), lambda *_: decision, "forced"))
        return StandingConsent(categories=categories)


def _resubmitted(working_set: WorkingSet, proposal: Proposal) -> Submission[Item]:
    """The proposal as it would be made now. It keeps its own date, so it can't supersede what was written meanwhile."""
    item, asked, memories = proposal.item, proposal.asked, working_set.state.memories
    item = item.model_copy(update={"written_at": item.written_at or proposal.at})
    if isinstance(item, Statement) and not asked.revises:
        still_current = tuple(id for id in asked.supersedes if id in memories and not memories[id].succession)
        asked = asked.model_copy(update={"supersedes": still_current})
    elif isinstance(item, DocumentPayload) and (
        older := working_set.lookup.document(item.domain, item.collection, item.name)
    ):
        asked = asked.model_copy(update={"revises": older.id})
    return Submission(item, asked)


def _is_overtaken(state: State, submission: Submission[Item]) -> bool:
    """Whether storing it would put an older version over a newer."""
    id, written_at = submission.asked.revises or "", submission.item.written_at
    item, message = state.memories.get(id) or state.documents.get(id), state.messages.get(id)
    changed_at = item.updated_at if item else (message.revised_at or message.created_at) if message else None
    return bool(changed_at and written_at and changed_at > written_at)
