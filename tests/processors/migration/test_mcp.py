import json
import shlex

import psutil
import pytest

from daicho.errors import Invalid
from tests.processors.migration.driving import contents, reaches, settled_diff
from tests.support.inspection import files_holding
from tests.support.nodes import eventually

GRAPH = [
    {"type": "entity", "name": "Aiko", "entityType": "person", "observations": ["Drinks green tea", "Works remotely"]},
    {"type": "entity", "name": "Quetzal", "entityType": "project", "observations": ["Ships in May"]},
    {"type": "entity", "name": "Kite", "entityType": "team", "observations": []},
    {"type": "relation", "from": "Aiko", "to": "Kite", "relationType": "belongs_to"},
]


@pytest.fixture
def graph(tmp_path):
    (file := tmp_path / "graph.jsonl").write_text("\n".join(map(json.dumps, GRAPH)))
    return file


@pytest.fixture
def start(graph, memory_server, start_node):
    def start(**options):
        node = start_node(migrate_source=shlex.join(["env", f"MEMORY_FILE_PATH={graph}", *memory_server]), **options)
        operator = node.client("admin", "operator")
        operator.migrate_from("mcp", into="alice")
        reaches(operator, "parallel-read")
        return node, operator, node.client()

    return start


def observations(graph):
    lines = map(json.loads, graph.read_text().splitlines())
    return {line["name"]: line["observations"] for line in lines if line["type"] == "entity"}


def ids(client):
    return {memory.content: memory.id for memory in client.list().memories}


def test_a_graph_moves_through_all_four_stages(ledger, graph, start):
    node, operator, alice = start(**ledger)
    known = ids(alice)
    assert sorted(known) == [
        "Aiko (person): Drinks green tea",
        "Aiko (person): Works remotely",
        "Aiko belongs to Kite",
        "Quetzal (project): Ships in May",
    ]
    operator.probe_migration()
    assert operator.migration().diff.probes.shared >= 3
    # The reference server looks for the whole query as a substring.
    assert alice.recall("green tea").hits[0].channels == ["old-system"]
    assert alice.recall("When is Quetzal shipping?").hits == []
    operator.grant("admin", "alice", role="reader")
    gains = {one.query: one.new_only[0].excerpt for one in settled_diff(operator).gains}
    assert gains["When is Quetzal shipping?"] == "Quetzal (project): Ships in May"

    alice.remember("Parking is free")
    node.client("bob").remember("This is not the graph's")
    assert alice.update(known["Aiko (person): Drinks green tea"], content="Aiko (person): Drinks coffee").version == 2
    alice.forget(known["Aiko belongs to Kite"])
    alice.erase(known["Quetzal (project): Ships in May"], now=True)
    eventually(
        lambda: observations(graph) == {"Aiko": ["Works remotely", "Drinks coffee"], "Daicho": ["Parking is free"]}
    )
    assert files_holding(graph.parent, "Quetzal") == []

    operator.cut_over(max_loss=1)
    assert alice.recall("Where can I park?").hits[0].content == "Parking is free"
    graph.write_text(graph.read_text().replace("Works remotely", "Works in Sendai"))
    operator.retire_migration()
    assert contents(alice) == ["Aiko (person): Drinks coffee", "Aiko (person): Works in Sendai", "Parking is free"]


def test_a_server_that_dies_is_started_again_and_caught_up(graph, start):
    _, operator, alice = start()
    [server] = [
        child
        for child in psutil.Process().children()
        if child.status() != "zombie" and child.environ().get("MEMORY_FILE_PATH") == str(graph)
    ]
    server.kill()
    assert alice.remember("Parking is free").status == "stored"
    eventually(lambda: observations(graph).get("Daicho") == ["Parking is free"])
    assert operator.migration().source.failed_writes == 1

    alice.erase(everything=True)
    eventually(lambda: graph.read_text() == "")


def test_an_observation_that_is_forgotten_and_then_written_anew_stays(graph, start):
    _, operator, alice = start()
    before = graph.read_text()
    alice.forget(ids(alice)["Aiko (person): Works remotely"])
    eventually(lambda: not operator.migration().source.behind and "remotely" not in graph.read_text())
    graph.write_text(before)
    operator.sync_migration()
    operator.sync_migration()
    assert "Aiko (person): Works remotely" in contents(alice)
    assert graph.read_text() == before


def test_what_is_no_memory_server_is_refused_without_quoting_its_address(start_node, tmp_path):
    other, node = start_node("other"), start_node()
    operator = node.client("admin", "operator")
    for source, token, cause in [
        (f"{other.url}/mcp", other.key(), "lacks the reference memory server's tools"),
        (f"{other.url}/mcp?key=hunter2", "hunter2", "did not answer"),
        (f"{tmp_path}/no-such-program hunter2", None, "did not answer"),
        ("node 'hunter2", None, "neither"),
    ]:
        node.restart(migrate_source=source, migrate_token=token)
        with pytest.raises(Invalid, match=cause) as refusal:
            operator.migrate_from("mcp", into="alice")
        assert "hunter2" not in str(refusal.value)
