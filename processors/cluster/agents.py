"""The Faust agents: one for each inbox, and one for the extraction queue, on an event loop of their own.

Faust acknowledges an event whose handler raised, and also one that it drops during a rebalance. So it acknowledges
nothing here: an offset is committed only once all the records before it have been handled.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar

import faust
from faust.types import TP
from mode.threads import WorkerThread
from tenacity import AsyncRetrying, wait_exponential

from daicho.errors import DaichoError
from daicho.ledger.log.kafka.inboxes import SideTopics, Span
from daicho.ledger.log.kafka.offsets import Place
from daicho.ledger.log.kafka.security import tls_context, token_provider
from daicho.processors.worker import describe
from daicho.settings.kafka import KafkaSettings

logger = logging.getLogger(__name__)
for library in ("faust", "mode", "aiokafka"):  # Their logs can quote records; what fails shows in the status.
    logging.getLogger(library).setLevel(logging.CRITICAL)

_Result = TypeVar("_Result")

_LANES = 8
_TICK = 0.1
_TICKS_BETWEEN_COMMITS = 5
_TRIES_AT_THE_UNEXPECTED = 3
_BACK_OFF = wait_exponential(multiplier=0.2, max=5)
_PATIENCE_AT_STOP = 10.0


class Work(Protocol):
    """What the agents are shells round. All but `assigned` may block."""

    def handle(self, place: Place, offset: int, value: bytes, give_up: bool) -> None: ...

    def assigned(self, places: Collection[Place]) -> None: ...

    def hand_over(self) -> None:
        """Finish what another node should not start again, since the partitions are about to move."""


class Agents:
    """One membership of the consumer group, for a fixed set of topics. After a failure, make another."""

    def __init__(
        self, settings: KafkaSettings, topics: SideTopics, names: Collection[str], work: Work, folder: Path
    ) -> None:
        self.names = frozenset(names)
        self.places: frozenset[Place] = frozenset()
        self.busy: dict[Place, str | None] = {}
        """The partitions whose record is being handled, each with what is holding it up."""
        self.failure: str | None = None
        self.started = time.monotonic()
        self._settings = settings
        self._topics = topics
        self._work = work
        self._folder = folder
        self._next: dict[Place, int] = {}
        self._uncommitted: dict[Place, int] = {}
        self._stopping = threading.Event()
        self._left = threading.Event()
        self._lanes = ThreadPoolExecutor(_LANES, "daicho-inbox")
        threading.Thread(target=self._run, name="daicho-agents", daemon=True).start()

    def stop(self, patience: float) -> None:
        """A member that can't say goodbye in time is dropped by the group a little later."""
        self._stopping.set()
        self._lanes.shutdown(wait=False, cancel_futures=True)
        self._left.wait(patience)

    def _run(self) -> None:
        try:
            asyncio.run(self._serve())
        except (Exception, asyncio.CancelledError) as error:
            self.failure = self.failure or _cause(error)
        finally:
            self._left.set()

    async def _serve(self) -> None:
        asyncio.get_running_loop().set_exception_handler(lambda loop, context: None)
        app = self._application()
        starting = asyncio.ensure_future(app.start())
        try:
            ticks = 0
            while not self._stopping.is_set():
                await asyncio.sleep(_TICK)
                if starting.done():
                    starting.result()
                if app.crashed:
                    raise app.crash_reason
                if (ticks := ticks + 1) % _TICKS_BETWEEN_COMMITS == 0:
                    await asyncio.wait_for(self._commit(app), self._settings.kafka_timeout)
        except Exception as error:
            self.failure = _cause(error)
        finally:
            self._stopping.set()
            with suppress(Exception):
                await asyncio.wait_for(self._commit(app), 1.0)
            self.places = frozenset()
            starting.cancel()
            # The consumer first: it leaves the group at once, and the rest of Faust takes seconds to stop.
            for service in (app.consumer._thread, app):
                with suppress(Exception):
                    await asyncio.wait_for(service.stop(), _PATIENCE_AT_STOP)
                self._left.set()

    def _application(self) -> Any:
        settings = self._settings
        app = faust.App(
            self._topics.group,
            loop=asyncio.get_running_loop(),
            broker=[f"kafka://{address.strip()}" for address in (settings.kafka or "").split(",")],
            broker_credentials=credentials(settings),
            broker_client_id="daicho",
            broker_session_timeout=settings.kafka_session_seconds,
            broker_heartbeat_interval=min(1.0, settings.kafka_session_seconds / 4),
            broker_request_timeout=max(70.0, settings.kafka_session_seconds),  # It must outlast a rebalance.
            broker_max_poll_records=64,
            consumer_auto_offset_reset="earliest",
            stream_buffer_maxsize=256,
            stream_wait_empty=False,
            table_standby_replicas=0,  # With no tables, this selects the plain round-robin assignor.
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
            datadir=self._folder,
        )
        app.boot_strategy.enable_kafka_producer = False
        app.consumer._thread.Worker = _DaemonThread
        app.consumer._thread.on_crash = lambda *_: None  # It would print a traceback, past the node's log.
        for name in self.names:
            topic = app.topic(name, acks=False, key_serializer="raw", value_serializer="raw", allow_empty=True)
            app.agent(topic, name=name)(self._agent())
        app.on_partitions_assigned.connect(self._on_assigned, weak=False)
        app.on_partitions_revoked.connect(self._on_revoked, weak=False)
        return app

    def _agent(self) -> Callable[[Any], Any]:
        async def agent(stream: Any) -> None:
            async for event in stream.events():
                message = event.message
                await self._take(Place(message.topic, message.partition), message.offset, message.value or b"")

        return agent

    async def _take(self, place: Place, offset: int, value: bytes) -> None:
        """Handle a record, after any that Faust has passed over."""
        records = [(offset, value)]
        if offset > self._next.get(place, -1):
            first = (await self._insist(place, lambda _: self._topics.backlog([place])))[place].first
            self._next[place] = max(first, self._next.get(place, 0))
        if offset > (first := self._next[place]):
            records[:0] = await self._insist(place, lambda _: self._topics.read(place, Span(first, offset)))
        for number, data in records:
            if number >= self._next[place] and place in self.places:
                await self._handle(place, number, data)

    async def _handle(self, place: Place, offset: int, value: bytes) -> None:
        await self._insist(place, lambda give_up: self._work.handle(place, offset, value, give_up))
        self._next[place] = self._uncommitted[place] = offset + 1

    async def _insist(self, place: Place, job: Callable[[bool], _Result]) -> _Result:
        """Run a job until it succeeds. It is told to give up once it has failed unexpectedly a few times."""
        surprises = 0

        async def attempt() -> _Result:
            nonlocal surprises
            if self._stopping.is_set():
                raise asyncio.CancelledError
            try:
                return await asyncio.wrap_future(self._lanes.submit(job, surprises >= _TRIES_AT_THE_UNEXPECTED))
            except Exception as error:
                surprises += not isinstance(error, DaichoError)
                if self.busy[place] != (problem := describe(error)) and not self._stopping.is_set():
                    logger.warning("%s: %s", place.topic, problem)
                self.busy[place] = problem
                raise

        self.busy[place] = None
        try:
            return await AsyncRetrying(wait=_BACK_OFF)(attempt)
        finally:
            self.busy.pop(place, None)

    async def _commit(self, app: Any) -> None:
        due = {place: offset for place, offset in self._uncommitted.items() if place in self.places}
        if due and await app.consumer._commit({TP(*place): offset for place, offset in due.items()}):
            self._uncommitted = {place: n for place, n in self._uncommitted.items() if due.get(place) != n}

    async def _on_assigned(self, app: Any, assigned: Collection[Any], **_: object) -> None:
        self.places = frozenset(Place(each.topic, each.partition) for each in assigned)
        self._work.assigned(self.places)

    async def _on_revoked(self, app: Any, revoked: Collection[Any], **_: object) -> None:
        self.places = frozenset()
        await asyncio.to_thread(self._work.hand_over)


class _DaemonThread(WorkerThread):  # type: ignore[misc]
    """A consumer that hangs on a lost broker must not keep the process alive, nor block the loop that stops it."""

    def __init__(self, service: Any, **options: Any) -> None:
        super().__init__(service, **options)
        self.daemon = True

    def run(self) -> None:
        # A failure has already crashed the application. aiokafka cancels if it is stopped while a broker is away.
        with suppress(Exception, asyncio.CancelledError):
            super().run()

    def stop(self) -> None:
        self.is_stopped.wait(_PATIENCE_AT_STOP)


def credentials(settings: KafkaSettings) -> Any:
    """The SASL and TLS settings, as Faust takes them."""
    context = tls_context(settings)
    if settings.kafka_sasl_token_command:
        provider = token_provider(settings.kafka_sasl_token_command.get_secret_value())
        return faust.OAuthCredentials(oauth_cb=provider, ssl_context=context)
    if settings.kafka_sasl_password is None:
        return context and faust.SSLCredentials(context)
    return faust.SASLCredentials(
        username=settings.kafka_sasl_username,
        password=settings.kafka_sasl_password.get_secret_value(),
        mechanism=settings.kafka_sasl_mechanism,
        ssl_context=context,
    )


def _cause(error: BaseException) -> str:
    return type(error).__name__ if type(error).__module__.startswith("aiokafka") else describe(error)
