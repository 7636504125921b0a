import uuid
from contextlib import closing

import pytest

from daicho.schemas.wire.recall import RecallRequest
from tests.support.nodes import FakeClock, Running
from tests.support.scripted_llm import ScriptedLlm

UNHURRIED = {"sweep_seconds": 86_400}
"""The settings of a node that sweeps only when a test tells it to."""


class Life:
    """One identity on a node whose clock the test moves. Its client's verbs are its own."""

    def __init__(self, node, clock, identity=None):
        self.node, self.clock = node, clock
        self.identity = identity or uuid.uuid4().hex
        self.client = node.client(self.identity)
        self.caller = node.caller(self.identity)

    def __getattr__(self, verb):
        return getattr(self.client, verb)

    def store(self, content, **more):
        reply = self.client.remember(content, **more)
        assert reply.status == "stored", reply
        return reply.memory.id

    def repeat(self, content, **more):
        """A repeat that the gate can't refuse: another memory, corrected to say the same."""
        id = self.store(f"Placeholder {uuid.uuid4().hex[:6]} exists", **more)
        self.client.update(id, content=content)
        return id

    def contents(self):
        return sorted(memory.content for memory in self.client.list(domain="*").memories)

    def found(self, query):
        return [hit.id for hit in self.client.recall(query).hits]

    def sweep(self):
        self.node.services.lifecycle.sweep()

    def work(self, days, query="nothing in particular"):
        """Recall once on each of the next days."""
        for _ in range(days):
            self.clock.advance(days=1)
            self.node.services.recalls.recall(self.caller, RecallRequest(query=query))
            self.node.services.lifecycle.recall_log.flush()
        self.sweep()


@pytest.fixture(scope="package")
def shared(tmp_path_factory):
    clock = FakeClock()
    with ScriptedLlm() as model:
        options = UNHURRIED | model.settings(["small"]) | {"auto_consolidate": False, "sensitive": "allow"}
        with closing(Running(tmp_path_factory.mktemp("shared") / "data", clock=clock, **options)) as node:
            yield node, clock, model


@pytest.fixture
def life(shared):
    """A new identity on a node that the tests share, and that consolidates only when asked."""
    node, clock, _ = shared
    return Life(node, clock)


@pytest.fixture
def model(shared):
    """That node's small LLM."""
    model = shared[2]
    model.calls.clear()
    model.script("Summary", {"summary": ""})
    return model


@pytest.fixture
def start_life(start_node):
    """`start_life(**settings)` gives an identity on a node of its own."""

    def start(identity=None, **settings):
        clock = FakeClock()
        return Life(start_node(clock=clock, **UNHURRIED | settings), clock, identity)

    return start


@pytest.fixture
def life_on_each_log(ledger, life, model, start_life):
    """`life`, and then the like on Kafka."""
    return start_life(**ledger, **model.settings(["small"]), auto_consolidate=False) if ledger else life
