"""The memories that a new one supersedes by its own words."""

from collections.abc import Sequence
from datetime import datetime

from daicho.projections.changes.comparer import Comparer, are_kept_apart
from daicho.projections.changes.stated import Replacement, replacements_in
from daicho.projections.fold.state import State
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.payloads import Statement

_CANDIDATES = 5


def is_news(statement: Statement) -> bool:
    """Whether it can end another for good. An import brings what was true together, and a task is yet to be done."""
    return statement.origin in ("written", "extracted") and statement.type != "task" and not statement.expires_at


def replacements_of(statement: Statement) -> list[Replacement]:
    return replacements_in(statement.content) if is_news(statement) else []


def said_to_be_replaced(
    working_set: WorkingSet, statement: Statement, cites: Sequence[str], since: datetime
) -> list[str]:
    if not (replacements := replacements_of(statement)):
        return []
    state, comparer = working_set.state, Comparer(working_set)
    current = comparer.current_memories(since, frozenset([statement.domain]))
    rows = comparer.nearest(comparer.saying(statement.content, None), current, _CANDIDATES)
    return [
        older.id
        for older in (state.memories[comparer.corpus.rows.ids[row]] for row in rows)
        if older.statement.type in ("fact", "instruction")
        and not (older.succession or are_kept_apart(older.statement, statement))
        and _speaker(state, older.cites) == _speaker(state, cites)
        and any(replacement.ends(older.statement.content) for replacement in replacements)
    ]


def _speaker(state: State, cites: Sequence[str]) -> str | None:
    message = state.messages.get(cites[0]) if cites else None
    return message.payload.name if message else None
