"""The work that facts leave for the background processors. It is committed with them, so none is lost."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from daicho.projections.fold.fact import Fact
from daicho.schemas import events
from daicho.schemas.payloads import DocumentPayload, MessagePayload, Payload, Statement

Task = Literal["embed", "extract", "erase"]


class Job(NamedTuple):
    """`name` is the id of a payload's key, or of an erasure. `seq` is the row of the fact that called for it."""

    task: Task
    seq: int
    subject: str
    item_id: str | None
    name: str


def is_searchable(payload: Payload | None) -> bool:
    """System prompts are kept but never recalled: they repeat in every session, and say nothing of the user."""
    if isinstance(payload, MessagePayload):
        return payload.role not in ("system", "developer")
    return payload.searchable if isinstance(payload, DocumentPayload) else isinstance(payload, Statement)


def is_stored(fact: Fact) -> bool:
    """Whether the fact's payload became a version of an item."""
    storing = (events.MemoryStored, events.MemoryUpdated, events.MessageStored, events.DocumentWritten)
    return any(isinstance(event, storing) for event in fact.events)


def jobs_opened(fact: Fact, seq: int) -> Iterator[Job]:
    if fact.key_id and is_searchable(fact.payload) and is_stored(fact):
        yield Job("embed", seq, fact.subject, fact.item_id, fact.key_id)
    for event in fact.events:
        if isinstance(event, events.MessageStored) and event.extract != "none" and fact.key_id and fact.payload:
            yield Job("extract", seq, fact.subject, fact.item_id, fact.key_id)
        elif isinstance(event, events.ExtractionRequested):
            for id, revision in zip(event.message_ids, event.revisions, strict=True):
                yield Job("extract", seq, fact.subject, id, revision)
        elif isinstance(event, events.ErasureRequested):
            yield Job("erase", seq, fact.subject, None, event.erasure_id)


def jobs_closed(fact: Fact) -> Iterator[tuple[Task, str]]:
    for event in fact.events:
        if isinstance(event, events.ExtractionCompleted):
            yield from (("extract", revision) for revision in event.revisions)
        elif isinstance(event, events.ErasureCompleted):
            yield "erase", event.erasure_id
