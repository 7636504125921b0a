"""Erases what has been kept long enough: held items that nobody consented to, and old raw messages."""

from collections import defaultdict
from datetime import datetime, timedelta

from daicho.auth.callers import processor
from daicho.processors.worker import Worker
from daicho.producers.commands import erasure_scope
from daicho.producers.commands.erasures import Erasures
from daicho.projections.store.holders import Holders
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working.working_set import WorkingSet
from daicho.settings.all import Settings

_BATCH = 2000

# What is overdue, by each item's last version. The identity's state has the last word.
_OVERDUE = """
WITH overdue AS (
    SELECT subject, kind, id, id_hash, log_offset FROM versions
    WHERE kind IN (SELECT unnest($3)) AND CASE kind
        WHEN 'message' THEN (standing ->> 'created_at')::TIMESTAMPTZ <= $1::VARCHAR::TIMESTAMPTZ
        ELSE (standing ->> '$.answer.held_until')::TIMESTAMPTZ <= $2::VARCHAR::TIMESTAMPTZ
            OR (standing ->> '$.asked.kind') = 'message'
                AND (standing ->> 'at')::TIMESTAMPTZ <= $1::VARCHAR::TIMESTAMPTZ END
        AND (subject, epoch) IN (FROM epochs)
), newest AS (
    SELECT kind, id_hash, max(log_offset) AS log_offset FROM versions
    WHERE id_hash IN (SELECT id_hash FROM overdue) GROUP BY ALL
)
SELECT subject, id FROM overdue SEMI JOIN newest USING (kind, id_hash, log_offset) ORDER BY log_offset LIMIT $4
"""


class Retention:
    """It erases a batch at a time, so that a first sweep of years of messages holds up no request."""

    def __init__(self, read_models: ReadModels, holders: Holders, erasures: Erasures, settings: Settings) -> None:
        self.worker = Worker.every(settings.sweep_seconds, "retention", self.sweep)
        self._read_models = read_models
        self._holders = holders
        self._erasures = erasures
        self._settings = settings

    def sweep(self) -> None:
        while self._erase_a_batch() and not self.worker.stopping.is_set():
            pass

    def _erase_a_batch(self) -> bool:
        """From each shard. Says whether there was any."""
        now, days = self._read_models.clock(), self._settings.message_days
        cutoff = now - timedelta(days=days) if days else None
        kinds = ["proposal", "message"] if cutoff else ["proposal"]
        values = [cutoff and cutoff.isoformat(), now.isoformat(), kinds, _BATCH]
        hinted: defaultdict[str, list[str]] = defaultdict(list)
        with self._read_models.live() as generation:
            for subject, id in generation.query(_OVERDUE, values):
                hinted[subject].append(id)
        erased = False
        for subject, ids in hinted.items():
            if not self._holders.looks_after(subject):
                continue
            with self._read_models.reading(subject) as working_set:
                overdue = _overdue(working_set, ids, now, cutoff)
            if overdue and not self.worker.stopping.is_set():
                self._erasures.take(processor("retention", subject), "retention", overdue)
                erased = True
        return erased


def _overdue(working_set: WorkingSet, hinted: list[str], now: datetime, cutoff: datetime | None) -> set[str]:
    """The memories drawn from a message outlive it."""
    state = working_set.state
    # An id can be both a message's and its held revision's, and the hint may have been for the revision.
    messages = (id for id in hinted if id in state.messages)
    ids = {id for id in messages if cutoff and (id not in state.proposals or state.messages[id].created_at <= cutoff)}
    for each in working_set.proposals.select(hinted):
        is_old = cutoff and each.asked.kind == "message" and each.at <= cutoff
        if is_old or (each.answer.held_until and each.answer.held_until <= now):
            ids.add(each.id)
    return ids | erasure_scope.dependants(working_set, ids) | state.stragglers
