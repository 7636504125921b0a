"""Erases what has been kept long enough: held items that nobody consented to, and old raw messages."""

from datetime import datetime, timedelta

from daicho.auth.callers import processor
from daicho.processors.worker import Worker
from daicho.producers.commands import erasure_scope
from daicho.producers.commands.erasures import Erasures
from daicho.projections.fold.fact import micros
from daicho.projections.fold.state import State
from daicho.projections.store.read_models import ReadModels
from daicho.settings.all import Settings

# Only a hint of where to look: the identity's state decides.
_SUBJECTS = """
SELECT subject FROM facts
WHERE payload_type IS NOT NULL AND (
    (payload_type = 'Utterance' AND at_micros <= $1)
    OR (types = 'WriteProposed VerdictReached' AND contains(events, 'needs_consent')
        AND (events ->> '$[1].held_until') <= $2
        AND item_id NOT IN (SELECT events ->> '$[0].item_id' FROM facts WHERE starts_with(types, 'ConsentGiven')))
)
GROUP BY subject
"""


class Retention:
    def __init__(self, read_models: ReadModels, erasures: Erasures, settings: Settings) -> None:
        self.worker = Worker.every(settings.sweep_seconds, "retention", self.sweep)
        self._read_models = read_models
        self._erasures = erasures
        self._settings = settings

    def sweep(self) -> None:
        now = self._read_models.clock()
        days = self._settings.message_days
        cutoff = now - timedelta(days=days) if days else None
        with self._read_models.live() as generation:
            found = generation.facts.query(_SUBJECTS, [micros(cutoff) if cutoff else None, f"{now:%Y-%m-%dT%H:%M:%S}Z"])
        for (subject,) in found:
            with self._read_models.reading(subject) as working_set:
                overdue = _overdue(working_set.state, now, cutoff)
            if overdue:
                self._erasures.take(processor("retention", subject), "retention", overdue)


def _overdue(state: State, now: datetime, cutoff: datetime | None) -> set[str]:
    """The memories drawn from a message outlive it."""
    ids = {each.id for each in state.proposals.values() if each.answer.held_until and each.answer.held_until <= now}
    if cutoff:
        ids |= {message.id for message in state.messages.values() if message.created_at <= cutoff}
        ids |= {each.id for each in state.proposals.values() if each.asked.kind == "message" and each.at <= cutoff}
    return ids | erasure_scope.dependants(state, ids) | state.stragglers
