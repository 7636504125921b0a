"""A pytest plugin that gives tests clusters of nodes on one Kafka topic and one database."""

import base64
import os
import uuid
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from types import SimpleNamespace

import pytest

from tests.support.nodes import Running, eventually
from tests.support.servers import delete_topics, fresh_database


@contextmanager
def new_cluster(kafka, kafka_admin, postgres, folder):
    """`start(name)` adds a node in this process. `settings` are those that all of them share."""
    topic = f"test-{uuid.uuid4().hex[:16]}"
    with ExitStack() as stack:
        stack.callback(delete_topics, kafka_admin, topic)
        settings = {
            "kafka": kafka.bootstrap,
            "kafka_topic": topic,
            "kafka_partitions": 2,
            "kafka_session_seconds": 6,
            "keystore": stack.enter_context(fresh_database(postgres.url)),
            "master_key": base64.b64encode(os.urandom(32)).decode(),
            "purge_seconds": 0,
        }

        def start(name, kind=Running, **changes):
            return stack.enter_context(closing(kind(folder / name, **settings | changes)))

        yield SimpleNamespace(start=start, settings=settings, topic=topic)


@pytest.fixture
def cluster(kafka, kafka_admin, postgres, tmp_path):
    with new_cluster(kafka, kafka_admin, postgres, tmp_path) as made:
        yield made


@pytest.fixture(scope="module")
def pair(kafka, kafka_admin, postgres, tmp_path_factory):
    """Two nodes, `a` and `b`, for tests that stop neither. Each test uses identities of its own."""
    with new_cluster(kafka, kafka_admin, postgres, tmp_path_factory.mktemp("pair")) as made:
        made.a, made.b = made.start("a"), made.start("b")
        yield made


def identities_by_partition(running, prefix="user"):
    """A name in each partition, in their order."""
    log, found, numbers = running.node.storage.log, {}, count(10)
    while len(found) < log.partitions:
        number = next(numbers)
        found.setdefault(log.partition_of(running.services.authenticator.subject_of(f"{prefix}{number}")), number)
    return [f"{prefix}{number}" for _, number in sorted(found.items())]


def holder_of(nodes, identity):
    partition = nodes[0].node.storage.log.partition_of(nodes[0].services.authenticator.subject_of(identity))
    return next((node for node in nodes if partition in node.services.member.served.partitions), None)


def await_shares(nodes):
    """Until the nodes of a set each have some partitions, which no other has, and they all know it."""

    def is_shared():
        members = [node.services.member for node in nodes]
        entries = {member.peers.node_id: member.registration.entry for member in members}
        held = [partition for entry in entries.values() for partition in entry.serving]
        return (
            sorted(held) == list(range(nodes[0].node.storage.log.partitions))
            and all(entry.serving == entry.files != [] and not entry.embedding for entry in entries.values())
            and all(member.peers.running.get(id) == entry for member in members for id, entry in entries.items())
        )

    eventually(is_shared)
