"""A pytest plugin that gives tests clusters of nodes on one Kafka topic and one database."""

import base64
import os
import uuid
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import pytest

from tests.support.nodes import Running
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
