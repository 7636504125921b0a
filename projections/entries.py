"""How an identity's items appear to the search index."""

from datetime import datetime

from daicho.ledger.clock import BEGINNING
from daicho.projections.outbox import is_searchable
from daicho.projections.score import ranking_weight
from daicho.projections.search.entry import Entry, texts_to_embed
from daicho.projections.state import Document, Memory, Message, State
from daicho.schemas.payloads import Manuscript, Payload, Statement, Utterance


def entry_of(state: State, id: str) -> Entry | None:
    """None if there is no such item, or recall never returns it."""
    if memory := state.memories.get(id):
        return _memory_entry(memory, state.latest)
    if (message := state.messages.get(id)) and is_searchable(utterance := message.utterance):
        return _message_entry(message, utterance)
    if (document := state.documents.get(id)) and is_searchable(document.manuscript) and not document.deleted:
        return _document_entry(document)
    return None


def revision_of(state: State, id: str) -> str | None:
    item = state.memories.get(id) or state.messages.get(id) or state.documents.get(id)
    return item.revision if item else None


def embedding_texts(payload: Payload | None) -> list[str]:
    """What is embedded for a searchable payload, in step with its entry."""
    if isinstance(payload, Statement):
        return texts_to_embed(payload.content, None, payload.questions)
    if isinstance(payload, Utterance):
        return texts_to_embed(payload.content, payload.name, ())
    return texts_to_embed(_document_text(payload), None, ()) if isinstance(payload, Manuscript) else []


def _document_text(manuscript: Manuscript) -> str:
    return f"{manuscript.name}\n{manuscript.content}"


def _memory_entry(memory: Memory, now: datetime) -> Entry:
    statement = memory.statement
    ends = [statement.expires_at, memory.succession.until if memory.succession else None]
    if memory.state(now) == "forgotten":
        ends.append(BEGINNING)
    return Entry(
        memory.id,
        "memory",
        statement.content,
        statement.domain,
        memory.since,
        type=statement.type,
        key=statement.key,
        attributes=statement.attributes,
        session_id=statement.session_id,
        cites=memory.cites,
        questions=statement.questions,
        since=memory.since,
        until=min(filter(None, [*ends, memory.closed_at]), default=None),
        weight=ranking_weight(memory),
    )


def _message_entry(message: Message, utterance: Utterance) -> Entry:
    return Entry(
        message.id,
        "message",
        utterance.content,
        message.domain,
        message.said_at,
        session_id=message.session_id,
        speaker=utterance.name,
        role=utterance.role,
        since=message.said_at,
        until=BEGINNING if message.forgotten else None,
    )


def _document_entry(document: Document) -> Entry:
    manuscript = document.manuscript
    return Entry(
        document.id,
        "document",
        _document_text(manuscript),
        manuscript.domain,
        document.updated_at,
        attributes=manuscript.attributes,
        since=document.updated_at,
        until=manuscript.expires_at,
    )
