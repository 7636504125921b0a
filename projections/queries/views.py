"""An identity's state as the public interface shows it."""

from collections.abc import Mapping
from datetime import datetime
from typing import TypeVar

from daicho.auth.callers import Caller
from daicho.errors import NotFound
from daicho.projections.fold.score import score
from daicho.projections.fold.state import Document, Erasure, Memory, Message, Proposal, State
from daicho.schemas.payloads import MessagePayload
from daicho.schemas.wire import documents, memories, messages, privacy

_Held = TypeVar("_Held", Memory, Message, Document, Proposal)


def find(caller: Caller, state: State, holding: Mapping[str, _Held], id: str, noun: str) -> _Held:
    """An item that the caller may see. One in another domain is as absent as another identity's."""
    item = state.item(id)
    if id not in holding or item is None or not caller.sees(item.domain):
        raise NotFound(f"there is no such {noun}")
    return holding[id]


def memory_view(memory: Memory, now: datetime) -> memories.Memory:
    statement = memory.statement
    return memories.Memory(
        id=memory.id,
        **statement.model_dump(include={"content", "type", "domain", "key", "attributes", "summary", "author"}),
        source=memories.Source(
            session_id=statement.session_id,
            turn_id=statement.turn_ids[0] if statement.turn_ids else statement.request_id,
            turn_ids=list(statement.turn_ids),
            message_ids=list(memory.cites),
            derived_from=list(memory.derived_from),
            request_id=statement.request_id,
            origin=statement.origin,
        ),
        actor=memory.actor,
        occurred_at=memory.since,
        created_at=memory.created_at,
        updated_at=memory.updated_at,
        expires_at=statement.expires_at,
        score=round(score(memory, now), 4),
        state=memory.state(now),
        superseded_by=memory.succession.by if memory.succession else None,
        pinned=memory.pinned,
        version=memory.version,
    )


def message_view(message: Message) -> messages.Message:
    own = {"id": message.id, "timestamp": message.said_at, "forgotten": bool(message.forgotten)}
    return messages.Message(**vars(message.payload) | own)


def document_view(document: Document) -> documents.Document:
    return documents.Document(
        **vars(document.payload),
        id=document.id,
        version=document.version,
        created_at=document.created_at,
        updated_at=document.updated_at,
    )


def proposal_view(proposal: Proposal, caller: Caller) -> privacy.Proposal:
    item, answer = proposal.item, proposal.answer
    shown = answer.verdict != "needs_consent" or caller.has("owner")
    return privacy.Proposal(
        id=proposal.id,
        kind=proposal.asked.kind,
        status=answer.verdict,
        reasons=list(answer.reasons),
        content=item.content if shown else None,
        attributes=item.attributes if shown and not isinstance(item, MessagePayload) else {},
        domain=item.domain,
        author=item.author,
        at=proposal.at,
        duplicate_of=answer.duplicate_of,
        held_until=answer.held_until,
        part_of=proposal.asked.revises if proposal.asked.gaps else None,
    )


def erasure_view(erasure: Erasure) -> privacy.ErasureReceipt:
    return privacy.ErasureReceipt(
        id=erasure.id,
        scope=erasure.scope,
        items=erasure.items,
        requested_at=erasure.requested_at,
        purged_by=sorted(erasure.purged_by),
        completed_at=erasure.completed_at,
    )
