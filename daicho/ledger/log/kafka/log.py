"""The log as a Kafka topic."""

import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from confluent_kafka import KafkaError, KafkaException, murmur2

from daicho.errors import Unavailable
from daicho.ledger.log import LogReader, Position
from daicho.ledger.log.kafka.client import failure
from daicho.ledger.log.kafka.offsets import EARLIEST, LATEST, OffsetReader, Place
from daicho.ledger.log.kafka.reader import KafkaReader
from daicho.ledger.log.kafka.topic import prepare_topic
from daicho.ledger.log.kafka.writer import KafkaWriter
from daicho.ledger.log.record_size import check_sizes
from daicho.settings.kafka import KafkaSettings

if TYPE_CHECKING:
    from daicho.ledger.log.kafka.replicas import Replicas

_MOST_LANES = 16


class KafkaLog:
    """Creates or checks its topic when opened. `kafka_partitions` applies only to a topic that it creates."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        layout = prepare_topic(settings)
        self._partitions = len(layout.replicas)
        self._known_ends = [0] * self._partitions
        self._known_ends_lock = threading.Lock()
        # One try is short, so that a frozen broker is dropped and its successor found within the time-out.
        self._try_seconds = max(1.0, settings.kafka_timeout / 5)
        self._replicas: Replicas | None = None
        self._offset_readers: list[OffsetReader] = []
        if layout.is_replicated:
            from daicho.ledger.log.kafka import replicas

            self._replicas = replicas.Replicas(settings, layout, self._try_seconds)
        else:
            # A broker answers a connection's requests in order, so `end` has its own, with no fetch or append ahead of
            # it. Each partition has a client, up to a limit, so that none waits behind another's frozen leader.
            config = {"socket.timeout.ms": int(self._try_seconds * 1000)}
            lanes = range(min(self._partitions, _MOST_LANES))
            self._offset_readers = [OffsetReader(settings, f"{settings.kafka_topic}.readers", config) for _ in lanes]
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
        """Asks the leader every time. An answer that may be a deposed leader's is not used."""
        if not 0 <= partition < self._partitions:
            return 0
        return self._insist(partial(self._credible_end, partition))

    def reader(self, offsets: Mapping[int, int], only: Collection[int] | None = None) -> LogReader:
        starts = {each: offsets.get(each, 0) for each in only or range(self._partitions)}
        return KafkaReader(self._settings, starts, self._known_ends, self._can_read_from)

    def close(self) -> None:
        self._writer.close()
        if self._replicas:
            self._replicas.close()
        for offset_reader in self._offset_readers:
            offset_reader.close()

    def _can_read_from(self, position: Position) -> bool:
        """Asks the other replicas too. A lone broker has already said that it can't."""
        if not self._replicas or position.offset > self._insist(partial(self._ask, position.partition)):
            return False
        place = Place(self._settings.kafka_topic, position.partition)
        with closing(OffsetReader(self._settings, f"{place.topic}.readers", {})) as starts:
            return position.offset >= self._insist(lambda timeout: starts.offsets([place], EARLIEST, timeout)[place])

    def _insist(self, ask: Callable[[float], int]) -> int:
        """Tries until the time-out, and gives `ask` the seconds for each try."""
        deadline = time.monotonic() + self._settings.kafka_timeout
        while True:
            try:
                return ask(max(0.01, min(deadline - time.monotonic(), self._try_seconds)))
            except KafkaException as error:
                problem = failure(self._settings, "find the ledger's end", error.args[0])
                if not isinstance(problem, Unavailable) or time.monotonic() >= deadline:
                    raise problem from error
            time.sleep(0.02)

    def _ask(self, partition: int, timeout: float) -> int:
        if self._replicas:
            return self._replicas.end(partition, timeout)
        place = Place(self._settings.kafka_topic, partition)
        return self._offset_readers[partition % len(self._offset_readers)].offsets([place], LATEST, timeout)[place]

    def _credible_end(self, partition: int, timeout: float) -> int:
        known = self._known_ends[partition]
        end = self._ask(partition, timeout)
        if end < known:
            reason = f"partition {partition} ends at {end}, but had reached {known}"
            raise KafkaException(KafkaError(KafkaError.OFFSET_NOT_AVAILABLE, reason))
        self._note_end(partition, end)
        return end

    def _note_end(self, partition: int, end: int) -> None:
        with self._known_ends_lock:
            self._known_ends[partition] = max(self._known_ends[partition], end)
