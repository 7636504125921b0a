"""The fold: how an applied fact changes its identity's state. It reads no clock, model or text.

A replay finds erased payloads missing. Their items then never appear, and events about them change nothing, so the
state ends as it did when the erasure took them away.
"""

from collections.abc import MutableMapping
from datetime import datetime
from typing import Any, TypeVar

from daicho.projections.fold.fact import Fact
from daicho.projections.fold.state import Document, Erased, Erasure, Memory, Message, Proposal, State, Succession
from daicho.projections.fold.usage import UNUSED_AFTER, Activity, day_of
from daicho.schemas import events
from daicho.schemas.payloads import DocumentPayload, Item, MessagePayload, Statement

_Held = TypeVar("_Held", Memory, Message, Document, Proposal, Erased, Erasure)


def evolve(state: State, fact: Fact) -> None:
    state.latest = max(state.latest, fact.at)
    state.next_offset = fact.position.offset + 1
    if fact.version is not None:
        state.version = fact.version
    if fact.item_id and _follows_erased_item(state, fact):
        state.stragglers.add(fact.item_id)
        return
    for event in fact.events:
        if isinstance(event, events.ItemEvent):
            _store(state, event, fact)
            _mark(state, event, fact)
        else:
            _note(state, event, fact)


def _follows_erased_item(state: State, fact: Fact) -> bool:
    """Messages carry no expected version, so one may land just after the erasure of its turn."""
    return fact.item_id in state.erased or any(
        isinstance(event, events.WriteProposed) and event.revises is not None and event.revises in state.erased
        for event in fact.events
    )


def _store(state: State, event: events.ItemEvent, fact: Fact) -> None:
    """The events that put their record's payload somewhere."""
    id, payload, revision = event.item_id, fact.payload, fact.key_id or ""
    match event:
        case events.VerdictReached() if isinstance(payload, Item):
            asked = next(each for each in fact.events if isinstance(each, events.WriteProposed))
            # A revision that was held has a payload under its own id, which an erasure of the item must find.
            if event.verdict != "stored" or (asked.revises and id in state.proposals):
                _put(state.proposals, Proposal(id, payload, asked, event, fact.at), fact)
            elif id in state.proposals:
                del state.proposals[id]
        case events.MemoryStored() if isinstance(payload, Statement):
            at = payload.written_at or fact.at
            stored = Memory(
                id,
                payload,
                revision,
                fact.actor,
                at,
                at,
                fact.at,
                event.cites,
                event.derived_from,
                files=tuple(e.file for e in fact.events if isinstance(e, events.WriteProposed) and e.file),
                activity=state.activity,
            )
            _put(state.memories, stored, fact)
        case events.MemoryUpdated() if isinstance(payload, Statement) and (memory := state.memories.get(id)):
            memory.earlier_wordings += (memory.statement.content,)
            memory.statement, memory.revision, memory.actor = payload, revision, fact.actor
            memory.updated_at = payload.written_at or fact.at
            if payload.content != memory.earlier_wordings[-1]:
                memory.harmed = 0.0  # the reports were about what it used to say
            if memory.forgotten and memory.forgotten.cause == "expired":
                memory.forgotten = memory.forgotten_at = None  # the new version's own `expires_at` decides
            _use(memory, fact.at)
            memory.version += 1
        case events.MessageStored() if isinstance(payload, MessagePayload):
            known = state.messages.get(id)
            created_at = known.created_at if known else payload.written_at or fact.at
            _put(state.messages, message := Message.of(id, payload, revision, created_at, event.extract), fact)
            if known:
                message.forgotten, message.revised_at = known.forgotten, payload.written_at or fact.at
        case events.DocumentWritten() if isinstance(payload, DocumentPayload):
            at = payload.written_at or fact.at
            older = state.documents.get(id)
            created_at, version = (older.created_at, older.version + 1) if older else (at, 1)
            _put(state.documents, Document(id, payload, revision, created_at, at, version), fact)


def _put(holding: MutableMapping[str, _Held], item: _Held, fact: Fact) -> None:
    """A new version keeps the place of the first."""
    item.arrival = known.arrival if (known := holding.get(item.id)) else fact.position.offset
    holding[item.id] = item


def _mark(state: State, event: events.ItemEvent, fact: Fact) -> None:
    """The events that change how an item stands."""
    memory = state.memories.get(event.item_id)
    hideable = memory or state.messages.get(event.item_id)
    match event:
        case events.MemorySuperseded() if memory:
            memory.succession = Succession(event.by, event.until, event.explicit)
        case events.SupersessionUndone() if memory:
            memory.succession = None
        case events.ChangeDismissed() if memory and event.by not in memory.unchanged_by:
            memory.unchanged_by += (event.by,)
        case events.MemoryForgotten() if hideable:
            hideable.forgotten = event
            if memory:
                memory.forgotten_at = memory.forgotten_at or fact.at
        case events.MemoryRestored() if hideable:
            hideable.forgotten = None
            if memory:
                memory.forgotten_at, memory.restored = None, True
                memory.harmed = 0.0  # or it would fade again at once
                _use(memory, fact.at)
        case events.FeedbackWithdrawn() if memory:
            memory.helped = max(0.0, memory.helped - max(event.outcome, 0))
            memory.harmed = max(0.0, memory.harmed - max(-event.outcome, 0))
        case events.UseAssessed() if memory:
            memory.use = event.use
        case events.FileLineChanged() if memory:
            others = tuple(file for file in memory.files if file != event.file)
            memory.files = (*others, event.file) if event.present else others
            memory.left_files = not memory.files
        case events.PinChanged() if memory:
            memory.pinned = event.pinned
        case events.TaskStateChanged() if memory:
            memory.closed_at = (event.at or fact.at) if event.closed else None
        case events.DocumentDeleted() if document := state.documents.get(event.item_id):
            document.deleted = True


def _note(state: State, event: events.Event, fact: Fact) -> None:
    """The events that concern several items, or the whole identity."""
    match event:
        case events.RecallServed():
            state.activity.count(fact.at, event.tokens)
            day = day_of(fact.at)
            for memory in _memories(state, event.item_ids):
                memory.recalls += 1
            for memory in _memories(state, event.item_ids[: len(event.item_ids) - event.weak_hits]):
                memory.days_used += memory.recalled_on != day
                memory.recalled_on = day
                _use(memory, fact.at)
        case events.FeedbackGiven():
            for memory in _memories(state, event.item_ids):
                memory.helped += max(event.outcome, 0)
                memory.harmed += max(-event.outcome, 0)
                if event.outcome > 0:
                    _use(memory, fact.at)
        case events.ExtractionCompleted():
            for id, revision in zip(event.message_ids, event.revisions, strict=True):
                if (message := state.messages.get(id)) and message.revision == revision:
                    message.extracted_by = event.extractor
        case events.StandingConsentChanged():
            state.standing_consent = frozenset(event.categories)
        case events.ErasureRequested():
            _erase(state, event, fact)
        case events.ErasurePurged() if erasure := state.erasures.get(event.erasure_id):
            erasure.purged_by = tuple(sorted({*erasure.purged_by, event.node_id}))
        case events.ErasureCompleted() if erasure := state.erasures.get(event.erasure_id):
            erasure.completed_at = erasure.completed_at or fact.at
        case events.NodeJoined():
            state.nodes.add(event.node_id)
        case events.NodeRetired():
            state.nodes.discard(event.node_id)


def _use(memory: Memory, at: datetime) -> None:
    if at - memory.used_at > UNUSED_AFTER:
        memory.lapses += ((memory.used_at, at),)
    memory.used_at = max(memory.used_at, at)


def _memories(state: State, ids: tuple[str, ...]) -> list[Memory]:
    return [state.memories[id] for id in ids if id in state.memories]


def _erase(state: State, event: events.ErasureRequested, fact: Fact) -> None:
    erasure = Erasure(event.erasure_id, event.scope, len(event.item_ids), fact.epoch, fact.at, event.domains)
    _put(state.erasures, erasure, fact)
    holdings: list[MutableMapping[str, Any]] = [state.memories, state.messages, state.documents, state.proposals]
    if event.scope == "identity":
        state.epoch += 1
        state.standing_consent = frozenset()
        state.stragglers = set()
        state.activity = Activity()
        for holding in (*holdings, state.erased):
            holding.clear()
    state.stragglers.difference_update(event.item_ids)
    for id in event.item_ids:
        if id not in state.erased:
            _put(state.erased, Erased(id, event.scope), fact)
        for holding in holdings:
            if id in holding:
                del holding[id]
