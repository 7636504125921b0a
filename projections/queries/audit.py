"""The audit trail: every event that applied, with its content where the caller may see that."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from daicho.ledger.log.scan import Counted, Progress
from daicho.projections.fold.fact import Fact, micros
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import Event, ItemEvent
from daicho.schemas.payloads import Note
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire.audit import AuditEvent, AuditRequest

_WINDOW = 2000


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
        partition_of = self.read_models.log.partition_of
        wanted = {partition_of(self.subject), partition_of(SYSTEM_SUBJECT)} if self.subject else self.ends
        counted = Counted(self.progress, sum(self.ends[partition] for partition in wanted))
        for fact in heapq.merge(*(self._facts(each, counted) for each in sorted(wanted)), key=lambda fact: fact.at):
            for event in fact.events:
                if not self.request.type or type(event).__name__ in self.request.type:
                    yield audit_event(fact, event, self.names.get(fact.subject), fact.subject == self.readable)

    def _facts(self, partition: int, counted: Counted) -> Iterator[Fact]:
        """A window at a time, each from the generation that is live then, so a slow reader holds up no purge."""
        where, parameters = self._condition()
        for start in range(0, self.ends[partition], _WINDOW):
            end = min(start + _WINDOW, self.ends[partition])
            with self.read_models.live() as generation:
                generation.wait_for(self.ends, self.patience)
                facts = list(generation.facts.facts(where, [partition, start, end, *parameters]))
            yield from facts
            counted.add(end - start)

    def _condition(self) -> tuple[str, list[object]]:
        request = self.request
        # An identity's trail includes what operators did to its keys and grants.
        about = f"(subject = ? OR (subject = '{SYSTEM_SUBJECT}' AND contains(events, ?)))"
        filters: dict[str, list[object] | None] = {
            about: [self.subject, self.subject] if self.subject else None,
            "at_micros >= ?": [micros(request.since)] if request.since else None,
            "at_micros < ?": [micros(request.until)] if request.until else None,
            "list_contains(?, actor)": [request.actor] if request.actor else None,
            "list_has_any(?, string_split(types, ' '))": [request.type] if request.type else None,
        }
        given = {sql: values for sql, values in filters.items() if values}
        window = "partition_id = ? AND log_offset >= ? AND log_offset < ? AND outcome = 'applied'"
        return " AND ".join([window, *given]), [value for values in given.values() for value in values]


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
