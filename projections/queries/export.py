"""An identity's holdings as JSON Lines: standing consent, messages, documents, and then the memories that cite them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain, islice
from typing import Any, TypeVar

from daicho.auth.callers import Caller
from daicho.projections.fold.fact import Fact
from daicho.projections.fold.state import Document, Memory, Message
from daicho.projections.queries.lists import history_events
from daicho.projections.store.history import Selection
from daicho.projections.store.jobs import is_stored
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working.holdings import Holding
from daicho.projections.store.working.working_set import WorkingSet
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

_AT_ONCE = 100

_Long = TypeVar("_Long", Message, Document)


@dataclass
class _Past:
    """What an export needs from the history. `consented` has the revisions that the owner allowed one by one."""

    facts: defaultdict[str, list[Fact]] = field(default_factory=lambda: defaultdict(list))
    consented: set[str | None] = field(default_factory=set)
    allowed_messages: set[str] = field(default_factory=set)
    standing: ConsentLine | None = None

    def note(self, fact: Fact, wanted: set[str]) -> None:
        told = [event for event in fact.events if not isinstance(event, events.RecallServed)]
        forgotten = {event.item_id for event in told if isinstance(event, events.MemoryForgotten)}
        for id in forgotten | wanted.intersection(id for event in told for id in event.mentions()):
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
        """Nothing is held between lines, so a slow reader holds up no write. Long texts are read in their turn."""
        caller.require("owner")
        with self._read_models.current(caller.subject) as generation:
            with generation.working_set(caller.subject).held() as working_set:
                state = working_set.state
                now = self._read_models.now(state)
                has_standing_consent = bool(state.standing_consent) and caller.sees(ALL_DOMAINS)
                messages, documents = list(state.messages), list(state.documents)
                memories = [m for m in state.memories.values() if caller.sees(m.statement.domain)]
            past, ids = _Past(), {memory.id for memory in memories}
            for fact in generation.history.of(caller.subject, Selection(["RecallServed"], without_types=True)):
                past.note(fact, ids)
        lines = chain(
            [past.standing] if past.standing and has_standing_consent else [],
            self._message_lines(caller, messages, past),
            self._document_lines(caller, documents, past),
            _memory_lines(memories, past, now),
        )
        return (line.model_dump_json() + "\n" for line in lines)

    def _message_lines(self, caller: Caller, ids: list[str], past: _Past) -> Iterator[Line]:
        for message in self._read(caller, ids, lambda working_set: working_set.messages):
            if is_allowed := message.revision in past.consented:
                past.allowed_messages.add(message.id)
            yield MessageLine.model_construct(
                **_fields(message.payload, message.created_at),
                id=message.id,
                extract="none" if message.extracted_by else message.extract,
                forgotten=_forgetting(message, past.facts.get(message.id, [])),
                consented=is_allowed,
            )

    def _document_lines(self, caller: Caller, ids: list[str], past: _Past) -> Iterator[Line]:
        for document in self._read(caller, ids, lambda working_set: working_set.documents):
            for number, (payload, at, revision) in enumerate(self._versions_of(caller, document), 1):
                yield DocumentLine.model_construct(
                    **_fields(payload, at),
                    id=document.id,
                    version=number,
                    created_at=document.created_at,
                    last_name=document.payload.name,
                    deleted=document.deleted,
                    consented=revision in past.consented,
                )

    def _versions_of(self, caller: Caller, document: Document) -> Iterator[tuple[Item, datetime, str | None]]:
        if document.version == 1:
            yield document.payload, document.created_at, document.revision
            return
        selection = Selection(["DocumentWritten"], mentioning=document.id)
        while True:
            with self._read_models.live() as generation:
                facts = next(generation.history.pages(caller.subject, selection), [])
            for fact in _versions(document.id, facts):
                if isinstance(fact.payload, DocumentPayload):
                    yield fact.payload, fact.at, fact.key_id
                if fact.key_id == document.revision:
                    return
            if not facts:
                return
            selection = replace(selection, start=facts[-1].position.offset + 1)

    def _read(self, caller: Caller, ids: list[str], of: Callable[[WorkingSet], Holding[_Long]]) -> Iterator[_Long]:
        """Those that the caller may see, and that have not been erased since the export began."""
        rest = iter(ids)
        while page := list(islice(rest, _AT_ONCE)):
            with self._read_models.as_folded(caller.subject) as working_set:
                items = of(working_set).select(page)
            yield from (item for item in items if caller.sees(item.payload.domain))


def _memory_lines(memories: list[Memory], past: _Past, now: datetime) -> Iterator[Line]:
    allowed = past.allowed_messages
    on_key: Counter[tuple[str, str]] = Counter()
    for memory in memories:
        line, statement = _memory_line(memory, past, now), memory.statement
        if (first := (line.earlier or [line])[0]).origin == "extracted" and not allowed.isdisjoint(memory.cites):
            first.consented = True  # the consent to a message covers what was drawn from it
        if statement.key and statement.type in ("fact", "instruction"):
            line.earlier_on_key = on_key[statement.domain, statement.key]
            on_key[statement.domain, statement.key] += 1
        yield line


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
        unchanged_by=list(memory.unchanged_by),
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
