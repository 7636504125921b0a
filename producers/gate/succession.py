"""Which memory supersedes which. On a key, they follow one another by when each was true, not by when it arrived."""

from collections.abc import Sequence
from datetime import datetime

from daicho.errors import Conflict, NotFound
from daicho.projections.fold.state import Memory, Succession
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import Event, MemorySuperseded, SupersessionUndone
from daicho.schemas.payloads import Statement

_Changes = dict[str, Succession | None]


def takes_turns(statement: Statement) -> bool:
    """Events and tasks accumulate on a key; only facts and instructions replace one another."""
    return statement.key is not None and statement.type in ("fact", "instruction")


def arrival(
    working_set: WorkingSet, id: str, statement: Statement, since: datetime, supersedes: Sequence[str], now: datetime
) -> list[Event]:
    """The supersessions that a new memory brings about, including its own if it is old news."""
    changes: _Changes = {target(working_set, each, statement).id: Succession(id, since, True) for each in supersedes}
    if not _came_expired(statement, statement.written_at or now):
        _insert(changes, [each for each in on_key(working_set, statement) if each.id not in supersedes], id, since)
    return _events(working_set, changes)


def target(working_set: WorkingSet, id: str, newer: Statement) -> Memory:
    """The memory that a writer has named as replaced."""
    memory = working_set.state.memories.get(id)
    if memory is None or memory.statement.domain != newer.domain:
        raise NotFound("supersedes: there is no such memory in this domain")
    if memory.succession:
        raise Conflict(f"supersedes: that memory was already superseded by {memory.succession.by}")
    return memory


def correction(working_set: WorkingSet, memory: Memory, statement: Statement) -> list[Event]:
    """The supersessions that change when a memory's key, type or time is corrected."""
    since = statement.occurred_at or memory.created_at
    before = memory.statement
    took_turns, will_take = (takes_turns(e) and not _came_expired(e, memory.created_at) for e in (before, statement))
    if (before.key, took_turns, memory.since) == (statement.key, will_take, since):
        return []
    replaced_by_hand = memory.succession is not None and memory.succession.explicit
    changes: _Changes = {memory.id: None}
    for older in on_key(working_set, before):
        if older.succession and older.succession.by == memory.id and not older.succession.explicit:
            changes[older.id] = memory.succession
    if will_take:
        _insert(changes, [rival for rival in on_key(working_set, statement) if rival.id != memory.id], memory.id, since)
    if replaced_by_hand:
        del changes[memory.id]
    return _events(working_set, changes)


def on_key(working_set: WorkingSet, statement: Statement) -> list[Memory]:
    if statement.key is None or not takes_turns(statement):
        return []
    found = working_set.lookup.on_key(statement.domain, statement.key)
    return [
        each for each in found if takes_turns(each.statement) and not _came_expired(each.statement, each.created_at)
    ]


def _came_expired(statement: Statement, created_at: datetime) -> bool:
    """Such a memory is history from the start. If it took a turn, it would leave its key with no value."""
    return statement.expires_at is not None and statement.expires_at <= created_at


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
    withdrawn = {rival.id for rival in rivals if _was_withdrawn(rival)}
    if ends := [end for end in ends if end.by not in withdrawn]:
        changes[id] = min(ends, key=lambda end: end.until)


def _was_withdrawn(memory: Memory) -> bool:
    """Whether it was ended at its very start, as when the memory before it is restored."""
    return memory.succession is not None and memory.succession.explicit and memory.succession.until <= memory.since


def _events(working_set: WorkingSet, changes: _Changes) -> list[Event]:
    memories = working_set.state.memories
    return [
        MemorySuperseded(item_id=id, **end._asdict()) if end else SupersessionUndone(item_id=id)
        for id, end in changes.items()
        if end != (memories[id].succession if id in memories else None)
    ]
