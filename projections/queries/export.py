"""An identity's holdings as JSON Lines: standing consent, messages, documents, and then the memories that cite them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from daicho.auth.callers import Caller
from daicho.projections.fold.fact import Fact
from daicho.projections.fold.state import Document, Memory, Message
from daicho.projections.queries.lists import history_events
from daicho.projections.store.jobs import is_stored
from daicho.projections.store.read_models import ReadModels
from daicho.schemas import events
from daicho.schemas.payloads import DocumentPayload, Item, Note, Statement
from daicho.schemas.wire.transfer import (
    ConsentLine,
    DocumentLine,
    Forgetting,
    Line,
    MemoryLine,
    MessageLine,
    Supersession,
    Wording,
)
from daicho.schemas.words import ALL_DOMAINS


@dataclass
class _Past:
    """What an export needs from the history. `consented` has the revisions that the owner allowed one by one."""

    facts: defaultdict[str, list[Fact]] = field(default_factory=lambda: defaultdict(list))
    consented: set[str | None] = field(default_factory=set)
    standing: ConsentLine | None = None

    def note(self, fact: Fact, wanted: set[str]) -> None:
        told = [event for event in fact.events if not isinstance(event, events.RecallServed)]
        for id in wanted.intersection(id for event in told for id in event.mentions()):
            self.facts[id].append(fact)
        for event in told:
            if isinstance(event, events.ConsentGiven):
                self.consented.add(fact.key_id)
            elif isinstance(event, events.StandingConsentChanged):
                self.standing = ConsentLine(id=fact.command_id, categories=list(event.categories))


class Exporter:
    def __init__(self, read_models: ReadModels) -> None:
        self._read_models = read_models

    def lines(self, caller: Caller) -> Iterator[str]:
        """The holdings are copied before the first line is given, so a slow reader holds up no write."""
        caller.require("owner")
        with self._read_models.current(caller.subject) as generation:
            with generation.working_set(caller.subject).held() as working_set:
                state = working_set.state
                now = self._read_models.now(state)
                has_standing_consent = bool(state.standing_consent) and caller.sees(ALL_DOMAINS)
                messages = [replace(m) for m in state.messages.values() if caller.sees(m.domain)]
                documents = [replace(d) for d in state.documents.values() if caller.sees(d.payload.domain)]
                memories = [replace(m) for m in state.memories.values() if caller.sees(m.statement.domain)]
            ids = {each.id for each in documents} | {each.id for each in memories}
            ids |= {each.id for each in messages if each.forgotten}
            past = _Past()
            for fact in generation.facts.applied(caller.subject):
                past.note(fact, ids)
        if not has_standing_consent:
            past.standing = None
        return (line.model_dump_json() + "\n" for line in _lines(messages, documents, memories, past, now))


def _lines(
    messages: list[Message],
    documents: list[Document],
    memories: list[Memory],
    past: _Past,
    now: datetime,
) -> Iterator[Line]:
    if past.standing:
        yield past.standing
    allowed = {message.id for message in messages if message.revision in past.consented}
    for message in messages:
        yield MessageLine.model_construct(
            **_fields(message.payload, message.created_at),
            id=message.id,
            extract="none" if message.extracted_by else message.extract,
            forgotten=_forgetting(message, past.facts.get(message.id, [])),
            consented=message.id in allowed,
        )
    for document in documents:
        yield from _document_lines(document, past)
    on_key: Counter[tuple[str, str]] = Counter()
    for memory in memories:
        line, statement = _memory_line(memory, past, now), memory.statement
        if (first := (line.earlier or [line])[0]).origin == "extracted" and not allowed.isdisjoint(memory.cites):
            first.consented = True  # the consent to a message covers what was drawn from it
        if statement.key and statement.type in ("fact", "instruction"):
            line.earlier_on_key = on_key[statement.domain, statement.key]
            on_key[statement.domain, statement.key] += 1
        yield line


def _document_lines(document: Document, past: _Past) -> Iterator[DocumentLine]:
    for number, fact in enumerate(_versions(document.id, past.facts[document.id])[: document.version], 1):
        if isinstance(fact.payload, DocumentPayload):
            yield DocumentLine.model_construct(
                **_fields(fact.payload, fact.at),
                id=document.id,
                version=number,
                created_at=document.created_at,
                last_name=document.payload.name,
                deleted=document.deleted,
                consented=fact.key_id in past.consented,
            )


def _memory_line(memory: Memory, past: _Past, now: datetime) -> MemoryLine:
    facts = past.facts[memory.id]
    earlier = [
        _wording(fact.payload, fact.at, fact.key_id in past.consented)
        for fact in _versions(memory.id, facts)[: memory.version - 1]
        if isinstance(fact.payload, Statement)
    ]
    return MemoryLine.model_construct(
        **vars(_wording(memory.statement, memory.updated_at, memory.revision in past.consented)),
        id=memory.id,
        domain=memory.statement.domain,
        earlier=earlier,
        cites=list(memory.cites),
        derived_from=list(memory.derived_from),
        superseded=Supersession.model_construct(**memory.succession._asdict()) if memory.succession else None,
        forgotten=_forgetting(memory, facts),
        closed_at=memory.closed_at,
        pinned=memory.pinned,
        helped=memory.helped,
        harmed=memory.harmed,
        state=memory.state(now),
        events=[event for fact in facts for event in history_events(fact, memory.id)],
    )


def _wording(statement: Statement, at: datetime, consented: bool) -> Wording:
    return Wording.model_construct(**_fields(statement, at), consented=consented)


def _fields(item: Item, at: datetime) -> dict[str, Any]:
    """Lines are built unchecked, since whatever is stored must be exported, even if the limits have since changed."""
    fields = {name: list(value) if isinstance(value, tuple) else value for name, value in vars(item).items()}
    return fields | {"written_at": item.written_at or at}


def _versions(id: str, facts: list[Fact]) -> list[Fact]:
    return [fact for fact in facts if fact.item_id == id and is_stored(fact)]


def _forgetting(item: Memory | Message, facts: list[Fact]) -> Forgetting | None:
    if item.forgotten is None:
        return None
    payload = next((fact.payload for fact in reversed(facts) if item.forgotten in fact.events), None)
    note = payload if isinstance(payload, Note) else Note()
    return Forgetting.model_construct(
        cause=item.forgotten.cause, merged_into=item.forgotten.merged_into, reason=note.content, author=note.author
    )
