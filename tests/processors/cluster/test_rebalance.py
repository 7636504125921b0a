"""Nodes of a replica set come and go."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from daicho.errors import Conflict
from tests.processors.migration.driving import hashing, reaches
from tests.support.clusters import await_shares, holder_of, identities_by_partition
from tests.support.inspection import files_holding
from tests.support.nodes import FakeClock, Served, eventually
from tests.support.scripted_llm import ScriptedLlm
from tests.support.stand_ins import HashingEmbedder

EAST = {"replica_set": "east"}


def states(node):
    """By node id."""
    listed = node.client("root", "operator").nodes().nodes
    return {each.id: sorted(held.state for held in each.partitions) for each in listed}


@contextmanager
def writing_and_reading(node, names):
    """Every request must succeed at its first try, and every list must hold every write."""
    stopping = threading.Event()

    def run(http):
        written = 0
        while not stopping.wait(0.05):
            assert http.post("/v1/memories", json={"content": f"Locker {written} is taken."}).status_code == 200
            written += 1
            assert len(http.get("/v1/memories?limit=1000").raise_for_status().json()["memories"]) == written
        return written

    with ThreadPoolExecutor(len(names)) as pool:
        clients = [pool.submit(run, node.http(name)) for name in names]
        try:
            yield
        finally:
            stopping.set()
        assert all(client.result() for client in clients)


def test_a_node_joins_and_leaves_under_load_and_no_request_fails(cluster):
    a = cluster.start("a", **EAST)
    with writing_and_reading(a, identities_by_partition(a)):
        b = cluster.start("b", **EAST)
        await_shares([a, b])
        eventually(lambda: files_holding(b.data, "Locker 0"))
        b.stop()
    assert files_holding(b.data, "Locker 0") == []
    assert states(a) == {a.node.id: ["serving", "serving"], b.node.id: []}

    owner = a.client(identities_by_partition(a)[0])
    erasure = owner.erase(owner.list().memories[0].id).erasure_id
    eventually(lambda: owner.erasure(erasure).completed_at)  # It does not wait for the node that has no files.
    a.restart()  # The last node of a set keeps its files.
    assert a.client("root", "operator").verify().ok


def test_the_old_holder_serves_until_the_new_one_has_its_vectors_and_erasures_reach_both(cluster):
    slow = HashingEmbedder(refused=["Quillfeather"])
    a = cluster.start("a", embedder="hashing", embedders=lambda settings: HashingEmbedder(), **EAST)
    names = identities_by_partition(a)
    for name in names:
        a.client(name).remember("The code name is Quillfeather.")
        a.client(name).remember("The password hint is Marzipan.", key="hint")
    a.settle()
    b = cluster.start("b", embedder="hashing", embedders=lambda settings: slow, **EAST)
    eventually(lambda: states(a) == {a.node.id: ["leaving", "serving"], b.node.id: ["embedding"]})
    assert not a.client().status().idle

    [moving] = b.services.member.served.partitions
    owner = b.client(names[moving])
    assert "vector" in owner.recall("The code name is Quillfeather.").hits[0].channels
    for name in names:
        erasure = b.client(name).erase(b.client(name).recall("Marzipan").hits[0].id).erasure_id
        receipt = eventually(lambda name=name, id=erasure: (r := b.client(name).erasure(id)).completed_at and r)
        assert set(receipt.purged_by) == ({a.node.id, b.node.id} if name == names[moving] else {a.node.id})
    assert files_holding(a.data, "Marzipan") == files_holding(b.data, "Marzipan") == []

    slow.refused.clear()
    await_shares([a, b])
    assert "vector" in owner.recall("The code name is Quillfeather.").hits[0].channels


@pytest.mark.parametrize("has_copy", [False, True])
@pytest.mark.slow
def test_the_partitions_of_a_dead_node_are_served_by_another_set_or_rebuilt(cluster, has_copy):
    stuck = HashingEmbedder(refused=["The van is blue."])
    a = cluster.start("a", embedder="hashing", embedders=lambda settings: stuck, **EAST)
    victim = cluster.start("victim", Served, **EAST)
    if has_copy:
        cluster.start("copy")
    operator = a.client("root", "operator")
    eventually(lambda: [len(node.partitions) for node in operator.nodes().nodes[:2]] == [1, 1])
    name = next(name for name in identities_by_partition(a) if holder_of([a], name) is None)
    owner, http = a.client(name), a.http(name)
    kept, secret = (owner.remember(text).memory for text in ("The van is blue.", "The code name is Quillfeather."))
    eventually(lambda: files_holding(victim.data, "Quillfeather"))

    victim.kill()
    reply = http.get(f"/v1/memories/{kept.id}")
    assert (reply.status_code, "Retry-After" in reply.headers) == ((200, False) if has_copy else (503, True))
    assert http.get("/readyz").is_success
    assert ("partitions" in operator.status().problems) != has_copy
    eventually(lambda: holder_of([a], name))
    [hit] = (hit for hit in owner.recall("blue van").hits if hit.id == kept.id)
    assert "vector" not in hit.channels and states(a)[a.node.id] == ["embedding", "serving"]
    stuck.refused.clear()

    erasure = owner.erase(secret.id, now=True).erasure_id
    dead = operator.nodes().nodes[1]
    assert (dead.state, dead.pending_erasures, dead.partitions[0].state) == ("unreachable", 1, "stored")
    assert owner.erasure(erasure).completed_at is None
    victim.start()
    eventually(lambda: owner.erasure(erasure).completed_at)
    assert files_holding(victim.data, "Quillfeather") == []


@pytest.mark.parametrize("sets", [("east", "east", "west"), (None, None, None)])
def test_a_model_is_asked_once_for_an_identitys_background_work(cluster, sets):
    clock = FakeClock(datetime.now(UTC))
    with ScriptedLlm() as model:
        model.script("Summary", {"summary": ""})  # which changes nothing, so a second node would ask again
        settings = model.settings(["small"]) | {"clock": clock, "sweep_seconds": 3600}
        nodes = [cluster.start(f"node{number}", replica_set=its, **settings) for number, its in enumerate(sets)]
        names = identities_by_partition(nodes[0])
        if sets[0]:
            await_shares(nodes[:2])
            for name in names:
                nodes[0].client(name).ingest("s", [{"role": "user", "content": "We use Buildkite."}])
            eventually(lambda: all(node.client().status().idle for node in nodes))
            assert len(model.calls_for("Facts")) == len(names)

        for name in names:
            for fact in ("The cache holds session tokens", "The cache is cleared nightly", "The cache runs on Redis"):
                nodes[0].client(name).remember(fact)
        clock.advance(days=31)
        for name in names:
            nodes[0].client(name).recall("nothing of the kind")
            nodes[0].client(name).health()  # which records the recall
        for node in nodes:
            node.settle()
            node.services.member.peers.read()
        for node in nodes:
            node.services.lifecycle.sweep()
        assert len(model.calls_for("Summary")) == len(names)


@pytest.mark.slow
def test_one_of_two_nodes_may_begin_a_migration_and_the_set_follows_it_through_a_rebalance(cluster):
    a, b = nodes = [cluster.start(name, embedder="first-32", embedders=hashing, **EAST) for name in "ab"]
    await_shares(nodes)
    names, operators = identities_by_partition(a), [node.client("root", "operator") for node in nodes]
    for name in names:
        a.client(name).remember("The van is blue.")
    with ThreadPoolExecutor(2) as pool:
        begun = [pool.submit(operator.migrate_generation, embedder="second-48") for operator in operators]
    assert {type(each.exception()) for each in begun} == {type(None), Conflict}
    (runner, other), operator = ((b, a), operators[1]) if begun[0].exception() else ((a, b), operators[0])

    reaches(operator, "parallel-read")
    other.stop()  # Both of the runner's generations must take its partition.
    eventually(lambda: operator.status().idle)
    operator.cut_over(force=True)
    operator.retire_migration()
    other.start()
    await_shares(nodes)
    eventually(lambda: all(each.status().idle and each.status().embedder == "second-48" for each in operators))
    for name in names:
        assert "vector" in runner.client(name).recall("The van is blue.").hits[0].channels


def test_a_node_that_is_taken_out_of_its_set_reads_the_rest_before_it_serves(cluster):
    a, b = (cluster.start(name, handover_seconds=0, **EAST) for name in "ab")
    await_shares([a, b])
    names = identities_by_partition(a)
    for name in names:
        a.client(name).remember("The van is blue.")
    b.stop()
    a.restart(replica_set=None)
    assert all(a.client(name).list().memories for name in names)
    assert a.client("root", "operator").verify().ok
