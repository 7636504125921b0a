"""Whether a statement adds nothing to a memory that is already there. In doubt it is new, since a repeat is dropped."""

from datetime import datetime

from daicho.producers.gate.succession import takes_turns
from daicho.projections.state import Memory
from daicho.projections.working_set import WorkingSet
from daicho.schemas.payloads import Statement
from daicho.text.similarity import is_duplicate, signature


def repeated_memory(working_set: WorkingSet, statement: Statement, now: datetime) -> Memory | None:
    candidates = working_set.lookup.worded_like(statement.domain, signature(statement.content))
    return next((m for m in candidates if _same_time(m, statement, now) and says_no_more(statement, m.statement)), None)


def says_no_more(new: Statement, old: Statement) -> bool:
    """The same text and type, with no key, attribute or longer life that the old one lacks."""
    return (
        new.type == old.type
        and new.key in (None, old.key)
        and all(name in old.attributes and old.attributes[name] == value for name, value in new.attributes.items())
        and (old.expires_at is None or (new.expires_at is not None and new.expires_at <= old.expires_at))
        and is_duplicate(new.content, old.content)
    )


def _same_time(memory: Memory, statement: Statement, now: datetime) -> bool:
    """An event is one of its date. So is a keyed fact: "80" in January and in June may have had "30" between."""
    state = memory.state(now)
    if statement.occurred_at == memory.since:
        return state != "forgotten" or statement.origin != "written"
    dated = statement.occurred_at is not None and (statement.type == "event" or takes_turns(statement))
    return state == "current" and not dated
