"""The recorded recalls: one by its id, and those that used a memory."""

from daicho.auth.callers import Caller
from daicho.projections.queries import views
from daicho.projections.store.generation import Generation
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import FeedbackGiven, RecallServed
from daicho.schemas.wire.lifecycle import RecallUse, RecallUses

_MENTIONING = "subject = $1 AND epoch = $2 AND outcome = 'applied' AND contains(mentions, $3) AND contains(types, $4)"
_RECENT_ROWS = 5000


def find_recall(generation: Generation, subject: str, id: str) -> RecallServed | None:
    """Feedback mostly follows its recall closely, so the newest rows are searched first."""
    parameters = [subject, generation.head(subject).epoch, id, "RecallServed", generation.facts.last_seq - _RECENT_ROWS]
    for rows in ("seq > $5", "seq <= $5"):
        for fact in list(generation.facts.facts(f"{_MENTIONING} AND {rows}", parameters)):
            for event in fact.events:
                if isinstance(event, RecallServed) and event.recall_id == id:
                    return event
    return None


def recalls_using(read_models: ReadModels, caller: Caller, id: str, limit: int) -> RecallUses:
    """The newest recalls that returned a memory."""
    with read_models.current(caller.subject) as generation:
        with generation.working_set(caller.subject).held() as working_set:
            state = working_set.state
            total, about = (
                views.find(caller, state, state.memories, id, "memory").recalls,
                [caller.subject, state.epoch, id],
            )
        newest = f"SELECT seq FROM facts WHERE {_MENTIONING} ORDER BY seq DESC LIMIT $5"
        served = generation.facts.numbered(
            [n for (n,) in generation.facts.query(newest, [*about, "RecallServed", limit])]
        )
        outcomes = {
            event.recall_id: event.outcome
            for fact in generation.facts.facts(_MENTIONING, [*about, "FeedbackGiven"])
            for event in fact.events
            if isinstance(event, FeedbackGiven) and id in event.item_ids
        }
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
        for fact in reversed(served)
        for event in reversed(fact.events)
        if isinstance(event, RecallServed) and id in event.item_ids
    ]
    return RecallUses(recalls=uses[:limit], total=total)
