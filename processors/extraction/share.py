"""Which identities' messages this node extracts, so that two nodes don't both pay a model for the same ones.

Every node names the identities that have work on a queue topic, and the group gives each name to one of them.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from daicho.settings.all import Settings

_ANNOUNCE_AGAIN = 30.0
_RULES_PATIENCE = 20.0
_MOST_ACCEPTED = 100_000


class Queue(NamedTuple):
    partition_of: Callable[[str], int]
    announce: Callable[[Collection[str]], None]


class ExtractionShare:
    """Nothing is stranded. With no group for `grace` seconds, a node does all the work itself, and it takes over
    from an owner that has made no progress for `patience` seconds.
    """

    def __init__(self, grace: float, patience: float, timer: Callable[[], float] = time.monotonic) -> None:
        self.queue: Queue | None = None
        self._grace = grace
        self._patience = patience
        self._timer = timer
        self._lock = threading.Lock()
        self._outside_since: float | None = timer()
        self._accepted: set[str] = set()
        self._taken_over: set[str] = set()
        self._announced: dict[str, float] = {}
        self._backlog: Mapping[str, int] = {}
        self._moved: dict[int, float] = {}

    @classmethod
    def of(cls, settings: Settings) -> "ExtractionShare":
        """The rules cost next to nothing, so they never wait for the group to form."""
        if settings.llm_small_model:
            return cls(settings.kafka_stall_seconds, 3 * settings.llm_timeout + settings.kafka_stall_seconds)
        return cls(0, _RULES_PATIENCE)

    def joined(self) -> None:
        with self._lock:
            self._outside_since = None
            self._accepted, self._announced = set(), {}

    def left(self) -> None:
        with self._lock:
            self._accepted = set()
            if self._outside_since is None:
                self._outside_since = self._timer()

    def accept(self, subject: str) -> None:
        """The group has given this identity to this node, until the next rebalance."""
        with self._lock:
            if len(self._accepted) >= _MOST_ACCEPTED:
                self._accepted, self._announced = set(), {}
            if self._outside_since is None:
                self._accepted.add(subject)

    def holds(self, subject: str) -> bool:
        """Whether a subject is still this node's."""
        with self._lock:
            if self._outside_since is not None:
                return self._timer() - self._outside_since >= self._grace
            return subject in self._accepted or subject in self._taken_over

    def choose(self, backlog: Mapping[str, int]) -> set[str]:
        """Of the subjects with work, those that are this node's now. The others are announced."""
        now, queue = self._timer(), self.queue
        with self._lock:
            if self._outside_since is not None or queue is None:
                self._moved = {}
                return set(backlog) if now - (self._outside_since or 0) >= self._grace else set()
            self._take_over(queue, backlog, now)
            mine = (self._accepted | self._taken_over) & backlog.keys()
            self._announced = {name: at for name, at in self._announced.items() if now - at < _ANNOUNCE_AGAIN}
            due = backlog.keys() - mine - self._announced.keys()
            self._announced |= dict.fromkeys(due, now)
        if due:
            queue.announce(due)
        return mine

    def _take_over(self, queue: Queue, backlog: Mapping[str, int], now: float) -> None:
        """Progress is judged by partition, since an identity may wait long for its turn with a busy owner."""
        waiting = {queue.partition_of(subject): subject for subject in backlog.keys() - self._taken_over}
        moving = {queue.partition_of(subject) for subject in Counter(self._backlog) - Counter(backlog)}
        self._backlog = backlog
        self._taken_over &= backlog.keys()
        self._moved = {each: now if each in moving else self._moved.get(each, now) for each in waiting}
        for partition, subject in waiting.items():
            if now - self._moved[partition] >= self._patience:
                self._taken_over.add(subject)
                self._moved[partition] = now
