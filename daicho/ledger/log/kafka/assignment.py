"""A replica set's consumer group. It only shares out the ledger's partitions: no record is read through it."""

from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from daicho.errors import Misconfigured
from daicho.ledger.log.kafka.client import failure, open_client
from daicho.settings.kafka import KafkaSettings

_LONGEST_POLL_INTERVAL_MS = 300_000


class Assignment:
    """For one thread, which must `poll`. `partitions` is None while this node is not a member."""

    def __init__(self, settings: KafkaSettings, node_id: str) -> None:
        self.partitions: frozenset[int] | None = None
        self._settings = settings
        self._group = f"{settings.kafka_topic}.set.{settings.replica_set}"
        session_ms = int(settings.kafka_session_seconds * 1000)
        config = {
            "client.id": f"daicho-{node_id}",
            "group.id": self._group,
            "partition.assignment.strategy": "cooperative-sticky",  # Every move is a rebuild, so there should be few.
            "session.timeout.ms": session_ms,
            "heartbeat.interval.ms": min(1000, session_ms // 4),
            "max.poll.interval.ms": _LONGEST_POLL_INTERVAL_MS,
            "enable.auto.commit": False,
            "auto.offset.reset": "latest",
        }
        self._consumer = open_client(Consumer, settings, config)
        self._consumer.subscribe(
            [settings.kafka_topic], on_assign=self._assigned, on_revoke=self._revoked, on_lost=self._lost
        )

    def poll(self, timeout: float) -> None:
        try:
            message = self._consumer.poll(timeout)
            error = message.error() if message is not None else None
        except KafkaException as exception:
            error = exception.args[0]
        if error is None:
            return
        if error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
            raise Misconfigured(f"Kafka does not let this node join its replica set: allow Read on group {self._group}")
        if error.code() == KafkaError.INVALID_SESSION_TIMEOUT:
            raise Misconfigured("the brokers do not allow this DAICHO_KAFKA_SESSION_SECONDS: choose another")
        raise failure(self._settings, f"take part in group {self._group}", error)

    def close(self) -> None:
        """Leave the group, so that the others get these partitions at once."""
        self._consumer.close()
        self.partitions = None

    def _assigned(self, consumer: Any, added: list[TopicPartition]) -> None:
        consumer.incremental_assign(added)
        consumer.pause(added)
        self.partitions = (self.partitions or frozenset()) | {each.partition for each in added}

    def _revoked(self, consumer: Any, removed: list[TopicPartition]) -> None:
        self.partitions = (self.partitions or frozenset()) - {each.partition for each in removed}

    def _lost(self, consumer: Any, removed: list[TopicPartition]) -> None:
        self.partitions = None
