"""Keeps extraction going on one node. An identity that fails is retried ever more slowly, and holds up no other."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from tenacity import RetryCallState, Retrying, wait_exponential

from daicho.errors import Unavailable
from daicho.processors.extraction.share import ExtractionShare
from daicho.processors.worker import Worker, describe
from daicho.producers.extraction.extractor import Extractor
from daicho.projections.store.feed import Feed
from daicho.projections.store.holders import Elsewhere, Holders
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import ComparisonRequested, ExtractionRequested, MessageStored

logger = logging.getLogger(__name__)

_LINGER = 0.05  # seconds for a burst of messages to gather into one batch
_LINGER_IN_BULK, _BULK = 0.2, 8  # a request with that many messages takes longer than `_LINGER`
_LONGEST_LINGER = 3.0
_LARGE_BACKLOG, _LONGEST_DEFERRAL = 100, 30.0  # messages, and seconds
_IDLE = 5.0
_RETRYING = Retrying(wait=wait_exponential(multiplier=0.5, max=300))


@dataclass(frozen=True, slots=True)
class _Setback:
    """No lane sleeps through the wait, so the state of the retries is kept from one turn to the next."""

    problem: str
    retries: RetryCallState
    retry_at: float


class ExtractionLoop(Worker):
    """Works on up to `lanes` identities at once, each in its turn. The rules wait for nothing, so they get one lane.

    In a cluster `share` says which are this node's, unless there are replica sets: it knows nothing of partitions.
    """

    def __init__(
        self,
        extractor: Extractor,
        read_models: ReadModels,
        holders: Holders,
        feed: Feed,
        share: ExtractionShare | None,
        lanes: int,
    ) -> None:
        self._setbacks: dict[str, _Setback] = {}
        self._arrivals = feed.subscribe(MessageStored, ExtractionRequested, ComparisonRequested)
        super().__init__("extraction", self._dispatch, self._arrivals.signal)
        self._extractor = extractor
        self._read_models = read_models
        self._holders = holders
        self._share = share
        self._by_rules = extractor.name == "rules"
        self._lanes = ThreadPoolExecutor(1 if self._by_rules else lanes, "daicho-extraction")
        self._deferred_until = time.monotonic() + _LONGEST_DEFERRAL
        self._running: dict[str, Future[bool]] = {}

    @property
    def busy(self) -> bool:
        return any(work.running() for work in list(self._running.values()))

    @property
    def problem(self) -> str | None:
        return self._problem or next((setback.problem for setback in list(self._setbacks.values())), None)

    @problem.setter
    def problem(self, problem: str | None) -> None:
        self._problem = problem

    def stop(self) -> None:
        super().stop()
        self._extractor.close()
        self._lanes.shutdown(cancel_futures=True)

    def _dispatch(self) -> float:
        for subject in [subject for subject, work in self._running.items() if work.done()]:
            self._conclude(subject, self._running.pop(subject).exception())
        is_bulk = self._linger()
        if self.stopping.is_set():
            return 0
        with self._read_models.live() as generation:
            backlog = generation.backlog("extract")
        self._setbacks = {subject: setback for subject, setback in self._setbacks.items() if subject in backlog}
        pause, chosen = _IDLE, self._choose(backlog) - self._running.keys()
        if is_bulk and self._by_rules and time.monotonic() < self._deferred_until:
            pause, chosen = _LINGER_IN_BULK, {subject for subject in chosen if backlog[subject] < _LARGE_BACKLOG}
        else:
            self._deferred_until = time.monotonic() + _LONGEST_DEFERRAL
        for subject in chosen:
            setback = self._setbacks.get(subject)
            if setback and (wait := setback.retry_at - time.monotonic()) > 0:
                pause = min(pause, wait)
            else:
                self._running[subject] = self._lanes.submit(self._extract, subject)
                self._running[subject].add_done_callback(lambda _: self.wake())
        return pause

    def _linger(self) -> bool:
        """Whoever is ingesting waits for the same interpreter, so a burst goes first. True if a bulk load goes on."""
        deadline = time.monotonic() + _LONGEST_LINGER
        while arrived := len(self._arrivals.take().facts):
            is_bulk = arrived >= _BULK
            if self.stopping.wait(_LINGER_IN_BULK if is_bulk else _LINGER) or time.monotonic() >= deadline:
                return is_bulk
        return False

    def _choose(self, backlog: dict[str, int]) -> set[str]:
        if self._share and not self._holders.are_in_sets:
            return self._share.choose(backlog)
        return set(filter(self._holders.looks_after, backlog))

    def _extract(self, subject: str) -> bool:
        if self._share and not self._holders.are_in_sets:
            return self._share.holds(subject) and self._extractor.extract_pending(subject)
        with self._holders.looking_after(subject) as is_mine:
            return is_mine and self._extractor.extract_pending(subject)

    def _conclude(self, subject: str, error: BaseException | None) -> None:
        before = self._setbacks.get(subject)
        if error is None or isinstance(error, Elsewhere):
            self._setbacks.pop(subject, None)
            return
        problem = f"{describe(error).rstrip('.')}; the messages are stored, and extraction will be retried"
        if problem != self.problem:
            logger.warning("extraction: %s", problem)
        retries = before.retries if before else RetryCallState(_RETRYING, None, (), {})
        delay = max(_RETRYING.wait(retries), error.retry_after if isinstance(error, Unavailable) else 0)
        retries.prepare_for_next_attempt()
        self._setbacks[subject] = _Setback(problem, retries, time.monotonic() + delay)
