"""Whether a statement adds nothing to a memory that is already there. In doubt it is new, since a repeat is dropped."""

from datetime import datetime

from daicho.producers.gate.contacts import same_contacts
from daicho.producers.gate.succession import takes_turns
from daicho.projections.fold.state import Memory
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.payloads import Statement
from daicho.text.similarity import is_duplicate, signature


def repeated_memory(working_set: WorkingSet, statement: Statement, now: datetime) -> Memory | None:
    candidates = working_set.lookup.worded_like(statement.domain, signature(statement.content))
    repeated = (m for m in candidates if _same_time(m, statement, now) and says_no_more(statement, m.statement))
    return next(repeated, None) or next((m for m in candidates if _is_old_news(statement, m)), None)


def unkeyed_copies(working_set: WorkingSet, memory: Memory) -> list[Memory]:
    """The memories that only repeat this one without its key, so that no newer fact on the key would end them."""
    statement = memory.statement
    if not takes_turns(statement):
        return []
    return [
        copy
        for copy in working_set.lookup.worded_like(statement.domain, signature(statement.content))
        if copy.statement.key is None and not copy.succession and says_no_more(copy.statement, statement)
    ]


def says_no_more(new: Statement, old: Statement) -> bool:
    """The same text and type, with no key, attribute or longer life that the old one lacks."""
    return (
        new.type == old.type
        and new.key in (None, old.key)
        and all(name in old.attributes and old.attributes[name] == value for name, value in new.attributes.items())
        and (old.expires_at is None or (new.expires_at is not None and new.expires_at <= old.expires_at))
        and is_duplicate(new.content, old.content)
        and same_contacts(new, old)
    )


def _same_time(memory: Memory, statement: Statement, now: datetime) -> bool:
    """An event is one of its date. So is a keyed fact: "80" in January and in June may have had "30" between."""
    state = memory.state(now)
    if statement.occurred_at == memory.since:
        return state != "forgotten" or statement.origin != "written"
    dated = statement.occurred_at is not None and (statement.type == "event" or takes_turns(statement))
    return state == "current" and not dated


def _is_old_news(statement: Statement, memory: Memory) -> bool:
    """Whether it was drawn from a message that only says what this memory said, before that was withdrawn."""
    said_at = statement.occurred_at or statement.written_at
    if statement.origin != "extracted" or statement.type == "event" or said_at is None:
        return False
    if not same_contacts(statement, memory.statement):
        return False
    if not is_duplicate(statement.content, memory.statement.content):
        corrected = any(is_duplicate(statement.content, wording) for wording in memory.earlier_wordings)
        return corrected and said_at < memory.updated_at
    if memory.forgotten and memory.forgotten.cause == "asked" and memory.forgotten_at:
        return said_at < memory.forgotten_at
    takes_its_turn = takes_turns(statement) and statement.key == memory.statement.key
    return not takes_its_turn and memory.succession is not None and said_at < memory.succession.until
