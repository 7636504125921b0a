"""The owner's say over sensitive items that the gate holds. No lesser role can give it."""

from dataclasses import replace
from datetime import datetime

from daicho.auth.callers import Caller
from daicho.errors import Conflict, Invalid
from daicho.ledger.keys.vault import Vault
from daicho.producers.commands import erasure_scope
from daicho.producers.commands.erasures import erasure
from daicho.producers.gate import withholding
from daicho.producers.gate.answers import answer_of
from daicho.producers.gate.gate import Gate
from daicho.producers.gate.screen import CATEGORIES
from daicho.producers.gate.submission import Submission
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.writer import Writer
from daicho.projections.fold.state import Proposal, State
from daicho.projections.queries import views
from daicho.projections.store.jobs import is_searchable
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import ConsentGiven, MemorySuperseded, StandingConsentChanged
from daicho.schemas.payloads import DocumentPayload, Item, Statement
from daicho.schemas.wire.privacy import Consented, ConsentRequest, StandingConsent, StandingConsentRequest
from daicho.schemas.words import ALL_DOMAINS


class Consent:
    def __init__(self, writer: Writer, read_models: ReadModels, vault: Vault, gate: Gate) -> None:
        self._writer = writer
        self._read_models = read_models
        self._vault = vault
        self._gate = gate

    def answer(self, caller: Caller, id: str, request: ConsentRequest) -> Consented:
        """Send a held item on through the rest of the gate, or erase it."""
        caller.require("owner")
        replaced: list[str] = []
        recallable, item_id = False, id

        def decide(working_set: WorkingSet, now: datetime) -> Decision:
            nonlocal recallable, item_id
            state = working_set.state
            proposal = views.find(caller, state, state.proposals, id, "proposal")
            if proposal.answer.held_until is None:
                raise Conflict("this proposal is not waiting for consent")
            if not request.allow:
                ids = {id} | erasure_scope.dependants(working_set, {id})
                return erasure(working_set, self._vault, "consent", ids)
            if proposal.answer.held_until <= now:
                raise Conflict("the time for consent has passed; the item must be written again")
            submission = _filled_in(state, proposal) if proposal.asked.gaps else _resubmitted(working_set, proposal)
            if submission is None or _is_overtaken(state, submission):
                raise Conflict("the item has changed since this was proposed; decline it, or write it again")
            decision = self._gate.judge(working_set, now, submission)
            ends = (each for each in decision.events if isinstance(each, MemorySuperseded))
            replaced[:] = [end.item_id for end in ends if end.by == decision.item_id]
            recallable, item_id = _will_be_recalled(state, now, decision), decision.item_id or id
            return replace(decision, events=[ConsentGiven(item_id=id), *decision.events])

        command = Command(self._writer.command_id(caller, "consent", id, request.allow), decide)
        answer = answer_of(self._writer.carry_out(caller, command, request.dry_run))
        status = ("duplicate" if answer.status == "duplicate" else "stored") if request.allow else "erased"
        reply = Consented(status=status, item_id=answer.item_id or item_id, position=answer.position or "")
        reply.superseded, reply.recallable = replaced, recallable
        with self._read_models.as_folded(caller.subject) as working_set:
            if memory := working_set.state.memories.get(reply.item_id):
                reply.memory = views.memory_view(memory, self._read_models.now(working_set.state))
        return reply

    def set_standing(self, caller: Caller, request: StandingConsentRequest) -> StandingConsent:
        caller.require("owner", ALL_DOMAINS)
        if not set(request.categories) <= set(CATEGORIES):
            raise Invalid(f"categories: the categories are {', '.join(CATEGORIES)}")
        categories = sorted(set(request.categories))
        decision = Decision([StandingConsentChanged(categories=tuple(categories))])
        self._writer.run(caller, Command(self._writer.command_id(caller, categories), lambda *_: decision, "forced"))
        return StandingConsent(categories=categories)


def _will_be_recalled(state: State, now: datetime, decision: Decision) -> bool:
    """What was held may have expired meanwhile, or have been overtaken by a later value of its key."""
    id, item = answer_of(decision).item_id or decision.item_id or "", decision.payload
    ends = [each.until for each in decision.events if isinstance(each, MemorySuperseded) and each.item_id == id]
    if isinstance(item, Statement | DocumentPayload) and item.expires_at:
        ends.append(item.expires_at)
    memory, message = state.memories.get(id), state.messages.get(id)
    is_hidden = (memory and memory.state(now) != "current") or (message and message.forgotten)
    return is_searchable(item) and not is_hidden and all(end > now for end in ends)


def _filled_in(state: State, proposal: Proposal) -> Submission[Item] | None:
    """The item as it now stands, with the proposal's sentences back in their gaps. None if the gaps have gone."""
    id = proposal.asked.revises or ""
    item, document, message = state.item(id), state.documents.get(id), state.messages.get(id)
    if item is None or id in state.proposals or (document and document.deleted):
        return None
    if not withholding.has_gap_for(proposal, item):
        return None
    whole = withholding.restored(item, proposal).model_copy(update={"written_at": None})
    asked = proposal.asked.model_copy(update={"gaps": (), "extract": message.extract if message else "none"})
    return Submission(whole, asked)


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
