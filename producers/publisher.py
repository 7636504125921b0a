"""With a `Publisher`, an agent sends memory events straight to its inbox on Kafka, whether or not a node is up."""

import json
import os
import threading
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Protocol, Self

from confluent_kafka import KafkaError, KafkaException, Message, Producer
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from daicho.errors import DaichoError, Forbidden, Invalid, NotFound, TooLarge, Unavailable
from daicho.ledger.log import MAX_RECORD_BYTES
from daicho.ledger.log.kafka.client import ACCESS_ERRORS, failure, open_client
from daicho.ledger.log.kafka.topic import MAX_BATCH_BYTES
from daicho.schemas import inbox
from daicho.schemas.ids import is_id, key_id_of, new_id
from daicho.schemas.wire.cluster import InboxOutcome
from daicho.schemas.wire.fields import parse
from daicho.schemas.wire.messages import Turn
from daicho.settings.all import load_settings

_MISSING = (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError._UNKNOWN_TOPIC, KafkaError._UNKNOWN_PARTITION)


class Outcomes(Protocol):
    """What a client of any node offers."""

    def outcome(self, command_id: str, *, key_id: str | None = None) -> InboxOutcome: ...


class Publisher:
    """Each verb returns its event's command id once Kafka holds the event. Safe to share among threads.

    `key` is an API key or only its id, by default DAICHO_KEY. `settings` override the DAICHO_KAFKA* variables.
    """

    def __init__(self, key: str | None = None, *, identity: str | None = None, **settings: Any) -> None:
        self.key_id = key_id_of(key or os.environ.get("DAICHO_KEY", ""))
        if not (is_id(self.key_id) and self.key_id.startswith("key_")):
            raise Invalid("key: give an API key, or its id")
        self._identity = identity
        self._settings = load_settings(**settings)
        self.topic = inbox.inbox_topic(self._settings.kafka_topic, self.key_id)
        self._connection_error: KafkaError | None = None
        timeout_ms = int(self._settings.kafka_timeout * 1000)
        config = {
            "acks": "all",
            "enable.idempotence": True,
            "linger.ms": 0,
            "message.max.bytes": MAX_BATCH_BYTES,
            "message.timeout.ms": timeout_ms,
            "topic.metadata.propagation.max.ms": timeout_ms // 2,  # so that a missing inbox is told from an outage
            "error_cb": self._note,
        }
        self._producer = open_client(Producer, self._settings, config)
        self._polling = threading.Lock()

    def remember(
        self,
        content: str,
        *,
        attributes: Mapping[str, Any] | None = None,
        source: Mapping[str, str] | None = None,
        supersedes: str | Sequence[str] = (),
        **fields: Any,
    ) -> str:
        """Propose a memory. `fields` are those of the client's `remember`, and `command_id`."""
        try:
            text = None if attributes is None else json.dumps(attributes, ensure_ascii=False)
        except (TypeError, ValueError, RecursionError):
            raise Invalid("attributes: must be plain JSON") from None
        ids = [supersedes] if isinstance(supersedes, str) else supersedes
        return self._publish(
            inbox.MemoryProposed, content=content, attributes=text, supersedes=ids, **(source or {}), **fields
        )

    def ingest(self, session_id: str, messages: Sequence[Mapping[str, Any] | Turn], **fields: Any) -> str:
        """Hand over a conversation's messages. `fields` are `domain`, `extract`, `lessons` and `command_id`."""
        turns = [parse(Turn, message).model_dump(mode="json") for message in messages]
        return self._publish(inbox.MessagesProposed, session_id=session_id, messages=turns, **fields)

    def forget(self, id: str, *, reason: str | None = None, command_id: str | None = None) -> str:
        return self._publish(inbox.ForgetProposed, id=id, reason=reason, command_id=command_id)

    def feedback(
        self,
        outcome: float,
        *,
        recall_id: str | None = None,
        memory_ids: Sequence[str] | None = None,
        command_id: str | None = None,
    ) -> str:
        fields = {"outcome": outcome, "recall_id": recall_id, "memory_ids": memory_ids, "command_id": command_id}
        return self._publish(inbox.FeedbackProposed, **fields)

    def outcome(self, command_id: str, client: Outcomes, timeout: float = 60) -> InboxOutcome:
        """Wait until a node has handled an event. `client` is `daicho.connect(url, key)`."""
        retrying = Retrying(
            retry=retry_if_exception_type(NotFound),
            wait=wait_exponential(multiplier=0.03, exp_base=1.5, max=1),
            stop=stop_after_delay(timeout),
            reraise=True,
        )
        try:
            return retrying(client.outcome, command_id, key_id=self.key_id)
        except NotFound:
            raise Unavailable(f"no node has handled the event after {timeout:g} s; it still waits") from None

    def close(self) -> None:
        with self._polling:
            self._producer.flush(self._settings.kafka_timeout)
            self._producer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _publish(self, kind: type[inbox.InboxEvent], **given: Any) -> str:
        """What a node would refuse for its form alone is refused here."""
        fields = {k: v.isoformat() if isinstance(v, datetime) else v for k, v in given.items() if v is not None}
        event = parse(kind, {"command_id": new_id("cmd"), "identity": self._identity} | fields)
        inbox.check_command_id(event.command_id)
        if isinstance(event, inbox.MemoryProposed | inbox.MessagesProposed | inbox.FeedbackProposed):
            event.request()
        if len(value := inbox.encode_event(event)) > MAX_RECORD_BYTES:
            raise TooLarge(f"the event has {len(value):,} bytes, over Kafka's limit of {MAX_RECORD_BYTES:,}: split it")
        self._deliver(value, event.command_id)
        return event.command_id

    def _deliver(self, value: bytes, command_id: str) -> None:
        reports: list[KafkaError | None] = []

        def report(error: KafkaError | None, message: Message) -> None:
            reports.append(error)

        try:
            self._producer.produce(self.topic, value, partition=0, on_delivery=report)
            while not reports:
                with self._polling:  # One thread's poll may serve another's report.
                    self._producer.poll(0 if reports else 0.1)
        except KafkaException as error:
            reports.append(error.args[0])
        if reports[0] is not None:
            raise self._failure(reports[0], command_id)
        self._connection_error = None

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._connection_error = error

    def _failure(self, error: KafkaError, command_id: str) -> DaichoError:
        if error.code() == KafkaError._MSG_TIMED_OUT:
            error = self._connection_error or error
        if error.code() in _MISSING:
            return NotFound(f"there is no topic {self.topic}: `daicho inbox create {self.key_id}` makes it")
        if error.code() in ACCESS_ERRORS:
            return Forbidden(f"Kafka does not let this user write to {self.topic}: see `daicho inbox create --help`")
        problem = failure(self._settings, "publish", error)
        if isinstance(problem, Unavailable):
            return Unavailable(f"{problem}; the event may have landed, so retry with command_id={command_id!r}")
        return problem
