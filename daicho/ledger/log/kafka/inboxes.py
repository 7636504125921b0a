"""The topics beside the ledger, which are the inboxes and the extraction queue, and the group that reads them."""

import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)

from daicho.errors import Conflict, Misconfigured, Unavailable
from daicho.ledger.log.kafka.client import ACCESS_ERRORS, failure, open_client
from daicho.ledger.log.kafka.offsets import EARLIEST, LATEST, OffsetReader, Place
from daicho.ledger.log.kafka.topic import new_topic
from daicho.settings.kafka import KafkaSettings

_HOUR_MS = 3_600_000
_TRY_MS = 5000  # so that a frozen broker is dropped


class Span(NamedTuple):
    """A partition's records that the group has yet to handle."""

    first: int
    end: int


class SideTopics:
    def __init__(self, settings: KafkaSettings) -> None:
        self.group = f"{settings.kafka_topic}.workers"
        self.extraction = f"{settings.kafka_topic}.extraction"
        self._inbox_prefix = f"{settings.kafka_topic}.inbox."
        self._settings = settings
        self._timeout = settings.kafka_timeout
        # The client would remember for minutes that a partition had no leader.
        config = {"socket.timeout.ms": _TRY_MS, "topic.metadata.refresh.interval.ms": 2000}
        self._admin: AdminClient | None = open_client(AdminClient, settings, config)
        self._offset_reader = OffsetReader(settings, self.group, config)

    def key_of(self, inbox: str) -> str:
        return inbox.removeprefix(self._inbox_prefix)

    def inboxes(self) -> list[Place]:
        with self._asking("list the inboxes") as admin:
            topics = admin.list_topics(timeout=self._timeout).topics
        named = [topic for name, topic in topics.items() if name.startswith(f"{self._inbox_prefix}key_")]
        return sorted(Place(str(topic.topic), number) for topic in named for number in topic.partitions)

    def create(self, name: str, partitions: int, retention_hours: float) -> int:
        """Create a topic unless it exists, and return its partition count."""
        with self._asking(f"create topic {name}") as admin:
            cluster = admin.list_topics(name, timeout=self._timeout)
            if existing := cluster.topics[name].partitions:
                return len(existing)
            retention = int(retention_hours * _HOUR_MS)
            # Only a closed segment expires, and by default one stays open for a week.
            brief = {"retention.ms": str(retention), "segment.ms": str(min(retention, _HOUR_MS))}
            topic = new_topic(name, partitions, len(cluster.brokers), brief)
            with _ignoring(KafkaError.TOPIC_ALREADY_EXISTS):
                admin.create_topics([topic], request_timeout=self._timeout)[name].result()
            deadline = time.monotonic() + self._timeout
            while not (made := admin.list_topics(name, timeout=self._timeout).topics[name].partitions):
                if time.monotonic() > deadline:
                    raise Unavailable(f"topic {name} has not appeared yet; it is safe to retry")
                time.sleep(0.05)
            return len(made)

    def allow(self, topic: str, principal: str) -> None:
        """Let a principal write to a topic, and nothing more."""
        resource = (ResourceType.TOPIC, topic, ResourcePatternType.LITERAL)
        binding = AclBinding(*resource, principal, "*", AclOperation.WRITE, AclPermissionType.ALLOW)
        with self._asking("create an ACL") as admin:
            admin.create_acls([binding], request_timeout=self._timeout)[binding].result()

    def delete(self, topic: str) -> None:
        """Delete a topic. Its ACLs go too, where this node may remove them, or they would hold for its successor."""
        anyone: Any = None
        resource = (ResourceType.TOPIC, topic, ResourcePatternType.LITERAL)
        rules = AclBindingFilter(*resource, anyone, anyone, AclOperation.WRITE, AclPermissionType.ALLOW)
        with self._asking(f"delete topic {topic}") as admin:
            with _ignoring(KafkaError.UNKNOWN_TOPIC_OR_PART):
                admin.delete_topics([topic], request_timeout=self._timeout)[topic].result()
            with _ignoring(KafkaError.SECURITY_DISABLED, KafkaError.CLUSTER_AUTHORIZATION_FAILED):
                admin.delete_acls([rules], request_timeout=self._timeout)[rules].result()

    def backlog(self, places: Collection[Place]) -> dict[Place, Span]:
        if not places:
            return {}
        with self._asking("measure the inboxes"):
            committed = self._offset_reader.committed(places, self._timeout)
            starts = self._offset_reader.offsets(places, EARLIEST, self._timeout)
            ends = self._offset_reader.offsets(places, LATEST, self._timeout)
        return {place: Span(max(starts[place], committed.get(place, 0)), ends[place]) for place in places}

    def read(self, place: Place, span: Span) -> list[tuple[int, bytes]]:
        """The offsets and values of the records in a span, read outside the group."""
        config = {
            "group.id": self.group,
            "enable.auto.commit": False,
            "auto.offset.reset": "earliest",
            "enable.partition.eof": True,
            "isolation.level": "read_uncommitted",
        }
        found: list[tuple[int, bytes]] = []
        with closing(open_client(Consumer, self._settings, config)) as consumer:
            consumer.assign([TopicPartition(*place, span.first)])
            while (message := consumer.poll(self._timeout)) is not None:
                if (error := message.error()) and error.code() != KafkaError._PARTITION_EOF:
                    raise failure(self._settings, f"read {place.topic}", error)
                if error or (offset := message.offset() or 0) >= span.end:
                    return found
                found.append((offset, message.value() or b""))
        raise Unavailable(f"topic {place.topic} gave no record within {self._timeout:g} s")

    def close(self) -> None:
        self._admin = None
        self._offset_reader.close()

    @contextmanager
    def _asking(self, action: str) -> Iterator[AdminClient]:
        if (admin := self._admin) is None:
            raise Unavailable("the node is stopping; it is safe to retry")
        try:
            admin.poll(0)
            yield admin
        except KafkaException as exception:
            error = exception.args[0]
            if error.code() == KafkaError.SECURITY_DISABLED:
                raise Conflict("the brokers have no authorizer, so they keep no ACLs: name no principal") from None
            if error.code() in (*ACCESS_ERRORS, KafkaError.GROUP_AUTHORIZATION_FAILED):
                raise Misconfigured(
                    f"Kafka does not let this node {action}: allow it all operations on the topics and groups that "
                    f"start with {self._settings.kafka_topic} and, for ACLs, Alter on the cluster"
                ) from None
            raise failure(self._settings, action, error) from None


@contextmanager
def _ignoring(*codes: int) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        if error.args[0].code() not in codes:
            raise
