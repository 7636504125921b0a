"""Two nodes of one set, which no test here stops: whichever is asked answers as one node that held it all would."""

import io
import json
import logging
import re
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import pyarrow.parquet as pq
import pytest

from daicho.api.tools import TOOLS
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


def successes(node):
    """How many requests each route has answered with 200, by the node's metrics."""
    text = node.http("root", "operator").get("/metrics").text
    counted = re.findall(r'daicho_http_requests_total{method="(\w+)",route="(.+)",status="200"} (\d+)', text)
    return Counter({(method.lower(), route): int(count) for method, route, count in counted})


def use_memories(owner):
    old, new = (owner.remember(text).memory.id for text in ("The van is blue.", "The lorry leaves at noon."))
    owner.dismiss_change(old, new)
    owner.confirm_change(old, newest := owner.remember("We painted it green.").memory.id)
    assert owner.get(old).state == "superseded" and owner.possible_changes().changes == []
    owner.update(new, content="The lorry leaves at one.")
    owner.forget(new)
    owner.restore(new)
    assert len(owner.history(new).versions) == 2
    assert {each.id for each in owner.list().memories} == {new, newest}
    recalled = owner.recall("lorry")
    report = owner.feedback(recalled.recall_id, 1)
    assert report.memory_ids == [new]
    owner.withdraw_feedback(new, report.position)
    assert owner.recalls(new).recalls and owner.provenance(new).recalls
    assert owner.domains().domains and owner.health().memories == 2 and owner.promotions() and owner.moments()
    owner.remember("I live in Porto.")
    assert "Porto" in owner.profile().context

    owner.remember("Staging listens on 8443")
    owner.update(owner.remember("The gate is shut.").memory.id, content="staging listens on 8443.")
    [merged] = owner.consolidate().consolidations
    assert [each.id for each in owner.consolidations().consolidations] == [merged.id]
    owner.undo_consolidation(merged.id)


def use_sessions(owner):
    owner.ingest("trip", [("user", "Book the ferry."), ("assistant", "It sails at nine.")])
    owner.forget_session("trip")
    assert owner.sessions().sessions == []
    owner.restore_session("trip")
    first, _ = turns = owner.messages("trip").messages
    assert owner.get_message(first.id).content == "Book the ferry."
    assert [each.id for each in owner.conversation(first.id).messages] == [each.id for each in turns]


def use_documents(owner):
    id = owner.put_document("notes", "ferry", "Bring the tickets.").document.id
    owner.delete_document(id)
    owner.restore_document(id)
    assert owner.get_document(id).content == "Bring the tickets."
    assert owner.document_history(id).versions and owner.list_documents("notes").documents
    owner.handoff("The parser is half done.")
    owner.record_decision("Use Avro.", "It has schemas.")
    owner.record_verification("abc123", passed="lint")
    assert owner.handoffs().handoffs and owner.decisions().decisions and owner.verifications().verifications
    assert "half done" in owner.briefing().context


def use_privacy(owner):
    held = owner.remember("I was diagnosed with diabetes.").proposal_id
    assert [each.id for each in owner.proposals().proposals] == [held]
    owner.consent(held)
    assert owner.standing_consent(["health"]) == owner.standing_consent()
    preview = owner.erase(session_id="trip", dry_run=True)
    erased = owner.erase(session_id="trip", preview=preview.preview)
    assert owner.erasure(erased.erasure_id).items == len(preview.items) == 2
    assert len(owner.erasures().erasures) == 1


def test_every_route_about_an_identity_works_through_a_node_that_does_not_hold_it(team):
    """A new route fails this until it is used here, or is listed as one that is about the node or the ledger."""
    about_no_identity = "keys grants prefix-grants nodes inboxes outcomes migration quarantine operations backup"
    about_no_identity += " verify replay checkpoints journal signing-key health/overall reextract"
    before, owner, http = successes(team.a), team.a.client(team.there), team.a.http(team.there)
    for use in (use_memories, use_sessions, use_documents, use_privacy):
        use(owner)
    assert owner.tables("memories").sql("FROM memories WHERE content LIKE '%lorry%'").fetchall()
    assert owner.status().identity == team.there and owner.identities().identities
    assert "lorry" in http.get("/v1/audit").text
    lines, cursor = list(owner.export()), owner.changes("now").cursor
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(team.a.client(team.there).changes, cursor, wait=30)
        http.delete("/v1/identity").raise_for_status()
        assert [each.type for each in waiting.result().changes] == ["IdentityErased"]
    owner.import_lines(lines)
    assert owner.recall("lorry").hits

    paths = http.get("/openapi.json").json()["paths"]
    left_out = tuple(f"/v1/{name}" for name in about_no_identity.split())
    routes = {(verb, path) for path in paths if path.startswith("/v1/") for verb in paths[path]}
    assert {route for route in routes if not route[1].startswith(left_out)} <= set(successes(team.a) - before)
    assert files_holding(team.a.data, "lorry") == []


def test_every_tool_over_mcp_is_forwarded(team):
    http, used = team.a.http(f"app-{team.prefix}"), set()

    def tool(name, **arguments):
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        accept = {"Accept": "application/json, text/event-stream"}
        result = http.post("/mcp", params={"identity": team.there}, json=request, headers=accept).json()["result"]
        assert not result.get("isError"), result
        used.add(name)
        return result["content"][0]["text"]

    for content in ("倉庫の鍵は青い箱にあります。", "I live in Porto.", "The van is blue."):
        tool("remember", content=content)
    key, home, van = (each.id for each in team.b.client(team.there).list().memories)
    assert "青い箱" in tool("recall", query="倉庫の鍵") and "青い箱" in tool("get_memory", id=key)
    assert "Porto" in tool("profile")
    tool("feedback", memory_ids=[key], outcome=1)
    tool("supersede", id=home, supersedes=van)
    tool("forget", id=key)
    assert [id in tool("list_memories") for id in (key, home, van)] == [False, True, False]
    tool("ingest", session_id="s", messages=[{"role": "user", "content": "Hello."}])
    tool("handoff", summary="The parser is half done.")
    assert "half done" in tool("briefing")
    assert used == set(TOOLS)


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


def test_a_client_that_hangs_up_before_its_request_is_forwarded_is_no_fault_of_the_node(team, caplog):
    caplog.set_level(logging.INFO, "daicho.requests")
    head = ["GET /v1/memories HTTP/1.1", "Host: a", f"Authorization: Bearer {team.a.key(team.there)}"]
    with socket.create_connection(("127.0.0.1", httpx.URL(team.a.url).port)) as connection:
        connection.sendall("\r\n".join([*head, "Content-Length: 9", "", "{"]).encode())
    [logged] = eventually(lambda: [each for each in caplog.records if getattr(each, "route", "") == "/v1/memories"])
    assert logged.status < 500 and "request failed" not in caplog.text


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
