"""The audit trail: every event that applied, with its content where the caller may see that."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from daicho.ledger.log.scan import Counted, Progress
from daicho.projections.fold.fact import Fact
from daicho.projections.store.history import Selection
from daicho.projections.store.holders import Holders
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import Event, ItemEvent
from daicho.schemas.payloads import Note
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire.audit import AuditEvent, AuditRequest


class Page(NamedTuple):
    """Some events in the order of their records, each with its offset, and the offset to go on from."""

    events: list[tuple[int, AuditEvent]]
    reached: int


class Pages:
    """Reads a trail a page at a time, from the node and the generation that serve then, so as to hold up no purge."""

    def __init__(self, read_models: ReadModels, holders: Holders, patience: float) -> None:
        self.partition_of = holders.partition_of
        self.of_subject = holders.of_subject("audit-subject", self._page)
        self.of_partition = holders.of_partition("audit-partition", self._page)
        self._read_models = read_models
        self._patience = patience

    def _page(
        self, whose: str | int, request: AuditRequest, start: int, end: int, naming: str | None, readable: str | None
    ) -> Page:
        filters = Selection(request.type or (), actors=request.actor or (), since=request.since, until=request.until)
        with self._read_models.live() as generation:
            generation.wait_for({self.partition_of(whose) if isinstance(whose, str) else whose: end}, self._patience)
            facts = next(generation.history.pages(whose, replace(filters, naming=naming, start=start, end=end)), [])
        events = [
            (fact.position.offset, audit_event(fact, event, None, fact.subject == readable))
            for fact in facts
            for event in fact.events
            if not request.type or type(event).__name__ in request.type
        ]
        return Page(events, facts[-1].position.offset + 1 if facts else end)


@dataclass(frozen=True)
class Trail:
    """The events before `ends`, of one subject or of all. Only the content of `readable` is shown."""

    pages: Pages
    request: AuditRequest
    ends: Mapping[int, int]
    subject: str | None
    readable: str | None
    names: Mapping[str, str]
    progress: Progress

    def events(self) -> Iterator[AuditEvent]:
        """Each partition in its own order, merged by time."""
        if self.subject:
            # An identity's trail includes what operators did to its keys and grants.
            sources = sorted((self.pages.partition_of(subject), subject) for subject in {SYSTEM_SUBJECT, self.subject})
            counted = Counted(self.progress, sum(self.ends[partition] for partition, _ in sources))
            streams: list[Iterable[tuple[int, AuditEvent]]] = [self._events(*each, counted) for each in sources]
            if sources[0][0] == sources[-1][0]:
                streams = [heapq.merge(*streams, key=lambda pair: pair[0])]
        else:
            counted = Counted(self.progress, sum(self.ends.values()))
            streams = [self._events(partition, None, counted) for partition in sorted(self.ends)]
        for _, event in heapq.merge(*streams, key=lambda pair: pair[1].at):
            event.identity = self.names.get(event.subject)
            yield event

    def _events(self, partition: int, subject: str | None, counted: Counted) -> Iterator[tuple[int, AuditEvent]]:
        start, end, naming = 0, self.ends[partition], self.subject if subject != self.subject else None
        while start < end:
            rest = self.request, start, end, naming, self.readable
            page = self.pages.of_subject(subject, *rest) if subject else self.pages.of_partition(partition, *rest)
            yield from page.events
            counted.add(page.reached - start)
            start = page.reached


def audit_event(fact: Fact, event: Event, identity: str | None, shown: bool) -> AuditEvent:
    """A record's payload goes with its events, except those about another item, such as the one it supersedes."""
    item_id = event.item_id if isinstance(event, ItemEvent) else None
    payload, fields = fact.payload, {}
    if fact.key_id is None or (item_id not in (None, fact.item_id) and not isinstance(payload, Note)):
        state = "none"
    elif payload is None:
        state = "erased"
    elif shown:
        state, fields = "shown", {name: getattr(payload, name, None) for name in ("domain", "author", "content")}
    else:
        state = "withheld"
    return AuditEvent.model_validate(
        {
            "position": str(fact.position),
            "at": fact.at,
            "identity": identity,
            "subject": fact.subject,
            "actor": fact.actor,
            "command_id": fact.command_id,
            "type": type(event).__name__,
            "item_id": item_id,
            "details": event.model_dump(mode="json", exclude={"item_id"}),
            "content_state": state,
        }
        | fields
    )
