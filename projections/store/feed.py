"""How processors follow the fold. Each has a subscription with a place of its own, and the fold calls none of them."""

import threading
from collections import deque
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from daicho.projections.fold.fact import Fact
from daicho.schemas.events import Event

_MOST_WAITING = 20_000

Kinds = tuple[type[Event], ...]


class News(NamedTuple):
    facts: list[Fact]
    """Applied ones, without their payloads."""
    is_whole: bool
    """False if the subscriber fell so far behind that some were dropped."""


class Subscription:
    """`signal` is set whenever a fact of interest has been folded, and can serve to wake a worker."""

    def __init__(self, kinds: Kinds, keeps_facts: bool, signal: threading.Event | None) -> None:
        self.kinds = kinds
        self.signal = signal or threading.Event()
        self._waiting: deque[Fact] = deque(maxlen=_MOST_WAITING if keeps_facts else 0)
        self._is_whole = True
        self._lock = threading.Lock()

    def take(self) -> News:
        """What has been folded since the last call."""
        with self._lock:
            news = News(list(self._waiting), self._is_whole)
            self._waiting.clear()
            self._is_whole = True
            return news

    def close(self) -> None:
        self.kinds = ()

    def wants(self, kind: type[Event]) -> bool:
        return kind in self.kinds or Event in self.kinds

    def note_gap(self) -> None:
        with self._lock:
            self._is_whole = False

    def offer(self, facts: Sequence[Fact]) -> None:
        wanted = [fact for fact in facts if any(self.wants(type(event)) for event in fact.events)]
        with self._lock:
            self._is_whole &= len(self._waiting) + len(wanted) <= _MOST_WAITING
            self._waiting += wanted


class Feed:
    """One for each node. It gives each fact once, whichever generation folds it first."""

    def __init__(self) -> None:
        self._subscriptions: list[Subscription] = []
        self._offsets: dict[int, int] | None = None
        self._lock = threading.Lock()

    def subscribe(self, *kinds: type[Event], signal: threading.Event | None = None) -> Subscription:
        """For the facts that have an event of one of these kinds. `Event` stands for all."""
        return self._added(Subscription(kinds, True, signal))

    def signal(self, *kinds: type[Event]) -> threading.Event:
        """For a worker that finds its work in the read models, and only needs waking."""
        return self._added(Subscription(kinds, False, None)).signal

    def start(self, offsets: Mapping[int, int]) -> None:
        """The node has caught up this far. What it folded on the way is history, and is not given."""
        with self._lock:
            self._offsets = dict(offsets)

    def note_gap(self) -> None:
        """Some facts have reached the read models without being given."""
        for subscription in self._subscriptions:
            subscription.note_gap()
        self.wake_all()

    def wake_all(self) -> None:
        for subscription in self._subscriptions:
            subscription.signal.set()

    def publish(self, facts: Sequence[Fact]) -> list[threading.Event]:
        """Returns the signals that are to be set once the facts can be read."""
        with self._lock:
            if (offsets := self._offsets) is None:
                return []
            applied = [fact for fact in facts if fact.outcome == "applied"]
            new = [fact for fact in applied if fact.position.offset >= offsets.get(fact.position.partition, 0)]
            new = sorted((fact._replace(payload=None) for fact in new), key=attrgetter("position"))
            offsets |= {fact.position.partition: fact.position.offset + 1 for fact in new}
            kinds = {type(event) for fact in applied for event in fact.events}
            concerned = [each for each in self._subscriptions if any(map(each.wants, kinds))]
            for subscription in concerned:
                subscription.offer(new)
            return [subscription.signal for subscription in concerned]

    def _added(self, subscription: Subscription) -> Subscription:
        with self._lock:
            self._subscriptions = [*(each for each in self._subscriptions if each.kinds), subscription]
        return subscription
