"""Clients write, read and erase while their shards are committed, closed, copied and repaired under them.

The requests are seeded, and the threads' timing is not. `make fuzz` runs more seeds.
"""

import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from daicho.projections.store import catalogue
from daicho.projections.store.files import vector_store
from daicho.projections.store.upkeep import copying, rewriting
from tests.conftest import EXAMPLES
from tests.support.harm import WITH_VECTORS, operator_of
from tests.support.inspection import files_holding
from tests.support.nodes import FakeClock, eventually

SEEDS = range(max(1, EXAMPLES // 100))
ROUNDS, STEPS = 2, min(30, max(14, EXAMPLES // 4))
TOPICS = ["harbour", "lantern", "orchard", "granite"]


class User:
    """Knows what its identity should hold. Each text has a word that no other has."""

    def __init__(self, client, name, seed):
        self.client, self.name, self.draw = client, name, random.Random(f"{seed} {name}")
        self.words = {}
        """Those of all an item's versions, by its id."""
        self.memories, self.forgotten, self.erased, self.count = {}, set(), [], 0

    def work(self):
        steps = {self.remember: 6, self.ingest: 3, self.write: 3, self.update: 5, self.recall: 5, self.forget: 2}
        steps |= {self.erase: 2, self.erase_all: 0.2}
        for step in self.draw.choices(list(steps), list(steps.values()), k=STEPS):
            step()
            assert {each.id: each.content for each in self.client.list(limit=1000).memories} == {
                id: content for id, content in self.memories.items() if id not in self.forgotten
            }

    def store(self, send, repeats=1):
        self.count += 1
        word = f"{self.name}{self.count}x"
        text = f"Parcel {word} went to the {self.draw.choice(TOPICS)} as p{self.draw.getrandbits(20):x}q. " * repeats
        self.words.setdefault(id := send(text.strip()), []).append(word)
        return id, text.strip()

    def remember(self):
        self.memories.update([self.store(lambda text: self.client.remember(text).memory.id)])

    def ingest(self):
        def send(text):
            self.client.ingest("talk", [{"role": "user", "content": text}], extract=False)
            return self.client.messages("talk", limit=1000).messages[-1].id

        self.store(send, self.draw.choice([1, 1, 100]))

    def write(self):
        name = self.draw.choice(TOPICS)
        self.store(lambda text: self.client.put_document("notes", name, text).document.id, self.draw.choice([1, 400]))

    def update(self):
        if id := self.choose(self.memories.keys() - self.forgotten):
            self.memories.update([self.store(lambda text: self.client.update(id, content=text) and id)])

    def recall(self):
        for hit in self.client.recall(f"parcel {self.draw.choice(TOPICS)}").hits:
            assert hit.id in self.words.keys() - self.forgotten
            assert hit.content == self.memories.get(hit.id, hit.content)

    def forget(self):
        if id := self.choose(self.memories):
            (self.client.restore if id in self.forgotten else self.client.forget)(id)
            self.forgotten ^= {id}

    def erase(self):
        if id := self.choose(self.words):
            self.client.erase(id, now=self.draw.random() < 0.3)
            self.erased += self.words.pop(id)
            self.memories.pop(id, None)

    def erase_all(self):
        self.client.erase(everything=True)
        self.erased += [word for words in self.words.values() for word in words]
        self.words, self.memories = {}, {}

    def choose(self, ids):
        return self.draw.choice([id for id in self.words if id in ids] or [None])

    def view(self):
        found = [self.client.recall(f"parcel {topic}", dry_run=True).hits for topic in TOPICS]
        return found, self.client.list(limit=1000).memories, list(self.client.export())[1:]


def meddle(live, draw, done):
    """All that the background workers do at their intervals, and a repair now and then."""
    generation = live.generation

    def repair():
        live.rewriter.repair(draw.choice(generation.catalogue.shard_keys()))

    while not done.wait(draw.uniform(0, 0.3)):
        draw.choices([generation.commit, generation.trim_cache, live.rewriter.tidy, repair], [8, 4, 4, 0.5])[0]()


@pytest.fixture
def tiny_thresholds(monkeypatch):
    for module, values in {
        catalogue: {"_BUCKETS": 2, "_FEWEST_BUCKETS": 2, "_MOST_OPEN": 1},
        copying: {"_LARGE_IDENTITY": 3 * STEPS // 2, "_SPARE_VERSIONS": -30},
        rewriting: {"_ROWS_BETWEEN_LOOKS": 15},
        vector_store: {"_MOST_RECENT_BYTES": 40 * 128, "_BATCH": 7},
    }.items():
        for name, value in values.items():
            monkeypatch.setattr(module, name, value)
    restore = partial(sys.setswitchinterval, sys.getswitchinterval())
    sys.setswitchinterval(1e-4)
    yield
    restore()


@pytest.mark.parametrize("seed", SEEDS)
def test_what_is_served_through_it_all_is_what_a_replay_serves(start_node, tiny_thresholds, seed):
    node, draw = start_node(cache_mb=seed % 2, clock=FakeClock(), **WITH_VECTORS), random.Random(seed)
    users = [User(node.client(name), name, seed) for name in ("ann", "bob", "cyd")]
    for round in range(ROUNDS):
        if round:
            node.node.storage.generations.live.generation.commit = lambda: None  # as in a crash
            node.restart()
        done = threading.Event()
        with ThreadPoolExecutor(len(users) + 1) as threads:
            meddling = threads.submit(meddle, node.node.storage.generations.live, draw, done)
            try:
                list(threads.map(User.work, users))
            finally:
                done.set()
            meddling.result()
    node.services.lifecycle.recall_log.flush()  # or the last recalls would raise some scores later on
    node.settle()
    eventually(lambda: all(each.completed_at for user in users for each in user.client.erasures().erasures))

    operator, served = operator_of(node), [user.view() for user in users]
    assert operator.quarantine().entries == []
    assert operator.verify().findings == []
    with node.node.storage.generations.live.rewriter.lock:
        assert files_holding(node.data, next(word for user in users for word, *_ in user.words.values()))
        assert files_holding(node.data, *(word for user in users for word in user.erased)) == []
    assert operator.replay().matches
    node.settle()
    assert [user.view() for user in users] == served
