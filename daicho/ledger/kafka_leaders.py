"""Says when a partition's leader can be believed about the ledger's end.

A leader that was frozen and replaced answers with its old end until it learns of its successor. Kafka replaces a
broker only after seconds of silence. So leaders are asked all the time, and one that fell silent is on probation.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

_BEAT_SECONDS = 0.7
_SILENCE_SECONDS = 2.5  # Kafka waits for `broker.session.timeout.ms`, which is 9 s by default.
PROBATION_SECONDS = 2.0


class Leaders:
    """`ask` sends one partition's leader a question, whose future holds an offset."""

    def __init__(self, partitions: int, ask: Callable[[int], "Future[Any]"], probation: float) -> None:
        self._probation = probation
        self._last_asked = [float("-inf")] * partitions
        self._believed_from = [float("inf")] * partitions
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._beat, args=(ask,), name="kafka-leaders", daemon=True)
        self._thread.start()

    def answered(self, partition: int, asked: float) -> bool:
        """Note that a question sent at `asked` has just been answered, and say whether to believe the answer."""
        with self._lock:
            if (now := time.monotonic()) - self._last_asked[partition] > _SILENCE_SECONDS:
                self._believed_from[partition] = now + self._probation
            self._last_asked[partition] = max(self._last_asked[partition], asked)
            return asked >= self._believed_from[partition]

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _beat(self, ask: Callable[[int], "Future[Any]"]) -> None:
        """Each partition has a question of its own, so that one frozen broker does not silence the others."""
        waiting: dict[int, Future[Any]] = {}
        while not self._closing.is_set():
            for partition in range(len(self._last_asked)):
                if partition not in waiting or waiting[partition].done():
                    note = partial(self._note, partition, time.monotonic())
                    waiting[partition] = ask(partition)
                    waiting[partition].add_done_callback(note)
            self._closing.wait(_BEAT_SECONDS)
        wait(waiting.values(), _SILENCE_SECONDS)

    def _note(self, partition: int, asked: float, reply: "Future[Any]") -> None:
        if reply.exception() is None and reply.result().offset >= 0:
            self.answered(partition, asked)
