"""Says when a partition's leader can be believed about the ledger's end.

A leader that was frozen and replaced answers with its old end until it learns of its successor. Kafka replaces a
broker only after seconds of silence. So leaders are asked all the time, and one that fell silent is on probation.
"""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from confluent_kafka import KafkaException

_BEAT_SECONDS = 0.7
_SILENCE_SECONDS = 2.5  # Kafka waits for `broker.session.timeout.ms`, which is 9 s by default.
PROBATION_SECONDS = 2.0


class Leaders:
    """`ask` waits for an answer from one partition's leader.

    Each of the `lanes` of partitions is asked by a thread of its own, so that one frozen broker silences no other.
    """

    def __init__(self, lanes: Sequence[range], ask: Callable[[int], object], probation: float) -> None:
        partitions = sum(map(len, lanes))
        self._ask = ask
        self._probation = probation
        self._last_asked = [float("-inf")] * partitions
        self._believed_from = [float("inf")] * partitions
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._threads = [
            threading.Thread(target=self._beat, args=(lane,), name="kafka-leaders", daemon=True) for lane in lanes
        ]
        for thread in self._threads:
            thread.start()

    def answered(self, partition: int, asked: float) -> bool:
        """Note that a question sent at `asked` has just been answered, and say whether to believe the answer."""
        with self._lock:
            if (now := time.monotonic()) - self._last_asked[partition] > _SILENCE_SECONDS:
                self._believed_from[partition] = now + self._probation
            self._last_asked[partition] = max(self._last_asked[partition], asked)
            return asked >= self._believed_from[partition]

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()

    def _beat(self, lane: range) -> None:
        while not self._closing.is_set():
            for partition in lane:
                if self._closing.is_set():
                    return
                with suppress(KafkaException):
                    asked = time.monotonic()
                    self._ask(partition)
                    self.answered(partition, asked)
            self._closing.wait(_BEAT_SECONDS)
