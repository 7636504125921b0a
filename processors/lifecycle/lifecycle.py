"""Keeps memory healthy unasked. It visits only the identities that are due, so idle ones cost nothing."""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from functools import partial

from daicho.auth.callers import processor
from daicho.errors import DaichoError
from daicho.ledger.keys.store import KeyStore
from daicho.models.llm.client import Llm
from daicho.processors.lifecycle.health_counts import HealthCounts
from daicho.processors.worker import Worker
from daicho.producers.commands.ageing import Ageing
from daicho.producers.commands.recall_log import FLUSH_SECONDS, RecallLog
from daicho.producers.consolidation.consolidator import Consolidator
from daicho.producers.gate.gate import Gate
from daicho.producers.writer.writer import Writer
from daicho.projections.fold.usage import day_of
from daicho.projections.store.feed import Feed
from daicho.projections.store.holders import Holders
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import ErasureRequested, FeedbackGiven, RecallServed
from daicho.schemas.wire.lifecycle import ConsolidateRequest
from daicho.settings.all import Settings

logger = logging.getLogger(__name__)

_REST_PER_SECOND_OF_WORK = 4
_SECONDS_AT_CLOSE = 2.0
_FOLLOW_SECONDS = 1.0


class Lifecycle:
    """An identity is reviewed on each day that it recalls anything, after bad feedback, and when a memory expires.

    Every node that holds it learns what is due, and only the one that looks after it acts.
    """

    def __init__(
        self,
        writer: Writer,
        read_models: ReadModels,
        recall_log: RecallLog,
        holders: Holders,
        feed: Feed,
        keys: KeyStore,
        gate: Gate,
        llm: Llm | None,
        settings: Settings,
    ) -> None:
        self.recall_log = recall_log
        self.health_counts = HealthCounts(read_models, holders, feed, keys, settings)
        self.consolidator = Consolidator(writer, read_models, gate, llm, settings)
        self._sweeper = Worker("lifecycle", self._step)
        self.workers = [
            Worker.every(FLUSH_SECONDS, "recalls", self.recall_log.flush),
            Worker.every(_FOLLOW_SECONDS, "use", self._follow),
            self._sweeper,
        ]
        self._news = feed.subscribe(RecallServed, FeedbackGiven, ErasureRequested)
        self._ageing = Ageing(writer, read_models, settings)
        self._read_models = read_models
        self._holders = holders
        self._settings = settings
        self._started = False
        self._reviewed_on: dict[str, date] = {}
        self._recalls_since_review: Counter[str] = Counter()
        self._criticised: defaultdict[str, set[str]] = defaultdict(set)
        self._lock = threading.Lock()

    def sweep(self) -> None:
        """Do all that is due, without a pause."""
        self.recall_log.flush()
        for job in self._jobs():
            job()

    def close(self) -> None:
        """A node that a command line hosts is gone before its first sweep, so it does the quick part here."""
        self.recall_log.close()
        self._follow()
        deadline = time.monotonic() + _SECONDS_AT_CLOSE
        with suppress(DaichoError):
            for subject in list(self._criticised):
                if time.monotonic() < deadline:
                    self._review_criticised(subject)
            for subject, recalls in list(self._recalls_since_review.items()):
                if time.monotonic() < deadline and self._saw_day_begin(subject, recalls):
                    self._review(subject, summaries=False)

    def _follow(self) -> None:
        """Learn what is due from the facts that have been folded, whichever node wrote them."""
        self.health_counts.follow()
        with self._lock:
            facts, is_whole = self._news.take()
            if not is_whole:
                self.consolidator.drop_drafts()
            for fact in facts:
                for event in fact.events:
                    if isinstance(event, RecallServed) and self._reviewed_on.get(fact.subject) != day_of(fact.at):
                        self._recalls_since_review[fact.subject] += 1
                    elif isinstance(event, FeedbackGiven) and event.outcome < 0:
                        self._criticised[fact.subject].update(event.item_ids)
                    elif isinstance(event, ErasureRequested):
                        self.consolidator.drop_drafts()

    def _step(self) -> float:
        """Rests four times as long as it works, and does nothing at the start, when the node has enough to do."""
        failure: Exception | None = None
        for job in self._jobs() if self._started else ():
            started = time.thread_time()
            try:
                job()
            except Exception as error:  # one identity that keeps failing must not hold up those after it
                failure = failure or error
            if self._sweeper.stopping.wait(_REST_PER_SECOND_OF_WORK * (time.thread_time() - started)):
                break
        self._started = True
        if failure:
            raise failure
        return self._settings.sweep_seconds

    def _jobs(self) -> Iterator[Callable[[], object]]:
        self._follow()
        with self._lock:
            criticised, active = list(self._criticised), list(self._recalls_since_review)
        yield from (partial(self._review_criticised, subject) for subject in criticised)
        yield from (partial(self._review, subject) for subject in active)
        yield from (partial(self.health_counts.count, subject) for subject in self.health_counts.stale())
        now = self._read_models.clock()
        for subject, tally in self.health_counts.tallies().items():
            if (expired := tally.expired_by(now)) and self._holders.looks_after(subject):
                yield partial(self._ageing.review, subject, expired)
                yield partial(self.health_counts.count, subject)

    def _review_criticised(self, subject: str) -> None:
        """If this fails, the daily review makes up for it."""
        with self._lock:
            ids = self._criticised.pop(subject, set())
        if self._holders.looks_after(subject):
            self._ageing.review(subject, ids)

    def _review(self, subject: str, *, summaries: bool = True) -> None:
        with self._holders.looking_after(subject) as is_mine:
            if is_mine:
                self._ageing.review(subject)
            with self._lock:
                self._recalls_since_review.pop(subject, None)
                self._reviewed_on[subject] = day_of(self._read_models.clock())
            if is_mine:
                self._consolidate(subject, summaries)

    def _consolidate(self, subject: str, summaries: bool) -> None:
        figures = self.health_counts.figures(subject, self.health_counts.count(subject))
        if figures.alert:
            message = "%.0f%% of an identity's memories have not been used for 30 days"
            logger.warning(message, 100 * figures.unused_share, extra={"subject": subject})
        if self._settings.auto_consolidate:
            caller = processor("lifecycle", subject)
            if problem := self.consolidator.consolidate(caller, ConsolidateRequest(), summaries=summaries).problem:
                logger.warning("summaries are left for another day: %s", problem, extra={"subject": subject})

    def _saw_day_begin(self, subject: str, recalls: int) -> bool:
        """Whether these recalls are all that the identity has made today, and there was a day before."""
        with self._read_models.as_folded(subject) as working_set:
            activity = working_set.state.activity
            return len(activity.days) > 1 and activity.traffic[activity.days[-1]].recalls <= recalls
