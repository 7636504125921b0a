"""Keeps a tally of every identity, so that the overall figures need no pass over all their memories."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from daicho.auth.callers import Caller
from daicho.ledger.keys.store import KeyStore
from daicho.projections.fold.usage import UNUSED_AFTER
from daicho.projections.queries import health
from daicho.projections.queries.audit.recall_history import traffic_within
from daicho.projections.queries.health import DayTotal, Tally
from daicho.projections.store.feed import Feed
from daicho.projections.store.holders import Elsewhere, Holders
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import Event
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire.lifecycle import Health, IdentityFigures, OverallHealth
from daicho.schemas.words import ALL_DOMAINS
from daicho.settings.lifecycle import LifecycleSettings

_REQUEST_BUDGET = 0.5  # seconds of counting that a request may do itself
_CHEAP = 0.02  # a count that took longer is not repeated until...
_REST = 2000  # ...this many times as long has passed
_LONGEST_REST = 3600.0
_WORST = 20


@dataclass(frozen=True, slots=True)
class _Count:
    tally: Tally
    rests_until: float


@dataclass(frozen=True)
class _Survey:
    """Of the identities in some partitions. `each` has the most unused memories first."""

    days: list[DayTotal]
    each: list[IdentityFigures]
    identities: int
    alerting: int
    uncounted: int


class HealthCounts:
    """An identity is counted again only after it has changed."""

    def __init__(
        self, read_models: ReadModels, holders: Holders, feed: Feed, keys: KeyStore, settings: LifecycleSettings
    ) -> None:
        self._keys = keys
        self._read_models = read_models
        self._alert_share = settings.unused_alert_share
        self._news = feed.subscribe(Event)
        self._holders = holders
        self._surveys_of_holders = holders.of_all("health", self._brief_survey)
        self._counts: dict[str, _Count] = {}
        self._changed: set[str] = set()
        self._lock = threading.Lock()

    def follow(self) -> None:
        """Learn which identities have changed."""
        with self._lock:
            facts, is_whole = self._news.take()
            self._changed.update((fact.subject for fact in facts) if is_whole else self._counts)

    def stale(self) -> list[str]:
        """The subjects that are due to be counted."""
        self.follow()
        with self._read_models.live() as generation:
            subjects = generation.subjects()
        now = time.monotonic()
        with self._lock:
            self._counts = {subject: self._counts[subject] for subject in self._counts.keys() & subjects}
            return [
                subject
                for subject in subjects
                if subject != SYSTEM_SUBJECT
                and (
                    not (known := self._counts.get(subject)) or (subject in self._changed and known.rests_until <= now)
                )
            ]

    def count(self, subject: str) -> Tally:
        self.follow()
        with self._lock:
            self._changed.discard(subject)
        started = time.thread_time()
        with self._read_models.live() as generation, generation.working_set(subject, keep=False).held() as working_set:
            tally = Tally.of(working_set)
        cost = time.thread_time() - started
        rest = min(_REST * cost, _LONGEST_REST) if cost > _CHEAP else 0
        with self._lock:
            self._counts[subject] = _Count(tally, time.monotonic() + rest)
        return tally

    def tallies(self) -> dict[str, Tally]:
        """As last counted."""
        with self._lock:
            return {subject: count.tally for subject, count in self._counts.items()}

    def health(self, caller: Caller, days: int) -> Health:
        """The caller's identity, counted now."""
        with self._read_models.reading(caller.subject) as working_set:
            tally = Tally.of(working_set, caller.domains)
        now = self._read_models.clock()
        if caller.domains is not None:
            since = now - max(timedelta(days=days), UNUSED_AFTER)
            tally = replace(tally, traffic=traffic_within(self._read_models, caller, since))
        figures = vars(self.figures(caller.subject, tally)) | {"identity": caller.identity}
        return Health(**figures, series=health.series(health.totals([tally], now, days)))

    def overall(self, caller: Caller, days: int) -> OverallHealth:
        caller.require("operator", ALL_DOMAINS)
        overall = self._together(self._surveys_of_holders(days), days)
        names = {subject: name for name, subject in self._keys.subjects().items()}
        for figures in overall.worst:
            figures.identity = names.get(figures.subject)
        return overall

    def survey(self, caller: Caller, days: int) -> tuple[OverallHealth, list[IdentityFigures]]:
        """The identities that this node holds, together and each."""
        caller.require("operator")
        survey = self._survey(self._holders.partitions, days)
        return self._together([survey], days), survey.each

    def figures(self, subject: str, tally: Tally) -> IdentityFigures:
        figures = health.figures([tally], self._read_models.clock(), self._alert_share)
        return IdentityFigures(**vars(figures), subject=subject)

    def _survey(self, partitions: Sequence[int], days: int) -> _Survey:
        """What can't be counted in a moment is left to the background."""
        deadline, partition_of = time.monotonic() + _REQUEST_BUDGET, self._holders.partition_of
        stale = [subject for subject in self.stale() if partition_of(subject) in partitions]
        for subject in stale:
            if time.monotonic() < deadline:
                with suppress(Elsewhere):
                    self.count(subject)
        tallies = {subject: tally for subject, tally in self.tallies().items() if partition_of(subject) in partitions}
        each = [self.figures(subject, tally) for subject, tally in tallies.items()]
        each = sorted((one for one in each if one.memories or one.recalls), key=_most_unused_first)
        totals = health.totals(list(tallies.values()), self._read_models.clock(), max(days, UNUSED_AFTER.days))
        uncounted = sum(subject not in tallies for subject in stale)
        return _Survey(totals, each, len(each), sum(one.alert for one in each), uncounted)

    def _brief_survey(self, partitions: Sequence[int], days: int) -> _Survey:
        survey = self._survey(partitions, days)
        return replace(survey, each=survey.each[:_WORST])

    def _together(self, surveys: Sequence[_Survey], days: int) -> OverallHealth:
        totals = health.added([survey.days for survey in surveys])
        return OverallHealth(
            **vars(health.figures_of(totals, self._alert_share)),
            identities=sum(survey.identities for survey in surveys),
            alerting=sum(survey.alerting for survey in surveys),
            uncounted=sum(survey.uncounted for survey in surveys),
            worst=sorted((one for survey in surveys for one in survey.each), key=_most_unused_first)[:_WORST],
            series=health.series(totals[-days:]),
        )


def _most_unused_first(figures: IdentityFigures) -> tuple[int, int, str]:
    return -figures.unused, -figures.memories, figures.subject
