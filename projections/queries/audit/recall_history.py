"""The recorded recalls: one by its id, those that used a memory, and those within some domains."""

from datetime import date, datetime
from functools import cache
from itertools import islice

from daicho.auth.callers import Caller
from daicho.projections.fold.usage import Activity, Traffic
from daicho.projections.queries import views
from daicho.projections.store.generation import Generation
from daicho.projections.store.history import Selection
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import FeedbackGiven, FeedbackWithdrawn, RecallServed
from daicho.schemas.wire.lifecycle import RecallUse, RecallUses


def find_recall(generation: Generation, subject: str, id: str) -> RecallServed | None:
    selection = Selection(["RecallServed"], mentioning=id, epoch=generation.summary(subject).epoch)
    events = (event for fact in generation.history.of(subject, selection) for event in fact.events)
    return next((event for event in events if isinstance(event, RecallServed) and event.recall_id == id), None)


def reports_on(generation: Generation, subject: str, id: str, *, start: int = 0) -> dict[str, FeedbackGiven]:
    """The feedback on a memory that has not been withdrawn, by its position, from the offset `start` on."""
    types, epoch = ["FeedbackGiven", "FeedbackWithdrawn"], generation.summary(subject).epoch
    reports = {}
    for fact in generation.history.of(subject, Selection(types, mentioning=id, epoch=epoch, start=start)):
        for event in fact.events:
            if isinstance(event, FeedbackGiven) and id in event.item_ids:
                reports[str(fact.position)] = event
            elif isinstance(event, FeedbackWithdrawn) and event.item_id == id:
                reports.pop(event.report, None)
    return reports


def recalls_using(read_models: ReadModels, caller: Caller, id: str, limit: int) -> RecallUses:
    """The newest recalls that returned a memory."""
    with read_models.current(caller.subject) as generation:
        with generation.working_set(caller.subject).held() as working_set:
            state = working_set.state
            total = views.find(caller, state, state.memories, id, "memory").recalls
            selection = Selection(["RecallServed"], mentioning=id, epoch=state.epoch, newest_first=True)
        served = list(islice(generation.history.of(caller.subject, selection), limit))
        outcomes = {report.recall_id: report.outcome for report in reports_on(generation, caller.subject, id).values()}
    uses = [
        RecallUse(
            recall_id=event.recall_id,
            at=fact.at,
            actor=fact.actor,
            rank=event.item_ids.index(id) + 1,
            hits=len(event.item_ids),
            tokens=event.tokens,
            outcome=outcomes.get(event.recall_id),
        )
        for fact in served
        for event in reversed(fact.events)
        if isinstance(event, RecallServed) and id in event.item_ids
    ]
    return RecallUses(recalls=uses[:limit], total=total)


def traffic_within(read_models: ReadModels, caller: Caller, since: datetime) -> dict[date, Traffic]:
    """By day, the recalls that returned something of the caller's domains, and nothing that it may not see.

    A recall's record names no domain, since it is not sealed, so this goes by where its hits are.
    """
    activity = Activity()
    with read_models.current(caller.subject) as generation:

        @cache
        def is_seen(id: str) -> bool | None:
            """None for a hit that has been erased."""
            with generation.working_set(caller.subject).held() as working_set:
                return caller.sees(item.domain) if (item := working_set.state.item(id)) else None

        selection = Selection(["RecallServed"], epoch=generation.summary(caller.subject).epoch, since=since)
        for fact in generation.history.of(caller.subject, selection):
            for event in fact.events:
                if isinstance(event, RecallServed) and set(map(is_seen, event.item_ids)) - {None} == {True}:
                    activity.count(fact.at, event.tokens)
    return activity.traffic
