"""The work that records leave for the background processors. It is committed with them, so none is lost."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from daicho.projections.fold.fact import Fact
from daicho.schemas import events
from daicho.schemas.payloads import DocumentPayload, MessagePayload, Payload, Statement

Task = Literal["embed", "extract", "erase", "purge"]
"""An erasure stays open until every node has purged, and a purge until this shard's files are clear of the text."""

OUTLASTS_ERASURE: tuple[Task, ...] = ("erase", "purge")


class Job(NamedTuple):
    """`name` is the id of a payload's key, or of an erasure. `size` is the length of the text, where that is known."""

    task: Task
    log_offset: int
    subject: str
    item_id: str | None
    name: str
    size: int = 0


def is_comparison(job: Job) -> bool:
    """Comparing a memory waits for the same model as extraction, so it shares that queue, under the memory's id."""
    return job.task == "extract" and job.name == job.item_id


def is_searchable(payload: Payload | None) -> bool:
    """System prompts are kept but never recalled: they repeat in every session, and say nothing of the user."""
    if isinstance(payload, MessagePayload):
        return payload.role not in ("system", "developer")
    return payload.searchable if isinstance(payload, DocumentPayload) else isinstance(payload, Statement)


def is_stored(fact: Fact) -> bool:
    """Whether the fact's payload became a version of an item."""
    storing = (events.MemoryStored, events.MemoryUpdated, events.MessageStored, events.DocumentWritten)
    return any(isinstance(event, storing) for event in fact.events)


def jobs_opened(fact: Fact) -> Iterator[Job]:
    place, size = (fact.position.offset, fact.subject), len(fact.payload.content) if fact.payload else 0
    if fact.key_id and is_searchable(fact.payload) and is_stored(fact):
        yield Job("embed", *place, fact.item_id, fact.key_id, size)
    for event in fact.events:
        if isinstance(event, events.MessageStored) and event.extract != "none" and fact.key_id and fact.payload:
            yield Job("extract", *place, fact.item_id, fact.key_id, size)
        elif isinstance(event, events.ExtractionRequested):
            for id, revision in zip(event.message_ids, event.revisions, strict=True):
                yield Job("extract", *place, id, revision)
        elif isinstance(event, events.ComparisonRequested):
            yield Job("extract", *place, event.item_id, event.item_id)
        elif isinstance(event, events.ErasureRequested):
            yield from (Job(task, *place, None, event.erasure_id) for task in OUTLASTS_ERASURE)


def jobs_closed(fact: Fact) -> Iterator[tuple[Task, str]]:
    for event in fact.events:
        if isinstance(event, events.ExtractionCompleted):
            yield from (("extract", revision) for revision in event.revisions)
        elif isinstance(event, events.ComparisonCompleted):
            yield "extract", event.item_id
        elif isinstance(event, events.ErasureCompleted):
            yield "erase", event.erasure_id
