"""Bounds what is asked of a node, so that overload is refused at once and no identity crowds out the rest."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from anyio import CapacityLimiter
from cachetools import LRUCache

from daicho.auth.callers import Caller
from daicho.errors import Overloaded, Unavailable
from daicho.settings.limits import LimitSettings

_MOST_BUCKETS = 100_000
_BYTES_PER_REQUEST = 1 << 20
_MOST_POLLS = 512
_POLL_THREADS = 4
_POLL_RETRY_AFTER = 5
_SHORTEST_POLL_PAUSE = 0.1
_LOOKS_PER_SECOND = 250


class Throttle:
    """For the event loop's thread alone."""

    def __init__(self, limits: LimitSettings) -> None:
        self._rate = limits.max_requests_per_second
        self._most = limits.max_concurrent_requests
        self._buckets: LRUCache[tuple[str, str], tuple[float, float]] = LRUCache(_MOST_BUCKETS)
        self._under_way: Counter[str | None] = Counter()
        self._polls: Counter[str | None] = Counter()
        self.poll_threads = CapacityLimiter(_POLL_THREADS)

    @contextmanager
    def admitting(self) -> Iterator[None]:
        """Count a request against the node, before anything is known of it."""
        if self._under_way[None] >= self._most:
            raise Unavailable(
                f"the node has {self._most} requests under way, its limit (DAICHO_MAX_CONCURRENT_REQUESTS)"
            )
        with _counted(self._under_way, None, 1):
            yield

    @contextmanager
    def serving(self, caller: Caller, body_bytes: int) -> Iterator[None]:
        """Count a request against its credential's rate and its identity's share. A long body counts as several."""
        self._spend((caller.actor, caller.subject))
        if self._under_way[caller.subject] >= self._most // 2:
            raise Overloaded(
                f"this identity has {self._most // 2} requests under way, its share of DAICHO_MAX_CONCURRENT_REQUESTS"
            )
        more = body_bytes // _BYTES_PER_REQUEST
        with _counted(self._under_way, caller.subject, 1 + more), _counted(self._under_way, None, more):
            yield

    @contextmanager
    def waiting(self, caller: Caller) -> Iterator[None]:
        """Within `serving`, count a long poll against limits of its own, so that it takes no other request's place."""
        if self.polls >= _MOST_POLLS:
            raise Overloaded(f"the node has {_MOST_POLLS} long polls waiting, its limit", _POLL_RETRY_AFTER)
        if self._polls[caller.subject] >= _MOST_POLLS // 2:
            raise Overloaded(
                f"this identity has {_MOST_POLLS // 2} long polls waiting, its limit; one with `prefix` covers many",
                _POLL_RETRY_AFTER,
            )
        with ExitStack() as counts:
            for name in (None, caller.subject):
                counts.enter_context(_counted(self._polls, name, 1))
                counts.enter_context(_counted(self._under_way, name, -1))
            yield

    @property
    def polls(self) -> int:
        """How many long polls are waiting."""
        return self._polls[None]

    @property
    def poll_pause(self) -> float:
        """Seconds until a long poll looks again. It grows with their number, so together they take a bounded effort."""
        return max(_SHORTEST_POLL_PAUSE, self.polls / _LOOKS_PER_SECOND)

    def _spend(self, credential: tuple[str, str]) -> None:
        """A token bucket that holds one second's worth."""
        now, burst = time.monotonic(), max(self._rate, 1)
        tokens, then = self._buckets.get(credential, (burst, now))
        tokens = min(burst, tokens + (now - then) * self._rate)
        if tokens < 1:
            raise Overloaded(
                f"over the rate limit of {self._rate:g} requests a second (DAICHO_MAX_REQUESTS_PER_SECOND)",
                retry_after=(1 - tokens) / self._rate,
            )
        self._buckets[credential] = (tokens - 1, now)


@contextmanager
def _counted(counts: Counter[str | None], name: str | None, weight: int) -> Iterator[None]:
    counts[name] += weight
    try:
        yield
    finally:
        counts[name] -= weight
        if not counts[name]:
            del counts[name]
