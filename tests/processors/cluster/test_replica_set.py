"""Two nodes of one set, which no test here stops: whichever is asked answers as one node that held it all would."""

import io
import json
from types import SimpleNamespace

import httpx
import pyarrow.parquet as pq
import pytest

from daicho.errors import Conflict, Forbidden, NotFound
from daicho.processors.cluster.signatures import Signatures
from daicho.producers.publisher import Publisher
from tests.support.clusters import await_shares, holder_of, identities_by_partition, new_cluster
from tests.support.inspection import events_of, files_holding
from tests.support.nodes import eventually, run_cli


@pytest.fixture(scope="module")
def two(kafka, kafka_admin, postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    with new_cluster(kafka, kafka_admin, postgres, folder) as made:
        made.nodes = [made.start(name, replica_set="east", journal=folder / f"{name}.journal") for name in "ab"]
        await_shares(made.nodes)
        yield made


@pytest.fixture
def team(two, request):
    """An identity on each node, whose names start with `prefix`, and an application's key that may act as both."""
    prefix, (a, b) = f"{request.node.name[5:45]}:", two.nodes
    names = identities_by_partition(a, prefix)
    here, there = sorted(names, key=lambda name: holder_of(two.nodes, name) is not a)
    a.client("root", "operator").grant_prefix(f"app-{prefix}", prefix, role="owner")
    return SimpleNamespace(a=a, b=b, here=here, there=there, prefix=prefix, app=a.client(f"app-{prefix}"))


def test_a_node_answers_for_an_identity_of_which_it_has_nothing_on_disk(team):
    through, direct = team.a.client(team.there), team.b.client(team.there)
    memory = through.remember("The code name is Quillfeather.").memory
    assert direct.get(memory.id) == through.get(memory.id)
    assert [hit.id for hit in through.recall("code name").hits] == [memory.id]
    assert list(through.export()) == list(direct.export()) != []
    eventually(lambda: files_holding(team.b.data, "Quillfeather"))
    assert files_holding(team.a.data, "Quillfeather") == []

    erasure = through.erase(memory.id).erasure_id
    assert through.recall("code name").hits == []
    assert eventually(lambda: through.erasure(erasure).completed_at and through.erasure(erasure)).purged_by == [
        team.b.node.id
    ]
    with pytest.raises(NotFound):
        through.get(memory.id)


def test_every_route_that_only_reads_gives_the_same_on_either_node(team):
    key = team.a.key(team.there)
    id = team.b.client(team.there).remember("Staging listens on 8443.").memory.id
    team.b.settle()
    spec = team.a.http().get("/openapi.json").json()
    paths = [path for path, verbs in spec["paths"].items() if "get" in verbs and path.startswith("/v1/")]
    own = ("/v1/status", "/v1/audit")  # One is about the node, and the other records that it was asked for.
    answered = 0
    with httpx.Client(headers={"Authorization": f"Bearer {key}"}, timeout=60, verify=False) as http:
        for path in set(paths).difference(own):
            path = path.format(id=id, command_id="none", name="memories", session_id="none")
            one, other = (http.get(node.url + path) for node in (team.a, team.b))
            assert (path, one.status_code, one.content) == (path, other.status_code, other.content)
            assert one.headers["content-type"] == other.headers["content-type"]
            answered += one.is_success
    assert answered > 15


def test_a_tool_call_over_mcp_is_forwarded(team):
    http = team.a.http(team.there)

    def tool(name, **arguments):
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        reply = http.post("/mcp", json=request, headers={"Accept": "application/json, text/event-stream"})
        return reply.json()["result"]

    assert not tool("remember", content="倉庫の鍵は青い箱にあります。").get("isError")
    assert "青い箱" in tool("recall", query="倉庫の鍵")["content"][0]["text"]


def test_a_forwarded_caller_keeps_its_role_its_domains_and_its_idempotency_key(team):
    with pytest.raises(Forbidden, match="role agent"):
        team.a.client(team.there, "reader").remember("The van is blue.")
    limited = team.a.client(team.there, domains=["work"])
    with pytest.raises(Forbidden, match="limited to other domains"):
        limited.remember("The van is blue.", domain="home")
    with pytest.raises(Forbidden, match="no grant"):
        limited.for_identity(team.here).list()
    first, again = (limited.remember("The van is red.", domain="work", idempotency_key="once") for _ in range(2))
    assert (again.status, again.position) == ("stored", first.position)
    refusals = events_of(team.b, team.b.caller(team.there).subject, "AccessRefused")
    assert [each.cause for each in refusals] == ["role", "domain", "identity"]


def test_only_a_fresh_signature_for_that_very_request_stands_for_a_caller(team):
    node, caller, body = team.b.node, team.b.caller(team.there), b'{"content": "The gate is open."}'
    own = team.a.services.member.peers.signatures

    def status(signatures=own, to=node.id, path="/v1/memories", sent=body, caller=caller):
        headers = {"Authorization": signatures.sign(to, "POST", path, body, caller)}
        return httpx.post(f"{team.b.url}/v1/memories", content=sent, headers=headers, verify=False).status_code

    master_key = node.storage.master_key
    assert status(Signatures(bytes(32), node.storage.ledger_id, "other")) == 401
    assert status(Signatures(master_key, "another ledger", "other")) == 401
    assert status(Signatures(master_key, node.storage.ledger_id, "other", timer=lambda: 0)) == 401
    assert status(path="/v1/recall") == status(sent=body.replace(b"open", b"shut")) == 401
    assert (status(to=team.a.node.id), status(caller=None)) == (421, 404)
    assert status(caller=team.a.caller(team.here)) == 421  # It goes one step and no further.
    for forged in ("peer", "peer .", "peer e30=.00", "peer é".encode()):
        assert httpx.post(f"{team.b.url}/internal/", headers={"Authorization": forged}, verify=False).status_code == 401
    assert team.b.http("root", "operator").post("/internal/serves", content=b"[[], [0]]").status_code == 404
    assert team.b.client(team.there).list().memories == []
    assert status() == 200


def test_requests_that_span_partitions_gather_from_both_nodes(team):
    names = [team.here, team.there]
    for name in names:
        team.app.for_identity(name).remember(f"The locker of {name[-2:]} is blue.")
        team.app.for_identity(name).ingest("s", [{"role": "user", "content": "Hello."}])
    assert [each.identity for each in team.app.identities().identities] == sorted(names)

    recalled = team.app.recall("blue locker", identities=names)
    assert sorted(hit.identity for hit in recalled.hits) == sorted(names)
    assert all(f"[{name}]" in recalled.context for name in names)
    for name in names:
        assert team.app.for_identity(name).feedback(recalled.recall_id, 1).memory_ids

    changes = team.app.changes(prefix=team.prefix).changes
    assert {each.identity for each in changes if each.type == "MemoryStored"} == set(names)
    table = team.a.http(f"app-{team.prefix}").get("/v1/tables/memories", params={"prefix": team.prefix})
    assert sorted(pq.read_table(io.BytesIO(table.content))["identity"].to_pylist()) == sorted(names)

    team.a.settle()
    one, other = (node.client("root", "operator") for node in (team.a, team.b))
    health = one.overall_health()
    assert health == other.overall_health()
    assert {team.a.caller(name).subject for name in names} <= {each.subject for each in health.worst}

    audit = team.a.http("root", "operator").get("/v1/audit", params={"type": "MemoryStored", "format": "jsonl"})
    assert set(names) <= {json.loads(line)["identity"] for line in audit.text.splitlines()}
    one.create_key(team.there)
    own = team.a.http(team.there).get("/v1/audit", params={"format": "jsonl"})
    assert "is blue" in own.text and "key.created" in own.text


def test_checkpoints_journals_verify_and_replay_cover_the_whole_ledger(team):
    erasures = set()
    for name in (team.here, team.there):
        client = team.app.for_identity(name)
        client.remember("The van is blue.")
        erasures.add(client.erase(client.remember("The van was red.").memory.id).erasure_id)
    operators = [node.client("root", "operator") for node in (team.a, team.b)]
    eventually(lambda: not operators[0].status().pending_erasures)
    for node, operator in zip((team.a, team.b), operators, strict=True):
        assert all(id in operator.journal().model_dump_json() for id in erasures)
        eventually(lambda node=node: all(id in node.node.settings.journal.read_text() for id in erasures))
        ends = [node.node.storage.log.end(partition) for partition in range(2)]
        assert all(each.next_offset >= end for each, end in zip(operator.checkpoint().partitions, ends, strict=True))
        assert operator.verify().ok
        assert all(operator.replay(only=name).matches for name in (team.here, team.there))
    replayed = operators[0].replay()
    assert replayed.matches and replayed.identities >= 2
    assert team.a.client(team.there).list().memories and team.b.client(team.here).list().memories


def test_an_inbox_is_handled_whichever_node_reads_it(two, team):
    operator = team.a.client("root", "operator")
    operator.grant(team.here, team.there, role="agent")
    issued = operator.create_key(team.here)
    operator.create_inbox(issued.id)
    with Publisher(issued.key, kafka=two.settings["kafka"], kafka_topic=two.topic) as publisher:
        sent = [publisher.remember("The van is blue.", identity=name) for name in (team.here, team.there, "nobody")]

    def outcomes():
        replies = [team.b.http("root", "operator").get(f"/v1/outcomes/{id}?key_id={issued.id}") for id in sent]
        return all(reply.is_success for reply in replies) and [reply.json()["status"] for reply in replies]

    assert eventually(outcomes) == ["stored", "stored", "refused"]
    operator.delete_inbox(issued.id)


def test_the_node_list_the_status_and_the_metrics_say_who_holds_what(team):
    team.a.client(team.there).list()
    team.a.settle()
    operator, ids = team.a.client("root", "operator"), [team.a.node.id, team.b.node.id]
    nodes = operator.nodes().nodes
    assert [(n.id, n.state, n.replica_set, n.url) for n in nodes] == [
        (each.node.id, "running", "east", each.url) for each in (team.a, team.b)
    ]
    [own], [other] = (node.partitions for node in nodes)
    assert [(each.node_id, each.state, each.lag is None) for each in (own, other)] == [
        (id, "serving", False) for id in ids
    ]
    status = operator.status()
    assert status.replica_set == "east"
    assert {each.partition: each.node_id for each in status.partitions} == {
        own.partition: ids[0],
        other.partition: ids[1],
    }

    metrics = team.a.http("root", "operator").get("/metrics").text
    assert f'daicho_partition_held{{partition="{own.partition}",replica_set="east",state="serving"}} 1' in metrics
    assert f'daicho_partition_lag_records{{partition="{own.partition}"}}' in metrics
    assert f'partition="{other.partition}"' not in metrics
    assert "daicho_unserved_partitions 0" in metrics and "daicho_forwarded_requests_total 0" not in metrics
    listed = run_cli("node", "list", "--data", team.b.data).stdout
    assert "set east" in listed and f"partition {own.partition}  serving  lag " in listed


def test_a_migration_from_another_system_needs_a_node_that_holds_everything(team):
    with pytest.raises(Conflict, match="DAICHO_REPLICA_SET"):
        team.a.client("root", "operator").migrate_from("mcp", into="ann")
