"""The log as a Kafka topic."""

import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicPartition, murmur2
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from daicho.errors import Unavailable
from daicho.ledger.kafka_client import failure, open_client
from daicho.ledger.kafka_reader import KafkaReader
from daicho.ledger.kafka_topic import prepare_topic
from daicho.ledger.kafka_writer import KafkaWriter
from daicho.ledger.log import LogReader, Position
from daicho.ledger.record_size import check_sizes
from daicho.settings.kafka import KafkaSettings

LATEST = OffsetSpec.latest()  # type: ignore[no-untyped-call]


class KafkaLog:
    """Creates or checks its topic when opened. `kafka_partitions` applies only to a topic that it creates."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._partitions = prepare_topic(settings)
        self._known_ends = [0] * self._partitions
        self._known_ends_lock = threading.Lock()
        # One try is short, so that a frozen broker is dropped and its successor found within the time-out.
        self._try_seconds = max(1.0, settings.kafka_timeout / 5)
        config = {"socket.timeout.ms": int(self._try_seconds * 1000)}
        # A broker answers a connection's requests in order, so `end` has its own, with no fetch or append ahead of it.
        self._admin: AdminClient | None = open_client(AdminClient, settings, config)
        self._writer = KafkaWriter(settings)

    @property
    def partitions(self) -> int:
        return self._partitions

    def partition_of(self, key: str) -> int:
        return murmur2(key.encode(), self._partitions)

    def append(self, records: Sequence[tuple[str, bytes]]) -> list[Position]:
        check_sizes(records)
        if not records:
            return []
        positions = self._writer.append([(self.partition_of(key), key, value) for key, value in records])
        for partition, offset in dict(positions).items():
            self._note_end(partition, offset + 1)
        return positions

    def end(self, partition: int) -> int:
        """Asks the leader every time. An answer below an end already seen is a deposed leader's, and is not used."""
        if not 0 <= partition < self._partitions:
            return 0
        admin = self._admin
        if admin is None:
            raise Unavailable("the ledger is closed")
        deadline = time.monotonic() + self._settings.kafka_timeout
        while True:
            try:
                return self._ask_end(admin, partition, self._slice(deadline))
            except KafkaException as error:
                problem = failure(self._settings, "find the ledger's end", error.args[0])
                if not isinstance(problem, Unavailable) or time.monotonic() >= deadline:
                    raise problem from error
            time.sleep(0.02)
            with suppress(KafkaException):  # The leader may have moved.
                admin.list_topics(self._settings.kafka_topic, timeout=self._slice(deadline))

    def reader(self, offsets: Mapping[int, int]) -> LogReader:
        return KafkaReader(self._settings, {each: offsets.get(each, 0) for each in range(self._partitions)})

    def close(self) -> None:
        self._writer.close()
        self._admin = None

    def _ask_end(self, admin: AdminClient, partition: int, timeout: float) -> int:
        known = self._known_ends[partition]
        admin.poll(0)
        request = {TopicPartition(self._settings.kafka_topic, partition): LATEST}
        replies = admin.list_offsets(request, isolation_level=IsolationLevel.READ_UNCOMMITTED, request_timeout=timeout)
        (reply,) = replies.values()
        end: int = reply.result().offset
        if end < 0:  # The client reports a time-out as a success with no offset.
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT, f"no answer from partition {partition}'s leader"))
        if end < known:
            reason = f"partition {partition} ends at {end}, but had reached {known}"
            raise KafkaException(KafkaError(KafkaError.OFFSET_NOT_AVAILABLE, reason))
        self._note_end(partition, end)
        return end

    def _note_end(self, partition: int, end: int) -> None:
        with self._known_ends_lock:
            self._known_ends[partition] = max(self._known_ends[partition], end)

    def _slice(self, deadline: float) -> float:
        return max(0.01, min(deadline - time.monotonic(), self._try_seconds))
