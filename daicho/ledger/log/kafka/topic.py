"""Creates the ledger's topic on first start, and refuses one that would lose records."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ClusterMetadata,
    ConfigResource,
    ResourceType,
    TopicMetadata,
)
from confluent_kafka.cimpl import NewTopic

from daicho.errors import Misconfigured, Unavailable
from daicho.ledger.log import MAX_RECORD_BYTES
from daicho.ledger.log.kafka.client import failure, logger, open_client
from daicho.settings.kafka import KafkaSettings

MAX_BATCH_BYTES = MAX_RECORD_BYTES + 10_000  # The largest record with its framing; under Kafka's default limit.

# Each setting that the ledger needs, and what any other value would do.
REQUIRED = {
    "retention.ms": ("-1", "deletes old records"),
    "retention.bytes": ("-1", "deletes old records"),
    "cleanup.policy": ("delete", "keeps one record for each identity"),
    "unclean.leader.election.enable": ("false", "can drop acknowledged records"),
}


class Layout(NamedTuple):
    """The brokers' addresses, and the brokers that hold each partition."""

    addresses: dict[int, tuple[str, int]]
    replicas: dict[int, list[int]]
    in_sync: dict[int, list[int]]
    min_in_sync: int

    @property
    def is_replicated(self) -> bool:
        return any(len(brokers) > 1 for brokers in self.replicas.values())

    def could_acknowledge(self, partition: int, brokers: set[int]) -> bool:
        """Whether these brokers could have taken a write without the others."""
        if self.min_in_sync == 1:
            return not brokers.isdisjoint(self.in_sync[partition])
        return len(brokers) >= self.min_in_sync


def prepare_topic(settings: KafkaSettings) -> Layout:
    """Create the topic unless it exists, and check it."""
    return _Preparation(settings).run()


def new_topic(name: str, partitions: int, brokers: int, changes: Mapping[str, str] | None = None) -> NewTopic:
    """The safest topic that so many brokers can hold, but for `changes` to its settings."""
    config = {setting: value for setting, (value, _) in REQUIRED.items()}
    config["max.message.bytes"] = str(MAX_BATCH_BYTES)
    if brokers >= 3:
        config["min.insync.replicas"] = "2"
    else:
        # With no second copy assured, only the disk stands between an acknowledged write and a power cut.
        config |= {"min.insync.replicas": "1", "flush.messages": "1"}
    config |= changes or {}
    return NewTopic(name, num_partitions=partitions, replication_factor=min(brokers, 3), config=config)


def check_config(topic: str, config: Mapping[str, str]) -> None:
    """Raise Misconfigured, with the command that mends it, if the topic could lose or refuse a record."""
    faults = {name: rule for name, rule in REQUIRED.items() if config.get(name, rule[0]) != rule[0]}
    if int(config.get("max.message.bytes", MAX_BATCH_BYTES)) < MAX_BATCH_BYTES:
        faults["max.message.bytes"] = (str(MAX_BATCH_BYTES), "refuses large records")
    if faults:
        causes = "; ".join(f"{name}={config[name]} {harm}" for name, (_, harm) in faults.items())
        fixes = ",".join(f"{name}={value}" for name, (value, _) in faults.items())
        raise Misconfigured(
            f"topic {topic} cannot hold a ledger ({causes}): "
            f"run kafka-configs.sh --bootstrap-server HOST:PORT --alter --topic {topic} --add-config {fixes}"
        )


class _Preparation:
    """Tries until the time-out, since brokers may be starting and other nodes may be creating the topic too."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._name = settings.kafka_topic
        self._deadline = time.monotonic() + settings.kafka_timeout
        self._tries = 0
        self._connection_errors: list[KafkaError] = []
        self._admin = open_client(AdminClient, settings, {"error_cb": self._connection_errors.append})

    def run(self) -> Layout:
        while True:
            try:
                return self._attempt()
            except KafkaException as error:
                problem = failure(self._settings, f"open topic {self._name}", self._cause(error.args[0]))
                if not isinstance(problem, Unavailable):
                    raise problem from error
                if time.monotonic() >= self._deadline:
                    hint = "check that a broker runs there, and DAICHO_KAFKA_SECURITY_PROTOCOL"
                    raise Unavailable(f"{problem}: {hint}") from error
                self._tries += 1
                time.sleep(0.05)

    def _attempt(self) -> Layout:
        cluster = self._metadata()
        topic = cluster.topics[self._name]
        if topic.error is not None and topic.error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
            self._create()
            topic = self._metadata().topics[self._name]
        if topic.error is not None:
            raise KafkaException(topic.error)
        if any(partition.leader < 0 for partition in topic.partitions.values()):
            raise KafkaException(KafkaError(KafkaError.LEADER_NOT_AVAILABLE))
        config = self._check(topic, len(cluster.brokers))
        return Layout(
            addresses={id: (str(broker.host), broker.port) for id, broker in cluster.brokers.items()},
            replicas={number: partition.replicas for number, partition in topic.partitions.items()},
            in_sync={number: partition.isrs for number, partition in topic.partitions.items()},
            min_in_sync=int(config.get("min.insync.replicas", 1)),
        )

    def _create(self) -> None:
        topic = new_topic(self._name, self._settings.kafka_partitions, max(1, len(self._metadata().brokers)))
        try:
            self._admin.create_topics([topic], request_timeout=self._left())[self._name].result()
        except KafkaException as error:
            code = error.args[0].code()
            if code in (KafkaError.POLICY_VIOLATION, KafkaError.INVALID_CONFIG):
                problem = failure(self._settings, f"create topic {self._name}", error.args[0])
                raise Misconfigured(f"{problem}: have the cluster's operator create it") from error
            if code != KafkaError.TOPIC_ALREADY_EXISTS:
                raise

    def _check(self, topic: TopicMetadata, brokers: int) -> dict[str, str]:
        resource = ConfigResource(ResourceType.TOPIC, self._name)
        entries = self._admin.describe_configs([resource], request_timeout=self._left())[resource].result()
        config = {name: entry.value for name, entry in entries.items() if entry.value is not None}
        check_config(self._name, config)
        replicas = min(len(partition.replicas) for partition in topic.partitions.values())
        if replicas == 1 and brokers > 1:
            logger.warning(
                "Topic %s has one replica, so one lost disk loses records: add more with kafka-reassign-partitions.sh",
                self._name,
            )
        if replicas >= 3 and config.get("min.insync.replicas") == "1":
            logger.warning(
                "Topic %s can acknowledge a write on one broker alone: set min.insync.replicas=2", self._name
            )
        return config

    def _metadata(self) -> ClusterMetadata:
        # In growing slices, so that a refused password is reported early and a slow broker is still heard.
        return self._admin.list_topics(self._name, timeout=min(self._left(), 1.0 + self._tries))

    def _cause(self, error: KafkaError) -> KafkaError:
        """A request that found no connection says only that; the reason comes through the error callback."""
        self._admin.poll(0)
        reasons = [each for each in self._connection_errors if each.code() != KafkaError._ALL_BROKERS_DOWN]
        return reasons[-1] if reasons and error.code() in (KafkaError._TRANSPORT, KafkaError._TIMED_OUT) else error

    def _left(self) -> float:
        return max(0.1, self._deadline - time.monotonic())
