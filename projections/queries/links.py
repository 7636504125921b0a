"""How the items that a memory's history names now stand, so that a reader is not sent to one that is gone."""

from collections.abc import Iterable
from datetime import datetime

from daicho.projections.fold.fact import Fact
from daicho.projections.fold.state import State
from daicho.schemas.events import ItemEvent
from daicho.schemas.wire.memories import LinkState, Memory


def named_by(memory: Memory, facts: Iterable[Fact]) -> set[str]:
    """Its sources, and the other party to each event that it shares with one."""
    events = (event for fact in facts for event in fact.events if isinstance(event, ItemEvent))
    shared = (id for event in events if memory.id in event.mentions() for id in event.mentions())
    successor = [memory.superseded_by] if memory.superseded_by else []
    return {*memory.source.message_ids, *memory.source.derived_from, *successor, *shared} - {memory.id}


def standing(state: State, id: str, now: datetime) -> LinkState:
    if memory := state.memories.get(id):
        return memory.state(now)
    if message := state.messages.get(id):
        return "forgotten" if message.forgotten else "current"
    return "erased" if id in state.erased else "unknown"
