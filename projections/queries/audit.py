"""The audit trail: every event that applied, with its content where the caller may see that."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from daicho.ledger.log.scan import Counted, Progress
from daicho.projections.fold.fact import Fact
from daicho.projections.store.history import Selection
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import Event, ItemEvent
from daicho.schemas.payloads import Note
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire.audit import AuditEvent, AuditRequest


@dataclass(frozen=True)
class Trail:
    """The events before `ends`, of one subject or of all. Only the content of `readable` is shown."""

    read_models: ReadModels
    request: AuditRequest
    ends: Mapping[int, int]
    subject: str | None
    readable: str | None
    names: Mapping[str, str]
    patience: float
    progress: Progress

    def events(self) -> Iterator[AuditEvent]:
        """Each partition in its own order, merged by time."""
        partition_of, request = self.read_models.log.partition_of, self.request
        selection = Selection(
            request.type or (),
            actors=request.actor or (),
            since=request.since,
            until=request.until,
        )
        if self.subject:
            # An identity's trail includes what operators did to its keys and grants.
            own = {SYSTEM_SUBJECT: replace(selection, naming=self.subject), self.subject: selection}
            sources = sorted((partition_of(subject), subject) for subject in own)
            counted = Counted(self.progress, sum(self.ends[partition] for partition, _ in sources))
            streams: list[Iterable[Fact]] = [
                self._facts(partition, subject, own[subject], counted) for partition, subject in sources
            ]
            if sources[0][0] == sources[-1][0]:
                streams = [heapq.merge(*streams, key=lambda fact: fact.position)]
        else:
            counted = Counted(self.progress, sum(self.ends.values()))
            streams = [self._facts(partition, None, selection, counted) for partition in sorted(self.ends)]
        for fact in heapq.merge(*streams, key=lambda fact: fact.at):
            for event in fact.events:
                if not request.type or type(event).__name__ in request.type:
                    yield audit_event(fact, event, self.names.get(fact.subject), fact.subject == self.readable)

    def _facts(self, partition: int, subject: str | None, selection: Selection, counted: Counted) -> Iterator[Fact]:
        """A page at a time, each from the generation that is live then, so a slow reader holds up no purge."""
        start, end = 0, self.ends[partition]
        while start < end:
            rest = replace(selection, start=start, end=end)
            with self.read_models.live() as generation:
                generation.wait_for(self.ends, self.patience)
                facts = next(generation.history.pages(subject or partition, rest), [])
            yield from facts
            reached = facts[-1].position.offset + 1 if facts else end
            counted.add(reached - start)
            start = reached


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
