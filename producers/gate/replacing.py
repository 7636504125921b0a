"""Supersessions that are made or undone after the fact. Each is pure, and gives the events to record."""

from collections.abc import Sequence
from datetime import datetime

from daicho.errors import Conflict, Invalid
from daicho.producers.consolidation.undoing import dissolving
from daicho.producers.gate import succession
from daicho.producers.gate.repeats import unkeyed_copies
from daicho.projections.fold.state import Memory
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import ChangeDismissed, Event, MemorySuperseded, SupersessionUndone


def replacing(working_set: WorkingSet, newer: Memory, ids: Sequence[str], now: datetime) -> list[Event]:
    """Ends these memories where `newer` starts. One that it has already replaced is left as it is."""
    if newer.id in ids:
        raise Invalid("supersedes: a memory can't replace itself")
    done = {memory.id for memory in working_set.lookup.replaced_by(newer.id)}
    targets = [succession.target(working_set, id, newer.statement) for id in dict.fromkeys(ids) if id not in done]
    if targets and (newer.succession or newer.forgotten or newer.state(now) == "expired"):
        state = "superseded" if newer.succession else newer.state(now)
        raise Conflict(f"supersedes: this memory is itself {state}, so it can't replace another")
    ended = {each.id: None for target in targets for each in (target, *unkeyed_copies(working_set, target))}
    ends = [
        MemorySuperseded(item_id=id, by=newer.id, until=newer.since, explicit=True) for id in ended if id != newer.id
    ]
    return [*ends, *dissolving(working_set.state, [target.id for target in targets])]


def reinstating(working_set: WorkingSet, memory: Memory, now: datetime) -> list[Event]:
    """Undoes a supersession. A key has one value, so there the memory takes the place of whichever has it now.

    Where no key is shared both stay, and the later is no longer taken for a change of this one.
    """
    assert memory.succession is not None
    events: list[Event] = [SupersessionUndone(item_id=memory.id)]
    rivals = [rival for rival in succession.on_key(working_set, memory.statement) if rival.id != memory.id]
    if memory.succession.by not in {rival.id for rival in rivals}:
        events.append(ChangeDismissed(item_id=memory.id, by=memory.succession.by))
    if memory.state(now) == "expired":
        return events
    to_come = [rival for rival in rivals if rival.since > now >= memory.succession.until]
    for rival in rivals:
        if rival not in to_come and (rival.succession is None or rival.succession.until > now):
            until = max(rival.since, memory.since)
            events.append(MemorySuperseded(item_id=rival.id, by=memory.id, until=until, explicit=True))
    if first := min(to_come, key=lambda rival: rival.since, default=None):
        events.append(MemorySuperseded(item_id=memory.id, by=first.id, until=first.since))
    return events
