"""Appends to the ledger's topic and waits until every in-sync replica has the records."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from daicho.errors import Unavailable
from daicho.ledger.log import Position
from daicho.ledger.log.kafka.client import failure, logger, open_client
from daicho.ledger.log.kafka.topic import MAX_BATCH_BYTES
from daicho.settings.kafka import KafkaSettings

ACTION = "append to the ledger"


class KafkaWriter:
    """Shares one idempotent producer among threads, and replaces it after an error that it cannot outlive.

    A time-out is one, since a producer that asks only a broker which is cut off never learns of the new leader.
    """

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._closed = False
        self._session = _Session(settings)

    def append(self, records: Sequence[tuple[int, str, bytes]]) -> list[Position]:
        """Append (partition, key, value) records, or fail within the time-out."""
        deadline = time.monotonic() + self._settings.kafka_timeout
        receipt = _Receipt(len(records))
        session = self._working_session()
        try:
            for index, record in enumerate(records):
                session.send(record, receipt, index, deadline)
        except KafkaException as error:
            raise failure(self._settings, ACTION, session.fatal or error.args[0]) from error
        settled = receipt.settled.wait(deadline - time.monotonic())
        if not settled or (receipt.error is not None and receipt.error.code() == KafkaError._MSG_TIMED_OUT):
            session.timed_out = True
        if not settled:
            raise failure(self._settings, ACTION, _timed_out(self._settings))
        if receipt.error is not None:
            raise failure(self._settings, ACTION, session.fatal or receipt.error)
        return [receipt.positions[index] for index in range(len(records))]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._session.close()

    def _working_session(self) -> "_Session":
        with self._lock:
            if self._closed:
                raise Unavailable("the ledger is closed")
            if self._session.fatal is not None:
                logger.warning("Replacing the Kafka producer after a fatal error: %s", self._session.fatal.name())
            if self._session.fatal is not None or self._session.timed_out:
                self._session.close()
                self._session = _Session(self._settings)
            return self._session


class _Receipt:
    """The delivery reports of one append. It is settled by the last success or the first failure."""

    def __init__(self, expected: int) -> None:
        self._expected = expected
        self.positions: dict[int, Position] = {}
        self.error: KafkaError | None = None
        self.settled = threading.Event()

    def report(self, index: int, error: KafkaError | None, message: Message) -> None:
        partition, offset = message.partition(), message.offset()
        if error is None and partition is not None and offset is not None and offset >= 0:
            self.positions[index] = Position(partition, offset)
        else:
            # A re-sent batch that the broker already has can be acknowledged with no offset.
            self.error = self.error or error or KafkaError(KafkaError._NO_OFFSET, "the broker gave no offset")
        if self.error is not None or len(self.positions) == self._expected:
            self.settled.set()


class _Session:
    """One producer, and the thread that serves its reports and logs."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.fatal: KafkaError | None = None
        self.timed_out = False
        self._settings = settings
        self._closing = False
        timeout_ms = int(settings.kafka_timeout * 1000)
        config = {
            "acks": "all",
            "enable.idempotence": True,
            "partitioner": "murmur2_random",
            "linger.ms": 0,  # Callers batch for themselves.
            "message.max.bytes": MAX_BATCH_BYTES,
            "message.timeout.ms": timeout_ms,
            "request.timeout.ms": timeout_ms,
            "socket.timeout.ms": max(1000, timeout_ms // 2),  # Leaves time to find a frozen leader's successor.
            "queue.buffering.max.kbytes": 128 << 10,
            "error_cb": self._note,
        }
        self._producer = open_client(Producer, settings, config)
        self._thread = threading.Thread(target=self._serve, name="kafka-reports", daemon=True)
        self._thread.start()

    def send(self, record: tuple[int, str, bytes], receipt: _Receipt, index: int, deadline: float) -> None:
        partition, key, value = record
        topic, report = self._settings.kafka_topic, partial(receipt.report, index)
        while not self._closing and time.monotonic() < deadline:
            try:
                return self._producer.produce(topic, value, key.encode(), partition, on_delivery=report)
            except BufferError:
                time.sleep(0.005)
            except KafkaException as error:
                self._note(error.args[0])
                raise
        raise KafkaException(_timed_out(self._settings))

    def close(self) -> None:
        self._closing = True
        self._thread.join()

    def _note(self, error: KafkaError) -> None:
        if error.fatal() or error.code() == KafkaError._FATAL:
            self.fatal = self.fatal or error

    def _serve(self) -> None:
        with suppress(KafkaException):  # Connect now, to spare the first append the wait.
            self._producer.list_topics(self._settings.kafka_topic, timeout=0.25)
        while not self._closing:
            self._poll(0.1)
        self._producer.purge()  # Fails the appends that still wait.
        self._poll(0)

    def _poll(self, timeout: float) -> None:
        try:
            self._producer.poll(timeout)
        except KafkaException as error:
            self._note(error.args[0])


def _timed_out(settings: KafkaSettings) -> KafkaError:
    return KafkaError(KafkaError._TIMED_OUT, f"no acknowledgement within {settings.kafka_timeout:g} s")
