"""A pytest plugin that gives tests a real Kafka broker, a real PostgreSQL server, and systems to migrate from.

DAICHO_TEST_KAFKA (host:port) and DAICHO_TEST_POSTGRES (a URL) name running servers to use instead of starting them.
The session's servers are shared, so a test that stops one starts its own, with `own_kafka` or `own_postgres`.
"""

import os
import shutil
import uuid
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from dev.kafka import Kafka
from dev.kafka_jars import jars, java
from dev.network import Network
from dev.postgres import Postgres
from dev.process import NotInstalled

# Read once, so that a test may clear the DAICHO_* variables.
RUNNING_KAFKA = os.environ.get("DAICHO_TEST_KAFKA")
RUNNING_POSTGRES = os.environ.get("DAICHO_TEST_POSTGRES")
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "daicho"
"""Where `make test-tools` puts what it fetches."""


def missing(what: str):
    """Skip a test whose real component is not on this machine. CI skips nothing, so there it fails."""
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"needs {what}; CI skips nothing", pytrace=False)
    pytest.skip(f"needs {what}")


def own_kafka(folder, brokers=1, **options) -> Kafka:
    """A cluster for a `with` block, which the test may stop, kill, pause and restart."""
    try:
        java()
        jars()
    except NotInstalled as error:
        missing(str(error))
    return Kafka(folder, brokers, **options)


def own_postgres(**options) -> Postgres:
    """A server for a `with` block, which the test may stop, kill, pause and restart."""
    try:
        return Postgres(**options)
    except NotInstalled as error:
        missing(str(error))


def own_network() -> Network:
    """Network namespaces for a `with` block, whose links the test may cut."""
    try:
        return Network()
    except NotInstalled as error:
        missing(str(error))


@contextmanager
def fresh_database(server_url):
    """The URL of a new database, which is dropped at the end."""
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    try:
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
    finally:
        with psycopg.connect(server_url, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def delete_topics(admin, prefix):
    if made := [topic for topic in admin.list_topics(timeout=30).topics if topic.startswith(prefix)]:
        for deletion in admin.delete_topics(made).values():
            deletion.exception()


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """The shared broker, at `kafka.bootstrap`."""
    if RUNNING_KAFKA:
        yield SimpleNamespace(bootstrap=RUNNING_KAFKA)
    else:
        with own_kafka(tmp_path_factory.mktemp("kafka")) as cluster:
            yield SimpleNamespace(bootstrap=cluster.bootstrap)


@pytest.fixture(scope="session")
def postgres():
    """The shared server, whose superuser connects at `postgres.url`."""
    if RUNNING_POSTGRES:
        yield SimpleNamespace(url=RUNNING_POSTGRES)
    else:
        with own_postgres() as server:
            yield SimpleNamespace(url=server.url)


@pytest.fixture(scope="session")
def kafka_admin(kafka):
    from confluent_kafka.admin import AdminClient

    return AdminClient({"bootstrap.servers": kafka.bootstrap, "log_level": 0})


@pytest.fixture
def kafka_topic(kafka_admin):
    """A name that no topic has. Topics whose names start with it are deleted after the test."""
    name = f"test-{uuid.uuid4().hex[:16]}"
    yield name
    delete_topics(kafka_admin, name)


@pytest.fixture
def postgres_url(postgres):
    """The URL of an empty database."""
    with fresh_database(postgres.url) as url:
        yield url


@pytest.fixture(scope="session")
def pgvector():
    """A server apart from the shared one, so a test may stop it."""
    if not (TOOLS / "pgvector" / "ready").exists():
        missing("PostgreSQL with pgvector (make test-tools)")
    with Postgres(environment=TOOLS / "pgvector") as server:
        yield server


@pytest.fixture(scope="session")
def memory_server():
    """The command that runs the reference MCP memory server."""
    script = TOOLS / "mcp-memory/node_modules/@modelcontextprotocol/server-memory/dist/index.js"
    if not (script.exists() and shutil.which("node")):
        missing("Node.js and the reference MCP memory server (make test-tools)")
    return ["node", str(script)]
