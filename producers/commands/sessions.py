"""Forgetting a whole conversation, and bringing it back."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

from daicho.auth.callers import Caller
from daicho.errors import NotFound
from daicho.producers.consolidation.undoing import dissolving
from daicho.producers.writer.command import Command, Decision, Mode
from daicho.producers.writer.writer import Writer
from daicho.projections.fold.state import Memory, Message
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import Event, MemoryForgotten, MemoryRestored
from daicho.schemas.wire.sessions import SessionChanged, SessionRequest

_MESSAGES_A_RECORD = 200

_Change = Callable[[WorkingSet, Sequence[Memory | Message]], list[Event]]


class Sessions:
    def __init__(self, writer: Writer, read_models: ReadModels) -> None:
        self._writer = writer
        self._read_models = read_models

    def forget(self, caller: Caller, request: SessionRequest) -> SessionChanged:
        """Hide its messages, and the memories that were extracted from them."""
        return self._change(caller, request, _forgetting, "forced")

    def restore(self, caller: Caller, request: SessionRequest) -> SessionChanged:
        """Bring back what `forget` hid. What was forgotten by itself stays hidden."""
        return self._change(caller, request, _restoring, "checked")

    def _change(self, caller: Caller, request: SessionRequest, change: _Change, mode: Mode) -> SessionChanged:
        caller.require("agent", request.domain)
        with self._read_models.reading(caller.subject) as working_set:
            messages = working_set.state.messages
            ids = [id for id in working_set.lookup.session(request.session_id) if messages[id].domain == request.domain]
        if not ids:
            raise NotFound("there is no such session in this domain")
        changed: set[str] = set()

        def decide(ids: Sequence[str], working_set: WorkingSet, now: datetime) -> Decision | None:
            items = _with_memories(working_set, ids)
            events = change(working_set, list(items.values()))
            changed.update(id for event in events for id in event.mentions() if id in items)
            return Decision(events) if events else None

        name = partial(self._writer.command_id, caller, change.__name__, request.domain, request.session_id)
        commands = [
            Command(name(at), partial(decide, ids[at : at + _MESSAGES_A_RECORD]), mode)
            for at in range(0, len(ids), _MESSAGES_A_RECORD)
        ]
        position = max(receipt.position for receipt in self._writer.run_all(caller, commands))
        memories = len(changed.difference(ids))
        return SessionChanged(position=str(position), messages=len(changed) - memories, memories=memories)


def _with_memories(working_set: WorkingSet, ids: Sequence[str]) -> dict[str, Memory | Message]:
    """A memory that someone wrote, corrected or pinned no longer depends on the conversation."""
    items: dict[str, Memory | Message] = {}
    for message in filter(None, map(working_set.state.messages.get, ids)):
        items[message.id] = message
        for memory in working_set.lookup.citing(message.id):
            if memory.statement.origin == "extracted" and (
                memory.forgotten or not (memory.pinned or memory.version > 1)
            ):
                items[memory.id] = memory
    return items


def _forgetting(working_set: WorkingSet, items: Sequence[Memory | Message]) -> list[Event]:
    unmerged = dissolving(working_set.state, [item.id for item in items])
    restored = {event.item_id for event in unmerged if isinstance(event, MemoryRestored)}
    shown = [item.id for item in items if not item.forgotten or item.id in restored]
    return [*unmerged, *(MemoryForgotten(item_id=id, with_session=True) for id in shown)]


def _restoring(working_set: WorkingSet, items: Sequence[Memory | Message]) -> list[Event]:
    return [MemoryRestored(item_id=item.id) for item in items if item.forgotten and item.forgotten.with_session]
