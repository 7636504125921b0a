"""Asks the brokers for offsets, through a consumer that joins no group and reads nothing.

Don't use `AdminClient.list_offsets` for this. librdkafka (2.16) starts its search for a leader on the caller's thread
while a time-out or new metadata can finish it on another, and both then free it, which ends the process.
"""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from daicho.errors import Unavailable
from daicho.ledger.log.kafka.client import open_client
from daicho.settings.kafka import KafkaSettings

EARLIEST, LATEST = -2, -1  # The protocol's stand-ins for a time.


class Place(NamedTuple):
    topic: str
    partition: int


class OffsetReader:
    """Threads take turns, since a consumer runs one call at a time. A failure is a `KafkaException`."""

    def __init__(self, settings: KafkaSettings, group: str, config: dict[str, Any]) -> None:
        own = {"group.id": group, "enable.auto.commit": False, "isolation.level": "read_uncommitted"}
        self._consumer: Consumer | None = open_client(Consumer, settings, own | config)
        self._turn = threading.Lock()
        self._knows_leaders = False

    def offsets(self, places: Collection[Place], which: int, timeout: float) -> dict[Place, int]:
        """The `EARLIEST` or `LATEST` offset of each partition, from its leader."""
        with self._taking_turn(timeout) as consumer:
            if not self._knows_leaders:  # After a failure the client would go on asking the leader that it remembers.
                topics = {place.topic for place in places}
                consumer.list_topics(topics.pop() if len(topics) == 1 else None, timeout)
            self._knows_leaders = False
            found = _by_place(consumer.offsets_for_times([TopicPartition(*place, which) for place in places], timeout))
            if min(found.values()) < 0:
                raise KafkaException(KafkaError(KafkaError.LEADER_NOT_AVAILABLE))
            self._knows_leaders = True
            return found

    def committed(self, places: Collection[Place], timeout: float) -> dict[Place, int]:
        """The group's offsets, which are negative where it has none."""
        with self._taking_turn(timeout) as consumer:
            return _by_place(consumer.committed([TopicPartition(*place) for place in places], timeout))

    def close(self) -> None:
        with self._turn:
            consumer, self._consumer = self._consumer, None
            if consumer is not None:
                consumer.close()

    @contextmanager
    def _taking_turn(self, timeout: float) -> Iterator[Consumer]:
        if not self._turn.acquire(timeout=timeout):
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT, "an earlier question still has no answer"))
        try:
            if self._consumer is None:
                raise Unavailable("the ledger is closed")
            self._consumer.poll(0)
            yield self._consumer
        finally:
            self._turn.release()


def _by_place(replies: list[TopicPartition]) -> dict[Place, int]:
    if error := next((each.error for each in replies if each.error), None):
        raise KafkaException(error)
    return {Place(each.topic, each.partition): each.offset for each in replies}
