"""How an identity's items appear to the search index."""

from daicho.ledger.clock import BEGINNING
from daicho.projections.fold.score import ranking_weight
from daicho.projections.fold.state import Document, Memory, Message, State
from daicho.projections.search.corpus.entry import Entry, texts_to_embed
from daicho.projections.store.jobs import is_searchable
from daicho.schemas.payloads import DocumentPayload, MessagePayload, Payload, Statement


def entry_of(item: object) -> Entry | None:
    """None if recall never returns it."""
    if isinstance(item, Memory):
        return _memory_entry(item)
    if isinstance(item, Message) and is_searchable(item.payload):
        return _message_entry(item, item.payload)
    if isinstance(item, Document) and is_searchable(item.payload) and not item.deleted:
        return _document_entry(item)
    return None


def entry_in(state: State, id: str) -> Entry | None:
    """The entry of whichever item has this id."""
    return entry_of(state.memories.get(id) or state.messages.get(id) or state.documents.get(id))


def embedding_texts(payload: Payload | None) -> list[str]:
    """What is embedded for a searchable payload, in step with its entry."""
    if isinstance(payload, Statement):
        return texts_to_embed(payload.content, None, payload.questions)
    if isinstance(payload, MessagePayload):
        return texts_to_embed(payload.content, payload.name, ())
    return texts_to_embed(_document_text(payload), None, ()) if isinstance(payload, DocumentPayload) else []


def _document_text(payload: DocumentPayload) -> str:
    return f"{payload.name}\n{payload.content}"


def _memory_entry(memory: Memory) -> Entry:
    statement = memory.statement
    ends = [statement.expires_at, memory.succession.until if memory.succession else None]
    if memory.state(BEGINNING) == "forgotten":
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
        tokens=statement.tokens,
        since=memory.since,
        until=min(filter(None, [*ends, memory.closed_at]), default=None),
        weight=ranking_weight(memory),
    )


def _message_entry(message: Message, payload: MessagePayload) -> Entry:
    return Entry(
        message.id,
        "message",
        payload.content,
        message.domain,
        message.said_at,
        session_id=message.session_id,
        speaker=payload.name,
        role=payload.role,
        tokens=payload.tokens,
        since=message.said_at,
        until=BEGINNING if message.forgotten else None,
    )


def _document_entry(document: Document) -> Entry:
    payload = document.payload
    return Entry(
        document.id,
        "document",
        _document_text(payload),
        payload.domain,
        document.updated_at,
        attributes=payload.attributes,
        tokens=payload.tokens,
        since=document.updated_at,
        until=payload.expires_at,
    )
