"""Finds where a replicated partition ends, without believing a leader that has been replaced.

A leader that is frozen, or cut off from its peers, goes on answering with its old end. But a write that its successor
acknowledges is on `min.insync.replicas` other brokers, and those know of the successor. So every replica is asked at
once, under the leader epoch that this node knows, and the leader is believed when too few are left to hold such a
write. confluent-kafka can't address a broker that does not lead, so this uses aiokafka's connections.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from aiokafka.conn import create_conn
from aiokafka.errors import KafkaError as DriverError
from aiokafka.protocol.api import RequestStruct
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.offset import OffsetResponse_v5
from aiokafka.protocol.types import Array, Int8, Int32, Int64, Schema, String
from confluent_kafka import KafkaError, KafkaException

from daicho.errors import DaichoError, Unavailable
from daicho.ledger.log.kafka.offsets import LATEST
from daicho.ledger.log.kafka.security import connection_options
from daicho.ledger.log.kafka.topic import Layout
from daicho.settings.kafka import KafkaSettings

logging.getLogger("aiokafka").setLevel(logging.CRITICAL)

_ANY_EPOCH = -1
_NO_LATER_LEADER = (KafkaError.NOT_LEADER_FOR_PARTITION, KafkaError.UNKNOWN_LEADER_EPOCH)
_LAYOUT_SECONDS = 2.0
_RECONNECT_SECONDS = 0.25


class _ListOffsets(RequestStruct):  # type: ignore[misc]
    """Version 5, which carries the leader epoch. aiokafka's own gives that field the wrong width."""

    API_KEY, API_VERSION, RESPONSE_TYPE = 2, 5, OffsetResponse_v5
    SCHEMA = Schema(
        ("replica_id", Int32),
        ("isolation_level", Int8),
        (
            "topics",
            Array(
                ("topic", String("utf-8")),
                ("partitions", Array(("partition", Int32), ("current_leader_epoch", Int32), ("timestamp", Int64))),
            ),
        ),
    )

    def prepare(self, versions: object) -> "_ListOffsets":
        return self


class _Answer(NamedTuple):
    broker: int
    error: int
    end: int = -1
    epoch: int = _ANY_EPOCH


class Replicas:
    """Safe to share among threads. A failure is a `KafkaException`, and the question can be asked again."""

    def __init__(self, settings: KafkaSettings, layout: Layout, try_seconds: float) -> None:
        self._topic = settings.kafka_topic
        self._options = connection_options(settings) | {"request_timeout_ms": int(try_seconds * 1000)}
        self._layout = layout
        self._epochs: dict[int, int] = {}
        self._connections: dict[int, tuple[float, asyncio.Task[Any]]] = {}
        self._questions: set[asyncio.Task[_Answer]] = set()
        self._closing = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda loop, context: None)
        self._thread = threading.Thread(target=self._run, name="kafka-replicas", daemon=True)
        self._thread.start()

    def end(self, partition: int, timeout: float) -> int:
        if self._closing.is_set():
            raise Unavailable("the ledger is closed")
        asking = asyncio.run_coroutine_threadsafe(self._end(partition), self._loop)
        try:
            return asking.result(timeout)
        except TimeoutError:
            asking.cancel()
            raise _failure(f"too few of partition {partition}'s replicas answer") from None

    def close(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()

    async def _end(self, partition: int) -> int:
        if partition not in self._epochs:
            await self._find_leader(partition)
        layout, epoch = self._layout, self._epochs[partition]
        end, unheard = None, set(layout.replicas[partition])
        for question in asyncio.as_completed(self._ask_all(partition, epoch)):
            answer = await question
            if answer.error == KafkaError.FENCED_LEADER_EPOCH:
                await self._find_leader(partition, after=epoch)
                return await self._end(partition)
            if not answer.error:
                end = answer.end
            if not answer.error or answer.error in _NO_LATER_LEADER:
                unheard.discard(answer.broker)
            if end is not None and not layout.could_acknowledge(partition, unheard):
                return end
        cause = "has no leader that answers" if end is None else "has a leader that too few replicas confirm"
        raise _failure(f"partition {partition} {cause}")

    async def _find_leader(self, partition: int, after: int = _ANY_EPOCH) -> None:
        for question in asyncio.as_completed(self._ask_all(partition, _ANY_EPOCH)):
            if not (answer := await question).error and answer.epoch > after:
                self._epochs[partition] = max(answer.epoch, self._epochs.get(partition, 0))
                return
        raise _failure(f"partition {partition} has no leader that answers")

    def _ask_all(self, partition: int, epoch: int) -> list[asyncio.Task[_Answer]]:
        """A question outlives whoever asked it, so that a silent broker's connection is dropped."""
        asked = [self._loop.create_task(self._ask(each, partition, epoch)) for each in self._layout.replicas[partition]]
        for question in asked:
            self._questions.add(question)
            question.add_done_callback(self._questions.discard)
        return asked

    async def _ask(self, broker: int, partition: int, epoch: int) -> _Answer:
        reply = await self._send(broker, _ListOffsets(-1, 0, [(self._topic, [(partition, epoch, LATEST)])]))
        if reply is None:
            return _Answer(broker, KafkaError._TRANSPORT)
        _, error, _, end, its_epoch = reply.topics[0][1][0]
        return _Answer(broker, error, end, its_epoch)

    async def _send(self, broker: int, request: object) -> Any:
        """None if the broker does not answer."""
        if broker not in self._layout.addresses:
            return None
        began, connecting = self._connections.get(broker, (0.0, None))
        if connecting is None or (_is_lost(connecting) and time.monotonic() - began > _RECONNECT_SECONDS):
            connecting = self._loop.create_task(create_conn(*self._layout.addresses[broker], **self._options))
            self._connections[broker] = (time.monotonic(), connecting)
        with suppress(OSError, DriverError, DaichoError):
            connection = await asyncio.shield(connecting)
            with _closed_on_failure(connection):
                return await connection.send(request)
        return None

    async def _follow_layout(self) -> None:
        """Replicas can be moved and brokers can change address. A broker that is cut off never hears of losses.

        So the one that knows of the fewest peers is believed.
        """
        while True:
            await asyncio.sleep(_LAYOUT_SECONDS)
            asked = (self._send(broker, MetadataRequest([self._topic])) for broker in self._layout.addresses)
            replies = [reply for reply in await asyncio.gather(*asked) if reply and not reply.topics[0][0]]
            if replies:
                reply = min(replies, key=lambda reply: len(reply.brokers))
                partitions = reply.topics[0][-1]
                self._layout = self._layout._replace(
                    addresses=self._layout.addresses | {id: (host, port) for id, host, port, *_ in reply.brokers},
                    replicas={number: replicas for _, number, _, replicas, *_ in partitions},
                    in_sync={number: in_sync for _, number, _, _, in_sync, *_ in partitions},
                )

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        following = self._loop.create_task(self._follow_layout())
        await self._closing.wait()
        following.cancel()
        for _, connecting in self._connections.values():
            if connecting.done() and not _is_lost(connecting):
                connecting.result().close()


def _is_lost(connecting: asyncio.Task[Any]) -> bool:
    return connecting.done() and bool(
        connecting.cancelled() or connecting.exception() or not connecting.result().connected()
    )


@contextmanager
def _closed_on_failure(connection: Any) -> Iterator[None]:
    try:
        yield
    except (OSError, DriverError):
        connection.close()
        raise


def _failure(reason: str) -> KafkaException:
    return KafkaException(KafkaError(KafkaError.LEADER_NOT_AVAILABLE, reason))
