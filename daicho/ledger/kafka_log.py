"""The log as a Kafka topic."""

import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicPartition, murmur2
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from daicho.errors import Unavailable
from daicho.ledger.kafka_client import failure, open_client
from daicho.ledger.kafka_leaders import PROBATION_SECONDS, Leaders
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
        partitions = prepare_topic(settings).partitions.values()
        self._partitions = len(partitions)
        self._known_ends = [0] * self._partitions
        self._known_ends_lock = threading.Lock()
        self._in_doubt: set[int] = set()
        # One try is short, so that a frozen broker is dropped and its successor found within the time-out.
        self._try_seconds = max(1.0, settings.kafka_timeout / 5)
        config = {"socket.timeout.ms": int(self._try_seconds * 1000)}
        if replicated := any(len(partition.replicas) > 1 for partition in partitions):
            config["topic.metadata.refresh.interval.ms"] = 1000  # A leader that is cut off never says it was deposed.
        # A broker answers a connection's requests in order, so `end` has its own, with no fetch or append ahead of it.
        admin = open_client(AdminClient, settings, config)
        self._admin: AdminClient | None = admin
        self._writer = KafkaWriter(settings)
        self._leaders: Leaders | None = None
        if replicated:
            ask = partial(self._question, admin, timeout=self._try_seconds)
            self._leaders = Leaders(self._partitions, ask, min(PROBATION_SECONDS, settings.kafka_timeout / 2))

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
        """Asks the leader every time. An answer that may be a deposed leader's is not used."""
        if not 0 <= partition < self._partitions:
            return 0
        admin = self._admin
        if admin is None:
            raise Unavailable("the ledger is closed")
        deadline = time.monotonic() + self._settings.kafka_timeout
        while True:
            try:
                if partition in self._in_doubt:
                    self._find_leader(admin, partition, self._slice(deadline))
                end = self._ask_end(admin, partition, self._slice(deadline))
                self._in_doubt.discard(partition)
                return end
            except KafkaException as error:
                self._in_doubt.add(partition)
                problem = failure(self._settings, "find the ledger's end", error.args[0])
                if not isinstance(problem, Unavailable) or time.monotonic() >= deadline:
                    raise problem from error
            time.sleep(0.02)

    def reader(self, offsets: Mapping[int, int]) -> LogReader:
        return KafkaReader(self._settings, {each: offsets.get(each, 0) for each in range(self._partitions)})

    def close(self) -> None:
        self._writer.close()
        if self._leaders:
            self._leaders.close()
        self._admin = None

    def _find_leader(self, admin: AdminClient, partition: int, timeout: float) -> None:
        """It may have moved. Left to search by itself during an outage, `list_offsets` can abort the process."""
        admin.poll(0)
        topic = admin.list_topics(self._settings.kafka_topic, timeout=timeout).topics[self._settings.kafka_topic]
        if partition not in topic.partitions or topic.partitions[partition].leader < 0:
            raise KafkaException(topic.error or KafkaError(KafkaError.LEADER_NOT_AVAILABLE))

    def _question(self, admin: AdminClient, partition: int, timeout: float) -> "Future[Any]":
        admin.poll(0)
        request = {TopicPartition(self._settings.kafka_topic, partition): LATEST}
        replies = admin.list_offsets(request, isolation_level=IsolationLevel.READ_UNCOMMITTED, request_timeout=timeout)
        (reply,) = replies.values()
        return reply

    def _ask_end(self, admin: AdminClient, partition: int, timeout: float) -> int:
        known, asked = self._known_ends[partition], time.monotonic()
        end: int = self._question(admin, partition, timeout).result().offset
        if end < 0:  # The client reports a time-out as a success with no offset.
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT, f"no answer from partition {partition}'s leader"))
        if end < known:
            reason = f"partition {partition} ends at {end}, but had reached {known}"
            raise KafkaException(KafkaError(KafkaError.OFFSET_NOT_AVAILABLE, reason))
        self._note_end(partition, end)
        if self._leaders and not self._leaders.answered(partition, asked):
            reason = f"partition {partition}'s leader has only just come back"
            raise KafkaException(KafkaError(KafkaError.OFFSET_NOT_AVAILABLE, reason))
        return end

    def _note_end(self, partition: int, end: int) -> None:
        with self._known_ends_lock:
            self._known_ends[partition] = max(self._known_ends[partition], end)

    def _slice(self, deadline: float) -> float:
        return max(0.01, min(deadline - time.monotonic(), self._try_seconds))
