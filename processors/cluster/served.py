"""The partitions that this node answers for, and what is using each."""

import threading
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from daicho.projections.store.holders import Elsewhere


class Served:
    """`embedding` are those of `partitions` whose vectors are still being made. Nothing here ever waits."""

    def __init__(self, partitions: Iterable[int] = ()) -> None:
        self.partitions = frozenset(partitions)
        self.embedding = frozenset[int]()
        self._passing = frozenset[int]()
        self._requests: Counter[int] = Counter()
        self._jobs: Counter[int] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def using(self, *partitions: int) -> Iterator[None]:
        """For a request. Their files stay for the length of the block."""
        with self._lock:
            for partition in set(partitions) - self.partitions:
                raise Elsewhere(partition)
            self._requests.update(partitions)
        try:
            yield
        finally:
            with self._lock:
                self._requests.subtract(partitions)

    @contextmanager
    def working_on(self, partition: int) -> Iterator[bool]:
        """For background work. It says whether that may begin, and then the partition is served until it ends."""
        with self._lock:
            self._jobs[partition] += (may_begin := self.takes_work(partition))
        try:
            yield may_begin
        finally:
            with self._lock:
                self._jobs[partition] -= may_begin

    def takes_work(self, partition: int) -> bool:
        return partition in self.partitions and partition not in self._passing

    def is_used(self, partition: int) -> bool:
        return self._requests[partition] > 0

    def add(self, partition: int, *, embedding: bool) -> None:
        with self._lock:
            self.embedding |= {partition} if embedding else set()
            self.partitions |= {partition}

    def note_embedded(self, partition: int) -> None:
        with self._lock:
            self.embedding -= {partition}

    def pass_on(self, partitions: Collection[int]) -> set[int]:
        """Begin no more background work on these, and stop serving those that have none under way, which it returns."""
        with self._lock:
            passed = {partition for partition in partitions if not self._jobs[partition]}
            self._passing = frozenset(partitions) - passed
            self.partitions -= passed
            self.embedding -= passed
            return passed
