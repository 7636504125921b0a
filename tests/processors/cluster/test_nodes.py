"""Several nodes on one ledger."""

import base64
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions, ResourceType

import daicho
from daicho.errors import Conflict, DaichoError, Forbidden, NotFound, Unauthenticated
from tests.support.inspection import files_holding, openable_text
from tests.support.nodes import eventually, run_cli


def contents(client, **filters):
    return [memory.content for memory in client.list(**filters).memories]


def test_a_write_a_forget_and_an_erasure_on_one_node_hold_at_once_on_the_other(pair):
    here, there = pair.a.client("ann"), pair.b.client("ann")
    for number in range(10):
        memory = here.remember(f"Locker {number} holds the spare badge.").memory
        assert there.get(memory.id).content == memory.content
        (there.forget if number % 2 else there.erase)(memory.id)
        assert here.recall("spare badge").hits == []
        here, there = there, here


def test_a_key_revoked_on_one_node_is_refused_by_the_other(pair):
    operator = pair.a.client("root", "operator")
    issued = operator.create_key("bea")
    with daicho.connect(pair.b.url, issued.key) as client:
        client.remember("The van is blue.")
        operator.revoke_key(issued.id)
        with pytest.raises(Unauthenticated, match="revoked"):
            client.list()


def test_one_fact_from_ten_clients_on_two_nodes_is_one_memory(pair):
    clients = [(pair.a, pair.b)[n % 2].client("cal") for n in range(10)]
    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(lambda client: client.remember("Staging listens on 8443"), clients))
    assert len({reply.memory.id for reply in replies}) == 1
    assert [reply.status for reply in replies].count("stored") == 1


def test_writers_racing_on_one_key_leave_one_current_value_and_lose_none(pair):
    clients = [(pair.a, pair.b)[n % 2].client("dee") for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: clients[n % 4].remember(f"The quota is {n}.", key="quota"), range(40)))
    assert len(contents(clients[0])) == 1
    assert clients[0].list(state="all") == clients[1].list(state="all")
    assert len(contents(clients[0], state="all")) == 40


def test_a_request_retried_on_the_other_node_applies_once(pair):
    key = pair.a.key("eve")
    with daicho.connect(pair.a.url, key) as here, daicho.connect(pair.b.url, key) as there:
        first, again = (each.remember("The gate code changed.", idempotency_key="once") for each in (here, there))
    assert (again.status, again.memory.id, again.position) == ("stored", first.memory.id, first.position)


def test_a_node_that_still_runs_joins_again_after_it_is_retired(pair):
    operator = pair.a.client("root", "operator")
    operator.retire_node(pair.b.node.id)
    eventually(lambda: all(node.retired_at is None for node in operator.nodes().nodes))
    with pytest.raises(Conflict, match="this node is running"):
        operator.retire_node(pair.a.node.id)
    with pytest.raises(NotFound):
        operator.retire_node("node_0123456789ab")
    with pytest.raises(Forbidden):
        pair.a.client("ann").nodes()


def test_an_erasure_waits_for_every_node_until_it_has_purged_or_is_retired(cluster):
    a, b, c = map(cluster.start, "abc")
    owner, operator = a.client(), a.client("root", "operator")
    memory = owner.remember("The code name is Quillfeather.").memory
    for node in (b, c):
        assert contents(node.client()) == [memory.content]
        node.stop()
        assert files_holding(node.data, "Quillfeather")

    erasure = owner.erase(memory.id, now=True).erasure_id
    assert (owner.erasure(erasure).purged_by, owner.erasure(erasure).completed_at) == ([a.node.id], None)
    assert [node.pending_erasures for node in operator.nodes().nodes] == [0, 1, 1]
    assert "Quillfeather" not in openable_text(a)

    b.start()
    assert files_holding(b.data, "Quillfeather") == []
    eventually(lambda: len(owner.erasure(erasure).purged_by) == 2)
    assert owner.erasure(erasure).completed_at is None

    shutil.rmtree(c.data)
    assert run_cli("node", "retire", c.node.id, "--data", a.data).returncode == 0
    eventually(lambda: owner.erasure(erasure).completed_at)
    assert "retired" in run_cli("node", "list", "--data", b.data).stdout.splitlines()[2]


def test_a_bad_set_up_stops_the_node_with_the_fix(cluster, kafka_admin, start_node, tmp_path):
    def complaint(name="a", **changes):
        with pytest.raises(DaichoError) as caught:
            cluster.start(name, **changes)
        return str(caught.value)

    def configure(name, value):
        entry = ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource(ResourceType.TOPIC, cluster.topic, incremental_configs=[entry])
        kafka_admin.incremental_alter_configs([resource])[resource].result()

    cluster.start("a").stop()
    assert "set DAICHO_MASTER_KEY to the key" in complaint(master_key=base64.b64encode(bytes(32)).decode())
    start_node("other").stop()
    assert "read models belong to another ledger: delete" in complaint("other")
    kafka_admin.create_partitions([NewPartitions(cluster.topic, 3)])[cluster.topic].result()
    assert "created with 2 partitions and now has 3" in complaint()
    configure("retention.ms", "600000")
    configure("cleanup.policy", "compact")
    done = run_cli("serve", "--data", tmp_path / "a", "--port", 0, **cluster.settings)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "--add-config retention.ms=-1,cleanup.policy=delete" in done.stderr
