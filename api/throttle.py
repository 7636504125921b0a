"""Bounds what is asked of a node, so that overload is refused at once and no identity crowds out the rest."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from cachetools import LRUCache

from daicho.auth.callers import Caller
from daicho.errors import Overloaded, Unavailable
from daicho.settings.limits import LimitSettings

_MOST_BUCKETS = 100_000
_BYTES_PER_REQUEST = 1 << 20


class Throttle:
    """For the event loop's thread alone."""

    def __init__(self, limits: LimitSettings) -> None:
        self._rate = limits.max_requests_per_second
        self._most = limits.max_concurrent_requests
        self._buckets: LRUCache[tuple[str, str], tuple[float, float]] = LRUCache(_MOST_BUCKETS)
        self._under_way: Counter[str | None] = Counter()

    @contextmanager
    def admitting(self) -> Iterator[None]:
        """Count a request against the node, before anything is known of it."""
        if self._under_way[None] >= self._most:
            raise Unavailable(
                f"the node has {self._most} requests under way, its limit (DAICHO_MAX_CONCURRENT_REQUESTS)"
            )
        with self._counted(None, 1):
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
        with self._counted(caller.subject, 1 + more), self._counted(None, more):
            yield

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
    def _counted(self, name: str | None, weight: int) -> Iterator[None]:
        self._under_way[name] += weight
        try:
            yield
        finally:
            self._under_way[name] -= weight
            if not self._under_way[name]:
                del self._under_way[name]
