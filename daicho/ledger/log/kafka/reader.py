"""Reads the ledger's topic from given offsets, outside any consumer group's sharing, and never skips a record."""

import time
from collections.abc import Callable, Mapping, Sequence

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from daicho.errors import DaichoError, Damaged, Unavailable
from daicho.ledger.log import Entry, Position
from daicho.ledger.log.kafka.client import failure, open_client
from daicho.settings.kafka import KafkaSettings

CONFIG = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "auto.offset.reset": "error",
    "check.crcs": True,
    "isolation.level": "read_uncommitted",  # The ledger has no transactions, and `end` is the high watermark.
    "queued.max.messages.kbytes": 32 << 10,
    "fetch.max.bytes": 16 << 20,
    "fetch.queue.backoff.ms": 5,  # The default sleeps for a second whenever the prefetch queue fills.
    "fetch.error.backoff.ms": 100,
    "fetch.wait.max.ms": 100,  # A partition that joins late waits this long for the open fetch to return.
}
_LEAST_PATIENCE = 2.0
MAX_BATCH = 1_000_000  # The most that `consume` accepts.
_OUT_OF_RANGE = (KafkaError._AUTO_OFFSET_RESET, KafkaError.OFFSET_OUT_OF_RANGE)
_LOST = (*_OUT_OF_RANGE, KafkaError._LOG_TRUNCATION)
CORRUPT = (KafkaError._BAD_MSG, KafkaError.INVALID_MSG, KafkaError._BAD_COMPRESSION)


class KafkaReader:
    """A cursor that keeps its own offsets. After any error it reconnects there, as librdkafka would move on.

    It also reconnects when records before the partitions' `known_ends` do not come: a broker that is cut off from its
    peers says that there are none, and never that it has been replaced. librdkafka can also stall after an election.
    Such a broker also calls newer offsets out of range, so that is damage only if `can_read_from` agrees.
    """

    def __init__(
        self,
        settings: KafkaSettings,
        offsets: Mapping[int, int],
        known_ends: Sequence[int] = (),
        can_read_from: Callable[[Position], bool] = lambda position: False,
    ) -> None:
        self._can_read_from = can_read_from
        self._known_ends = known_ends
        self._stuck: dict[tuple[int, int], float] = {}
        self._settings = settings
        self._next = dict(offsets)
        self._closed = False
        self._consumer: Consumer | None = self._open()

    def read(self, limit: int, timeout: float) -> list[Entry]:
        if self._closed:
            raise Unavailable("the ledger's reader is closed")
        deadline = time.monotonic() + timeout
        while True:
            entries = self._accept(self._consume(min(limit, MAX_BATCH), max(deadline - time.monotonic(), 0)))
            if len(entries) < limit:
                self._reconnect_if_stuck()
            if entries or time.monotonic() >= deadline:
                return entries

    def interrupt(self) -> None:
        """librdkafka can't be woken from another thread."""

    def close(self) -> None:
        self._closed = True
        self._disconnect()

    def _reconnect_if_stuck(self) -> None:
        if self._known_ends:
            now = time.monotonic()
            behind = [(number, offset) for number, offset in self._next.items() if offset < self._known_ends[number]]
            self._stuck = {place: self._stuck.get(place, now) for place in behind}
            if now - min(self._stuck.values(), default=now) > max(_LEAST_PATIENCE, self._settings.kafka_timeout / 3):
                self._stuck = {}
                self._disconnect()

    def _accept(self, messages: list[Message]) -> list[Entry]:
        """The entries before the first error. An error that follows some is met again by the next read."""
        entries: list[Entry] = []
        for message in messages:
            error = message.error()
            if error is None:
                partition, offset = message.partition() or 0, message.offset() or 0
                key = (message.key() or b"").decode(errors="replace")
                entries.append(Entry(Position(partition, offset), key, message.value() or b""))
                self._next[partition] = offset + 1
            elif error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:  # The group is never used.
                self._disconnect()
                if entries or self._is_outdated(error, message.partition()):
                    break
                raise self._failure(error, message.partition())
        return entries

    def _is_outdated(self, error: KafkaError, partition: int | None) -> bool:
        """Whether it is the word of a leader that has been replaced."""
        if error.code() not in _OUT_OF_RANGE or partition not in self._next:
            return False
        return self._can_read_from(Position(partition, self._next[partition]))

    def _consume(self, limit: int, timeout: float) -> list[Message]:
        if self._consumer is None:
            self._consumer = self._open()
        try:
            # `consume` waits for a full batch, so wait for one message and then take what else has come.
            messages = self._consumer.consume(1, timeout)
            return messages + self._consumer.consume(limit - 1, 0) if messages and limit > 1 else messages
        except KafkaException as error:
            self._disconnect()
            raise self._failure(error.args[0], None) from error

    def _open(self) -> Consumer:
        topic = self._settings.kafka_topic
        own = {
            "group.id": f"{topic}.readers",  # The client insists on one.
            "socket.timeout.ms": max(1500, int(self._settings.kafka_timeout * 500)),
        }
        consumer = open_client(Consumer, self._settings, CONFIG | own)
        consumer.assign([TopicPartition(topic, partition, offset) for partition, offset in self._next.items()])
        return consumer

    def _disconnect(self) -> None:
        consumer, self._consumer = self._consumer, None
        if consumer is not None:
            consumer.close()

    def _failure(self, error: KafkaError, partition: int | None) -> DaichoError:
        topic = self._settings.kafka_topic
        place = f"position {Position(partition, self._next[partition])}" if partition in self._next else "a record"
        if error.code() in _LOST:
            return Damaged(f"topic {topic} no longer holds {place}: records were deleted, or the topic was replaced")
        if error.code() in CORRUPT:
            return Damaged(f"topic {topic} is corrupt at {place}: restore it from another replica or a backup")
        return failure(self._settings, "read the ledger", error)
