"""The plain reads: get, list and history."""

import json
from collections.abc import Iterable
from itertools import islice
from typing import TypeVar

from daicho.auth.callers import Caller
from daicho.errors import Invalid, NotFound
from daicho.projections.fold import state as held
from daicho.projections.fold.fact import Fact
from daicho.projections.queries import links, views
from daicho.projections.queries.words import Words
from daicho.projections.store.history import Selection
from daicho.projections.store.jobs import is_stored
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import RecallServed
from daicho.schemas.payloads import DocumentPayload, Note, Statement
from daicho.schemas.wire.documents import Document, DocumentHistory, DocumentPage, ListDocumentsRequest
from daicho.schemas.wire.memories import History, HistoryEvent, ListRequest, Memory, MemoryPage, Version
from daicho.schemas.wire.messages import Message
from daicho.schemas.wire.privacy import (
    ListProposalsRequest,
    ProposalPage,
    StandingConsent,
)

_RECALLS = ["RecallServed"]

_Listed = TypeVar("_Listed", held.Memory, held.Document, held.Proposal)


class Queries:
    def __init__(self, read_models: ReadModels) -> None:
        self._read_models = read_models

    def memory(self, caller: Caller, id: str) -> Memory:
        with self._read_models.reading(caller.subject) as working_set:
            state = working_set.state
            view = views.memory_view(
                views.find(caller, state, state.memories, id, "memory"), self._read_models.now(state)
            )
        if view.state == "forgotten":
            raise NotFound("this memory was forgotten; its history remains, and it can be restored")
        return view

    def memories(self, caller: Caller, request: ListRequest) -> MemoryPage:
        domains = caller.readable(request.domain)
        words = Words(request.contains)
        with self._read_models.reading(caller.subject, request.after) as working_set:
            now = self._read_models.now(working_set.state)
            wanted = (
                memory
                for memory in working_set.memories.scan(_after(request.cursor), newest_first=request.newest_first)
                if (domains is None or memory.statement.domain in domains)
                and request.type in (None, memory.statement.type)
                and request.pinned in (None, memory.pinned)
                and request.state in ("all", memory.state(now))
                and words.are_in(memory.statement.content, memory.statement.key)
            )
            page, cursor = _page(wanted, request.limit)
            return MemoryPage(memories=[views.memory_view(memory, now) for memory in page], cursor=cursor)

    def history(self, caller: Caller, id: str) -> History:
        """Every version of a memory and all that happened to it, except its recalls."""
        with self._read_models.current(caller.subject) as generation:
            with generation.working_set(caller.subject).held() as working_set:
                state = working_set.state
                memory = views.find(caller, state, state.memories, id, "memory")
                view = views.memory_view(memory, self._read_models.now(state))
            facts = list(generation.history.of(caller.subject, Selection(_RECALLS, without_types=True, mentioning=id)))
            with generation.working_set(caller.subject).held() as working_set:
                state, now = working_set.state, self._read_models.now(working_set.state)
                named = {other: links.standing(state, other, now) for other in sorted(links.named_by(view, facts))}
        stored = [(fact, fact.payload) for fact in facts if fact.item_id == id and is_stored(fact)]
        versions = [
            Version(**vars(statement), version=number, at=statement.written_at or fact.at, actor=fact.actor)
            for number, (fact, statement) in enumerate(stored, 1)
            if isinstance(statement, Statement)
        ]
        events = [event for fact in facts for event in history_events(fact, id)]
        return History(memory=view, versions=versions, events=events, links=named)

    def message(self, caller: Caller, id: str) -> Message:
        with self._read_models.reading(caller.subject) as working_set:
            message = views.find(caller, working_set.state, working_set.state.messages, id, "message")
            if message.forgotten:
                raise NotFound("this message was forgotten; it can be restored")
            return views.message_view(message)

    def document(self, caller: Caller, id: str) -> Document:
        with self._read_models.reading(caller.subject) as working_set:
            state = working_set.state
            document = views.find(caller, state, state.documents, id, "document")
            if not document.is_live(self._read_models.now(state)):
                raise NotFound("this document was deleted or has expired")
            return views.document_view(document)

    def document_history(self, caller: Caller, id: str) -> DocumentHistory:
        with self._read_models.current(caller.subject) as generation:
            with generation.working_set(caller.subject).held() as working_set:
                state = working_set.state
                document = views.find(caller, state, state.documents, id, "document")
                created_at, standing = document.created_at, document.state(self._read_models.now(state))
            stored = [
                f
                for f in generation.history.of(caller.subject, Selection(mentioning=id))
                if f.item_id == id and is_stored(f)
            ]
        return DocumentHistory(
            versions=[
                views.document_view(
                    held.Document(id, fact.payload, "", created_at, fact.payload.written_at or fact.at, number)
                )
                for number, fact in enumerate(stored, 1)
                if isinstance(fact.payload, DocumentPayload)
            ],
            state=standing,
        )

    def documents(self, caller: Caller, request: ListDocumentsRequest) -> DocumentPage:
        domains, words, newest_first = caller.readable(request.domain), Words(request.contains), request.newest_first
        with self._read_models.reading(caller.subject) as working_set:
            now, after = self._read_models.now(working_set.state), _after(request.cursor)
            candidates: Iterable[held.Document] = working_set.documents.scan(after, newest_first=newest_first)
            if (
                domains is not None
                and request.collection
                and request.name
                and after is None
                and request.state == "current"
            ):
                named = (working_set.lookup.document(domain, request.collection, request.name) for domain in domains)
                candidates = sorted(filter(None, named), key=lambda document: document.arrival, reverse=newest_first)
            wanted = (
                document
                for document in candidates
                if (domains is None or document.payload.domain in domains)
                and request.collection in (None, document.payload.collection)
                and request.name in (None, document.payload.name)
                and document.payload.name.startswith(request.prefix)
                and document.payload.collection not in request.except_collection
                and document.state(now) == request.state
                and (not request.contains or _has_words(document.payload, words))
            )
            page, cursor = _page(wanted, request.limit)
            return DocumentPage(documents=list(map(views.document_view, page)), cursor=cursor)

    def proposals(self, caller: Caller, request: ListProposalsRequest) -> ProposalPage:
        """Newest first. Duplicates are listed only when asked for."""
        domains = caller.readable(request.domain)
        verdicts = [request.status] if request.status else ["needs_consent", "rejected"]
        with self._read_models.reading(caller.subject) as working_set:
            wanted = (
                proposal
                for proposal in working_set.proposals.scan(_after(request.cursor), newest_first=True)
                if (domains is None or proposal.item.domain in domains) and proposal.answer.verdict in verdicts
            )
            page, cursor = _page(wanted, request.limit)
            return ProposalPage(proposals=[views.proposal_view(each, caller) for each in page], cursor=cursor)

    def standing_consent(self, caller: Caller) -> StandingConsent:
        return StandingConsent(categories=sorted(self._read_models.summary(caller.subject).standing_consent))


def _has_words(document: DocumentPayload, words: Words) -> bool:
    return words.are_in(document.name, document.content, json.dumps(document.attributes, ensure_ascii=False))


def _after(cursor: str | None) -> int | None:
    """A cursor is the arrival of the last item given, so writes and erasures between pages move nothing."""
    if cursor is not None and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise Invalid("cursor: not one that a page returned")
    return None if cursor is None else int(cursor)


def _page(items: Iterable[_Listed], limit: int) -> tuple[list[_Listed], str | None]:
    page = list(islice(items, limit + 1))
    return page[:limit], str(page[limit - 1].arrival) if len(page) > limit else None


def history_events(fact: Fact, id: str) -> list[HistoryEvent]:
    payload = fact.payload
    reason = (
        payload.content if isinstance(payload, Note) else payload.reason if isinstance(payload, Statement) else None
    )
    return [
        HistoryEvent(
            type=type(event).__name__,
            at=fact.at,
            actor=fact.actor,
            author=getattr(payload, "author", None),
            position=str(fact.position),
            reason=reason or None,
            details=event.model_dump(mode="json"),
        )
        for event in fact.events
        if id in event.mentions() and not isinstance(event, RecallServed)
    ]
