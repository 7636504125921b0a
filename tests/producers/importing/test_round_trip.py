import json
import re
from datetime import timedelta
from random import Random

import pytest

from daicho.errors import Conflict, Forbidden
from daicho.producers.importing.files import Options, import_files
from tests.producers.importing.readers.reading import json_lines
from tests.support.nodes import FakeClock, run_cli

TALK = [
    {"role": "user", "content": "Remember that the till runs on port 7070.", "id": "t1", "name": "Noor"},
    {"role": "user", "content": "Remember that the depot opens at six."},
    {"role": "assistant", "content": "Noted.\u2028Write to desk@example.com", "timestamp": "2024-03-01T00:30+09:00"},
]


@pytest.fixture
def load(tmp_path):
    def load(client, lines):
        (tmp_path / "export.jsonl").write_text(json_lines(*lines))
        return import_files(lambda: client, [tmp_path / "export.jsonl"], Options())

    return load


def holdings(client):
    """An export with its ids numbered in order, and without the events, which tell of the import itself."""
    text = json.dumps([line | {"events": None} for line in client.export()])
    ids = {}
    return json.loads(re.sub(r"(mem|msg|doc)_[0-9a-f]+", lambda id: ids.setdefault(id[0], f"id{len(ids)}"), text))


def live_a_little(node, client, clock):
    def remember(content, **fields):
        clock.advance(hours=1)
        return client.remember(content, **fields).memory.id

    client.ingest("talk", TALK)
    node.settle()
    client.forget(next(line["id"] for line in client.export() if line.get("role") == "assistant"), reason="noise")
    remember("Quota is 80", key="quota", occurred_at="2024-06-01T00:00+09:00", attributes={"unit": {"name": "GB"}})
    remember("Quota is 30", key="quota", occurred_at="2024-02-01T00:00Z", domain="general")
    jenkins = remember("CI is Jenkins", key="ci", source={"session_id": "talk", "turn_id": "t1"})
    remember("CI is Buildkite", key="ci")
    client.restore(jenkins)
    remember("The office is in Kobe", supersedes=remember("The office is in Nara", domain="hq"), domain="hq")
    typo = remember("Bakups run at 02:00", key="bakup")
    clock.advance(hours=1)
    client.update(typo, content="Backups run at 02:00", key="backup", pinned=True, reason="typo")
    client.forget(remember("The door is red"), reason="repainted")
    remember("The door is red")
    task = remember("Renew the lease", type="task", expires_at=clock() + timedelta(days=900))
    clock.advance(hours=1)
    client.update(task, closed=True)
    client.delete_document(client.put_document("files", "a.md", "gone").document.id)
    first = client.put_document("files", "a.md", "one", attributes={"n": 1}).document.id
    second = client.put_document("files", "b.md", "maybe two", searchable=False).document.id
    clock.advance(hours=1)
    client.put_document("files", "c.md", "two", renames=second)
    client.put_document("files", "b.md", "one more", renames=first)
    clock.advance(days=3)


def test_a_round_trip_loses_nothing_and_extracts_nothing_twice(start_node, load):
    clock = FakeClock()
    home, away = start_node("home", clock=clock), start_node("away", clock=clock)
    alice, bob = home.client(), away.client("bob")
    live_a_little(home, alice, clock)
    export = list(alice.export())
    assert {line.get("state") for line in export} >= {"current", "superseded", "forgotten", "closed"}
    assert sum(line.get("origin") == "extracted" and bool(line["cites"]) for line in export) == 2

    assert load(bob, export).stored == len(export)
    away.settle()
    assert holdings(bob) == holdings(alice)
    assert [hit.content for hit in bob.recall("quota", as_of="2024-03-01T00:00Z").hits] == ["Quota is 30"]
    assert bob.ingest("talk", TALK).duplicates == len(TALK)

    assert load(bob, export).duplicate == load(alice, export).duplicate == len(export)
    assert load(alice, bob.export()).stored == 0
    assert holdings(bob) == holdings(alice)


def test_a_random_life_survives_a_round_trip_on_either_log(any_node, load):
    random, alice, bob, ids = Random(0), any_node.client(), any_node.client("bob"), []
    for _ in range(40):
        said = {"content": f"Level is {random.randrange(4)}", "key": random.choice(["a", "b", None])}
        said["occurred_at"] = random.choice([None, f"2024-0{random.randint(1, 4)}-01T00:00Z"])
        try:
            match random.randrange(6) if ids else 0:
                case 0 | 1 | 2:
                    ids.append(
                        alice.remember(
                            **said, supersedes=random.sample(ids, random.random() < 0.2 < len(ids))
                        ).memory.id
                    )
                case 3:
                    alice.update(random.choice(ids), **said)
                case _:
                    random.choice([alice.forget, alice.restore])(random.choice(ids))
        except Conflict:
            continue
    load(bob, alice.export())
    assert holdings(bob) == holdings(alice)


def test_a_later_export_brings_new_versions_and_marks_but_nothing_erased(node, load):
    alice, bob = node.client(), node.client("bob")
    port, door, roof = (alice.remember(text).memory.id for text in ("Port is 80", "Door is red", "Roof is tin"))
    load(bob, alice.export())
    bob.erase(bob.list().memories[2].id)
    alice.update(port, content="Port is 81")
    alice.update(roof, content="Roof is slate")
    alice.forget(door)
    load(bob, alice.export())
    assert [(memory.content, memory.version) for memory in bob.list().memories] == [("Port is 81", 2)]


def test_an_export_merges_with_what_the_identity_already_holds(node, load):
    alice, bob = node.client(), node.client("bob")
    bob.remember("Quota is 30", key="quota")
    for client in (alice, bob):
        client.remember("Port is 80")
        client.put_document("files", "a.md", str(id(client)))
    alice.remember("Quota is 80", key="quota")
    report = load(bob, alice.export())
    assert [memory.content for memory in bob.list().memories] == ["Port is 80", "Quota is 80"]
    assert (report.stored, report.duplicate, report.reasons["refused"]) == (1, 1, {"name_taken": 1})


def test_an_export_meets_the_privacy_gate_again(start_node, load):
    alice, bob = start_node("lax", sensitive="allow").client(), start_node("strict").client("bob")
    alice.update(alice.remember("I was diagnosed with diabetes").memory.id, pinned=True)
    alice.remember("Port is 80")
    alice.ingest("talk", [{"role": "assistant", "content": "Hello"}])
    message, health, port = alice.export()
    card = {"content": "The card is 4111 1111 1111 1111"}
    lines = [message | card, health, port | card, port | {"format": 2}]
    report = load(bob, lines)
    assert (report.stored, report.held, report.refused, report.bad) == (1, 1, 1, 1)
    assert "4111 1111" not in json.dumps(list(bob.export()))
    assert bob.list().memories == []
    bob.consent(bob.proposals(status="needs_consent").proposals[0].id)
    load(bob, lines)
    assert [memory.pinned for memory in bob.list().memories] == [True]


def test_what_the_owner_consented_to_is_not_asked_about_again_unless_the_node_refuses_it(start_node, node, load):
    alice, bob = node.client(), node.client("bob")
    alice.remember("I was diagnosed with diabetes")
    alice.ingest("talk", [{"role": "user", "content": "Remember that I was diagnosed with asthma.", "id": "t1"}])
    alice.put_document("files", "a.md", "I was diagnosed with epilepsy")
    for proposal in alice.proposals(status="needs_consent").proposals:
        alice.consent(proposal.id)
    node.settle()

    report = load(bob, alice.export())

    assert (report.stored, report.held) == (4, 0)
    assert holdings(bob) == holdings(alice)
    assert load(start_node("strict", sensitive="refuse").client(), alice.export()).refused == 4


def test_standing_consent_is_carried_once_and_said_so_and_a_withdrawal_stands(node, load):
    alice, bob = node.client(), node.client("bob")
    alice.standing_consent(["health"])
    alice.remember("I was diagnosed with diabetes")
    export = list(alice.export())

    report = load(bob, export)

    assert (report.stored, bob.standing_consent().categories) == (2, ["health"])
    assert report.warnings[0].endswith("gives standing consent to store: health")
    for client in (alice, bob):
        client.standing_consent([])
        assert (load(client, export).duplicate, client.standing_consent().categories) == (2, [])
    alice.standing_consent(["health"])
    assert [line["kind"] for line in node.client(domains=["general"]).export()] == ["memory"]


def test_the_command_says_that_text_awaiting_consent_is_left_out(node):
    node.client().remember("I was diagnosed with diabetes", domain="home")
    done = run_cli("export", "--url", node.url, "--key", node.key())
    assert (done.returncode, done.stdout) == (0, "")
    assert "waiting for your consent" in done.stderr


def test_only_an_owner_may_import_an_export(node, load):
    node.client().remember("Port is 80")
    with pytest.raises(Forbidden):
        load(node.client("bob", "agent"), node.client().export())
