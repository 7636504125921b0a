"""Which memory supersedes which. On a key, they follow one another by when each was true, not by when it arrived."""

from collections.abc import Sequence
from datetime import datetime

from daicho.errors import Conflict, NotFound
from daicho.projections.fold.state import Memory, Succession
from daicho.projections.store.working_set import WorkingSet
from daicho.schemas.events import Event, MemorySuperseded, SupersessionUndone
from daicho.schemas.payloads import Statement

_Changes = dict[str, Succession | None]


def takes_turns(statement: Statement) -> bool:
    """Events and tasks accumulate on a key; only facts and instructions replace one another."""
    return statement.key is not None and statement.type in ("fact", "instruction")


def arrival(
    working_set: WorkingSet, id: str, statement: Statement, since: datetime, supersedes: Sequence[str]
) -> list[Event]:
    """The supersessions that a new memory brings about, including its own if it is old news."""
    changes: _Changes = {}
    for target in supersedes:
        memory = working_set.state.memories.get(target)
        if memory is None or memory.statement.domain != statement.domain:
            raise NotFound("supersedes: there is no such memory in this domain")
        if memory.succession:
            raise Conflict(f"supersedes: that memory was already superseded by {memory.succession.by}")
        changes[target] = Succession(id, since, explicit=True)
    rivals = [memory for memory in _on_key(working_set, statement) if memory.id not in supersedes]
    _insert(changes, rivals, id, since)
    return _events(working_set, changes)


def correction(working_set: WorkingSet, memory: Memory, statement: Statement) -> list[Event]:
    """The supersessions that change when a memory's key, type or time is corrected."""
    since = statement.occurred_at or memory.created_at
    before = memory.statement
    if (before.key, takes_turns(before), memory.since) == (statement.key, takes_turns(statement), since):
        return []
    replaced_by_hand = memory.succession is not None and memory.succession.explicit
    changes: _Changes = {memory.id: None}
    for older in _on_key(working_set, before):
        if older.succession and older.succession.by == memory.id and not older.succession.explicit:
            changes[older.id] = memory.succession
    _insert(changes, [rival for rival in _on_key(working_set, statement) if rival is not memory], memory.id, since)
    if replaced_by_hand:
        del changes[memory.id]
    return _events(working_set, changes)


def _on_key(working_set: WorkingSet, statement: Statement) -> list[Memory]:
    if statement.key is None or not takes_turns(statement):
        return []
    on_key = working_set.lookup.on_key(statement.domain, statement.key)
    return [memory for memory in on_key if takes_turns(memory.statement)]


def _insert(changes: _Changes, rivals: Sequence[Memory], id: str, since: datetime) -> None:
    """End whatever was true at `since`. The newcomer ends where that did, or where the next one starts.

    Forgotten rivals count, and an erased one lives on in its predecessor's end, so neither lets old news come back.
    """
    ends = [Succession(rival.id, rival.since) for rival in rivals if rival.since > since]
    for rival in rivals:
        end = changes.get(rival.id, rival.succession)
        if rival.since <= since and (end is None or since < end.until):
            changes[rival.id] = Succession(id, since)
            if end and end.by != id:
                ends.append(end)
    if ends:
        changes[id] = min(ends, key=lambda end: end.until)


def _events(working_set: WorkingSet, changes: _Changes) -> list[Event]:
    memories = working_set.state.memories
    return [
        MemorySuperseded(item_id=id, **end._asdict()) if end else SupersessionUndone(item_id=id)
        for id, end in changes.items()
        if end != (memories[id].succession if id in memories else None)
    ]
