"""One identity's size, and one processor's failure, harm nobody else."""

import random
import shutil
import threading

import pytest

from daicho.processors.monitoring.metrics import Metrics
from daicho.projections.store import feed
from daicho.projections.store.files import database
from daicho.schemas.events import MemoryStored
from tests.support.harm import contents, operator_of
from tests.support.nodes import eventually
from tests.support.stand_ins import HashingEmbedder

WORDS = [f"w{number:x}q" for number in range(5000)]


def long_text(size, seed):
    draw = random.Random(seed)
    return f"Report {seed}. " + "\n".join(" ".join(draw.choices(WORDS, k=15)) + "." for _ in range(size // 91))


def ingest_long_messages(client, count):
    for number in range(count):
        client.ingest("logs", [{"role": "tool", "content": long_text(500_000, number)}], extract=False)


def rewrite_a_long_document(client, count):
    for number in range(count):
        client.put_document("notes", "report.md", long_text(125_000, number))


@pytest.mark.parametrize(
    ("bloat", "count", "memory_limit"),
    [
        (ingest_long_messages, 8, "24MB"),
        (rewrite_a_long_document, 32, "24MB"),
        pytest.param(ingest_long_messages, 400, None, marks=[pytest.mark.large, pytest.mark.timeout(3600)]),
        pytest.param(rewrite_a_long_document, 2400, None, marks=[pytest.mark.large, pytest.mark.timeout(3600)]),
    ],
)
def test_an_identity_with_more_text_than_duckdb_may_hold_stops_nobody(
    start_node, monkeypatch, bloat, count, memory_limit
):
    if memory_limit:
        monkeypatch.setitem(database._CONFIG, "memory_limit", memory_limit)
    node = start_node()
    large, small = node.client("large"), node.client("small")
    small.remember("The gate code changes on Mondays")
    doomed = large.remember("The old depot was in Leeds").memory
    bloat(large, count)

    def all_are_served():
        assert contents(small) == ["The gate code changes on Mondays"]
        assert small.recall("gate code").hits
        assert large.recall(f"Report {count - 1}").hits[0].content.count(f"Report {count - 1}.") == 1

    node.restart()
    all_are_served()
    large.erase(doomed.id, now=True)
    node.stop()
    shutil.rmtree(node.data / "read-models")
    node.start()
    all_are_served()
    assert sum(1 for _ in large.export()) == count


def test_a_subscriber_that_raises_or_never_reads_leaves_the_fold_alone(node, monkeypatch):
    monkeypatch.setattr(feed, "_MOST_WAITING", 2)
    monkeypatch.setattr(Metrics, "_count", lambda self, fact: 1 / 0)
    with node.node.storage.read_models.live() as generation:
        idle = generation.sources.feed.subscribe(MemoryStored)
    alice, notes = node.client(), [f"Crate {name} has arrived" for name in "ABC"]

    for note in notes:
        alice.remember(note)

    assert "ZeroDivisionError" in eventually(lambda: node.services.metrics.worker.problem)
    assert contents(alice) == notes
    facts, is_whole = idle.take()
    assert (len(facts), is_whole) == (2, False)
    operator = operator_of(node)
    assert operator.verify().ok
    assert operator.replay().matches


def test_a_long_message_takes_turns_with_other_identities_at_the_embedder(start_node):
    class Gated(HashingEmbedder):
        def embed(self, texts):
            if len(texts) > 1:
                batches.append(texts)
                assert go.wait(60)
            return super().embed(texts)

    batches, go = [], threading.Event()
    node = start_node(embedder="hashing", embedders=lambda settings: Gated())
    try:
        ingest_long_messages(node.client("large"), 1)
        eventually(lambda: batches)
        turns = [{"role": "user", "content": f"The {thing} arrived"} for thing in ("crate", "barrel")]
        node.client("small").ingest("s", turns, extract=False)
    finally:
        go.set()
    node.settle()

    assert next(n for n, texts in enumerate(batches) if "The crate arrived" in texts) == 1
    assert len(batches) > 20


def test_identities_that_leave_a_small_cache_come_back_whole(start_node):
    node = start_node(cache_mb=0, embedder="hashing", embedders=lambda settings: HashingEmbedder())
    clients = {name: node.client(name) for name in ("ann", "bob", "cy")}
    for round in range(3):
        for name, client in clients.items():
            client.remember(f"Parcel {name}{round} is at the depot")
        with node.node.storage.read_models.live() as generation:
            generation.trim_cache()
    node.settle()

    for name, client in clients.items():
        found = {hit.content: "vector" in hit.channels for hit in client.recall("Parcel is at the depot").hits}
        assert found == {f"Parcel {name}{round} is at the depot": True for round in range(3)}
