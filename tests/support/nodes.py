"""A pytest plugin that gives tests real nodes: in this process, or as `daicho serve`.

Vectors are off unless a test names an embedder, since most tests don't need the model's seconds.
`embedder=None` leaves it to the default.
"""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import httpx
import pytest

import daicho
from daicho.api.server import listen
from daicho.errors import DaichoError
from daicho.models.embedders.loading import load_embedder
from daicho.runtime.host import Host
from daicho.runtime.node import Node
from daicho.schemas.wire.keys import KeyRequest
from daicho.settings.all import Settings
from daicho.settings.recall import ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER, RecallSettings
from dev.process import free_port
from tests.support.servers import missing

DAICHO = [sys.executable, "-m", "daicho"]


class FakeClock:
    def __init__(self, now=datetime(2026, 1, 1, tzinfo=UTC)):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


def eventually(condition, seconds=60):
    """The first true value of `condition`. The time limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.03)
    return value


def environment(**settings):
    """The environment of a `daicho` process with these settings."""
    return os.environ | {f"DAICHO_{name.upper()}": str(v) for name, v in ({"embedder": "none"} | settings).items()}


def run_cli(*arguments, input=None, cwd=None, **settings):
    command = [*DAICHO, *map(str, arguments)]
    return subprocess.run(command, env=environment(**settings), input=input, cwd=cwd, capture_output=True, text=True)


class Running:
    """A node in this process, with its HTTP server. `clock` and `embedders` go to the node, the rest are settings."""

    def __init__(self, data, **options):
        self.data = data
        self._options = {"embedder": "none"} | options
        self._clients = ExitStack()
        self._port = 0
        self.start()

    def start(self, **changes):
        self._options |= changes
        settings = {name: value for name, value in self._options.items() if (name, value) != ("embedder", None)}
        parts = {name: settings.pop(name) for name in ("clock", "embedders") if name in settings}
        self.host = Host(Node(Settings(data=self.data, **settings), **parts), listen("127.0.0.1", self._port))
        self.node, self.services, self.url = self.host.node, self.host.node.services, self.host.address.url
        self._port = httpx.URL(self.url).port

    def stop(self):
        self.host.close()

    def restart(self, **changes):
        """On the same port, so clients go on working."""
        self.stop()
        self.start(**changes)

    def key(self, identity="alice", role="owner", **more):
        request = KeyRequest(holder=identity, role=role, **more)
        return self.services.authenticator.issue(request, datetime.now(UTC))[1]

    def caller(self, identity="alice", role="owner", **more):
        """For calling `services` directly."""
        return self.services.authenticator.authenticate(self.key(identity, role, **more))

    def client(self, identity="alice", role="owner", **more):
        return self._clients.enter_context(daicho.connect(self.url, self.key(identity, role, **more)))

    def http(self, identity="alice", role="owner", **more):
        headers = {"Authorization": f"Bearer {self.key(identity, role, **more)}"}
        return self._clients.enter_context(httpx.Client(base_url=self.url, headers=headers, timeout=60, verify=False))

    def settle(self):
        """Wait until projections, vectors and extraction have caught up, and erasures are carried out."""
        eventually(lambda: self.node.settle(1))

    def close(self):
        self._clients.close()
        self.stop()


class Served:
    """`daicho serve` as a process, which a test may kill. Its output is in `log`."""

    def __init__(self, data, command=DAICHO, **settings):
        self.data, self.settings, self.command = data, settings, command
        self.port = free_port()
        self.url = f"http://{settings.get('host', '127.0.0.1')}:{self.port}"
        self.log = data.with_name(f"{data.name}.log")
        self.start()

    def start(self, **changes):
        self.launch(**changes)
        self.await_ready()

    def launch(self, **changes):
        self.settings |= changes
        with self.log.open("a") as log:
            arguments = ["serve", "--data", str(self.data), "--port", str(self.port)]
            self.process = subprocess.Popen([*self.command, *arguments], env=environment(**self.settings), stderr=log)

    def await_ready(self):
        eventually(self._is_ready, 120)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(180) == 0, self.log.read_text()

    def key(self, identity="alice", role="owner"):
        with daicho.open(self.data, "operator", role="operator") as operator:
            return operator.create_key(identity, role=role).key

    def kill(self):
        self.process.kill()
        self.process.wait()

    close = kill

    def _is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return httpx.get(f"{self.url}/readyz", verify=False).is_success and "serving" in self.log.read_text()
        except httpx.TransportError:
            return False


def _factory(kind, tmp_path):
    started = []

    def start(name="data", **options):
        started.append(kind(tmp_path / name, **options))
        return started[-1]

    yield start
    for running in reversed(started):
        running.close()


@pytest.fixture
def start_node(tmp_path, request):
    """`start_node(name="data", **settings)` gives a `Running`."""
    if "ledger" in request.fixturenames:
        request.getfixturevalue("ledger")  # so that its topic is deleted after the nodes stop
    yield from _factory(Running, tmp_path)


@pytest.fixture
def serve(tmp_path):
    """`serve(name="data", **settings)` gives a `Served`."""
    yield from _factory(Served, tmp_path)


@pytest.fixture(params=["embedded", "kafka"])
def ledger(request):
    """The settings of each log in turn."""
    if request.param == "embedded":
        return {}
    broker, topic = request.getfixturevalue("kafka"), request.getfixturevalue("kafka_topic")
    return {"kafka": broker.bootstrap, "kafka_topic": topic, "kafka_partitions": 2}


@pytest.fixture
def node(start_node):
    return start_node()


@pytest.fixture
def any_node(ledger, start_node):
    """A node on each log in turn."""
    return start_node(**ledger)


@pytest.fixture(scope="session")
def embedder():
    """The small English model, loaded once."""
    return _loaded(ENGLISH_EMBEDDER)


@pytest.fixture(scope="session")
def multilingual():
    """The multilingual model, loaded once. It is several times slower, so use it only where the model matters."""
    return _loaded(MULTILINGUAL_EMBEDDER)


def _loaded(name):
    try:
        return load_embedder(RecallSettings(embedder=name))
    except DaichoError as error:
        missing(f"the embedder {name} ({error})")


@pytest.fixture(scope="session")
def with_vectors(embedder):
    """The options of a node that has the small English model."""
    return {"embedder": embedder.name, "embedders": lambda settings: embedder}


@pytest.fixture(scope="session")
def with_multilingual(multilingual):
    """The options of a node that has the multilingual model."""
    return {"embedder": multilingual.name, "embedders": lambda settings: multilingual}
