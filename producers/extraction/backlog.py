"""Takes the next messages to read out of an identity's open jobs."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, islice

from daicho.producers.extraction.recording import drawn_from, has_moved_on
from daicho.projections.fold.state import Message
from daicho.projections.store.jobs import Job
from daicho.projections.store.working.working_set import WorkingSet

Session = tuple[str, str]
"""A domain and a session id."""

_MESSAGES_FOR_A_MODEL = 60
_EARLIER = 4
_MOST_CHARACTERS = 1_000_000


@dataclass(slots=True)
class Batch:
    """`jobs` are to be closed, and include those whose message needs no reading any more."""

    epoch: int
    jobs: list[Job] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    has_memories: bool = False
    session: Session | None = None
    earlier: list[Message] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)


def bounded(jobs: list[Job]) -> list[Job]:
    """The first jobs, as far as their texts take little memory."""
    return jobs[: 1 + bisect(list(accumulate(job.size for job in jobs)), _MOST_CHARACTERS)]


def everything(working_set: WorkingSet, jobs: Sequence[Job]) -> Batch:
    """For the rules, which read each message alone."""
    state = working_set.state
    batch = Batch(state.epoch, list(jobs))
    working_set.messages.prefetch([job.item_id or "" for job in jobs])
    for job in {job.name: job for job in jobs}.values():
        message = state.messages.get(job.item_id or "")
        if message and message.revision == job.name and not message.forgotten:
            drawn = drawn_from(working_set, message) if state.memories else []
            if not (message.extracted_by and any(has_moved_on(state, memory) for memory in drawn)):
                batch.messages.append(message)
                batch.has_memories |= bool(drawn)
    return batch


def one_session(working_set: WorkingSet, jobs: Sequence[Job], failures: Mapping[Session, int]) -> Batch:
    """For a model. The session that has failed least goes first, so one that it chokes on holds up no other."""
    batch = everything(working_set, jobs)
    if not batch.messages:
        return batch
    batch.session = session = min(map(_session, batch.messages), key=lambda each: failures.get(each, 0))
    chosen = [message for message in batch.messages if _session(message) == session][:_MESSAGES_FOR_A_MODEL]
    waiting = {message.revision for message in batch.messages} - {message.revision for message in chosen}
    batch.jobs, batch.messages = [job for job in jobs if job.name not in waiting], chosen

    state = working_set.state
    spoken = working_set.lookup.session(session[1])
    before = (state.messages[id] for id in reversed(spoken[: spoken.index(chosen[0].id)]))
    readable = (each for each in before if _session(each) == session and not each.forgotten and each.extract != "none")
    batch.earlier = list(islice(readable, _EARLIER))[::-1]
    reading = {message.id for message in chosen}
    for memory in state.memories.values():
        statement = memory.statement
        if statement.domain == session[0] and not memory.forgotten:
            batch.keys += [statement.key] if statement.key else []
            to_be_replaced = statement.origin == "extracted" and not reading.isdisjoint(memory.cites[:1])
            if statement.session_id == session[1] and not (memory.succession or to_be_replaced):
                batch.known.append(statement.content)
    return batch


def _session(message: Message) -> Session:
    return message.domain, message.session_id
