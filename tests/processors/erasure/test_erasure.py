import logging
import shutil
import sqlite3

import pytest

from daicho.errors import Damaged, Forbidden, NotFound
from daicho.processors.erasure import retention
from daicho.producers.gate.gate import Gate
from daicho.producers.gate.screen import Screen
from daicho.producers.writer.command import Command, Decision
from daicho.schemas.codec import encode_record
from daicho.schemas.events import MemoryStored, MemoryUpdated, WriteProposed
from daicho.schemas.ids import new_id
from daicho.schemas.payloads import Statement
from daicho.schemas.record import Record
from daicho.schemas.wire.privacy import EraseRequest
from tests.support.inspection import files_holding, openable_text
from tests.support.nodes import FakeClock, eventually

MARKER = "Quillfeather"
TALK = [
    {"id": "1", "role": "user", "content": f"Remember that the code name is {MARKER}."},
    {"id": "2", "role": "user", "content": "Lunch is at noon, in the small canteen."},
]


def plant(memory):
    """The marker as a memory, an earlier version, a message, a duplicate, a refused change and a reason."""
    memory.ingest("s1", TALK)
    id = memory.remember(f"The code name is {MARKER}", source={"session_id": "s1", "turn_id": "1"}).memory.id
    memory.remember(f"the code name is {MARKER}!")
    memory.update(id, content=f"The launch's code name is {MARKER}", attributes={"name": MARKER})
    memory.update(id, content=f"Maybe the code name is {MARKER}")
    memory.forget(id, reason=f"{MARKER} is secret")
    memory.restore(id)
    return id


def marked_statement(number=1):
    return Statement(content=f"{MARKER} {number} exists", domain="general", attributes={}, author="a", request_id="r")


def replies(memory):
    return str(
        [
            memory.recall(f"code name {MARKER}", domain="*").hits,
            memory.recall("lunch canteen", domain="*").hits,
            memory.list(state="all", domain="*"),
            [memory.proposals(status=status) for status in ("rejected", "duplicate", "needs_consent")],
            list(memory.export()),
        ]
    )


def assert_gone(node, memory):
    assert MARKER not in replies(memory)
    assert MARKER not in openable_text(node)
    node.stop()
    assert not files_holding(node.data, MARKER)
    assert not files_holding(node.data, MARKER.lower())
    node.start()


def test_an_erased_memory_is_in_no_reply_log_or_file_and_no_key_opens_it(ledger, start_node, with_vectors, caplog):
    caplog.set_level(logging.DEBUG, "daicho")
    node = start_node(**ledger, **with_vectors)
    memory = node.client()
    id = plant(memory)
    node.settle()
    assert MARKER in replies(memory)
    assert MARKER in openable_text(node)
    node.stop()
    assert files_holding(node.data, MARKER)
    node.start()

    erased = memory.erase(id)
    assert MARKER not in replies(memory)
    eventually(lambda: memory.erasure(erased.erasure_id).completed_at)
    assert_gone(node, memory)
    with pytest.raises(NotFound):
        memory.history(id)

    node.stop()
    shutil.rmtree(node.data / "read-models")
    node.start()
    assert memory.ingest("s1", TALK).accepted == 0
    node.settle()
    assert_gone(node, memory)
    assert MARKER not in caplog.text
    assert "vector" in memory.recall("When do we eat at midday?").hits[0].channels


@pytest.mark.parametrize(
    ("memory", "taken", "spared"),
    [
        ("The quota is 8", ["Note: the quota is 8, they say."], ["The quota is 80 for us.", "The quota is 8.5 now"]),
        ("Ann owns billing", ["Good morning. Billing is owned by Ann."], ["Joann owns billing"]),
        ("合言葉は白鶴です", ["ちなみに合言葉は白鶴です。よろしく"], ["合言葉は毎月変わります"]),
    ],
)
def test_a_memory_takes_the_messages_that_say_it_and_none_that_only_look_alike(node, memory, taken, spared):
    client = node.client()
    client.ingest("s", [{"role": "user", "content": each} for each in taken + spared], extract=False)
    preview = client.erase(client.remember(memory).memory.id, dry_run=True)
    assert [item.excerpt for item in preview.items] == [memory, *taken]


@pytest.mark.parametrize("target", ["session", "message"])
def test_a_memory_drawn_from_a_message_while_it_is_being_erased_goes_with_it(node, monkeypatch, target):
    memory, caller, writer = node.client(), node.caller(), node.services.writer
    memory.ingest("s1", TALK, extract=False)
    message = memory.recall(MARKER).hits[0].id
    run_all = writer.run_all

    def extraction_goes_first(who, commands):
        if who is caller:
            monkeypatch.undo()
            drawn = Decision([MemoryStored(item_id="mem_1", cites=(message,))], "mem_1", marked_statement())
            run_all(who, [Command("drawn", lambda *_: drawn)])
        return run_all(who, commands)

    monkeypatch.setattr(writer, "run_all", extraction_goes_first)
    request = EraseRequest(session_id="s1", now=True) if target == "session" else EraseRequest(id=message, now=True)
    node.services.eraser.erase(caller, request)
    assert_gone(node, memory)


def test_a_change_that_lost_its_race_with_the_erasure_keeps_no_key(node, monkeypatch):
    memory, subject, generations = node.client(), node.caller().subject, node.node.storage.generations
    id = memory.remember("The code name is not chosen yet").memory.id
    [sealed] = node.node.storage.vault.seal(subject, 0, [(id, marked_statement())])
    envelope = {"subject": subject, "epoch": 0, "command_id": "late", "actor": "elsewhere", "at": FakeClock().now}
    late = Record(**envelope, expected_version=1, version=2, events=(MemoryUpdated(item_id=id),), sealed=sealed)
    purge = generations.purge

    def another_node_appends_first():
        node.node.storage.log.append([(subject, encode_record(late))])
        purge()

    monkeypatch.setattr(generations, "purge", another_node_appends_first)
    assert memory.erasure(memory.erase(id, now=True).erasure_id).completed_at
    assert MARKER not in openable_text(node)


def test_a_delete_heeds_a_dry_run_and_refuses_an_option_that_it_does_not_know(node):
    http, id = node.http(), node.client().remember("The safe is in the cellar").memory.id
    assert http.delete(f"/v1/memories/{id}?erase=true&dry_run=true").json()["items"][0]["id"] == id
    for path, fault in [
        (f"/v1/memories/{id}?dry_run=true", "dry_run"),
        (f"/v1/memories/{id}?erase=true&dryrun=true", "dryrun"),
        ("/v1/identity?domain=scratch", "domain"),
    ]:
        reply = http.delete(path)
        assert (reply.status_code, reply.json()["detail"].split(":")[0]) == (422, fault)
    assert node.client().get(id).state == "current"


def test_a_preview_shows_what_would_go_and_takes_nothing(node):
    memory = node.client()
    id = plant(memory)
    node.settle()
    preview = memory.erase(id, dry_run=True)

    assert {item.kind for item in preview.items} == {"memory", "message", "proposal"}
    assert all(MARKER in item.excerpt for item in preview.items)
    assert memory.get(id)
    assert memory.erase(id, now=True).counts == preview.counts
    assert all(receipt.completed_at for receipt in memory.erasures().erasures)


@pytest.mark.parametrize("scope", [{"session_id": "s1"}, {"domain": "general"}])
def test_a_session_or_a_domain_goes_whole_and_the_rest_stays(node, scope):
    memory = node.client()
    plant(memory)
    memory.ingest("s2", [{"role": "user", "content": "The canteen shuts at three"}], domain="other")
    node.settle()
    memory.erase(**scope, now=True)

    assert_gone(node, memory)
    assert [hit.content for hit in memory.recall("canteen", domain="*").hits] == ["The canteen shuts at three"]


def test_erasing_an_identity_takes_all_of_it_and_none_of_another(any_node):
    services, a, b = any_node.services, any_node.caller("a"), any_node.client("b")
    gate = Gate(Screen(services.settings), services.settings, any_node.node.storage.vault)
    many = [gate.submit(marked_statement(n), WriteProposed(item_id=new_id("mem"), kind="memory")) for n in range(1205)]
    services.writer.run_all(a, [gate.command(new_id("cmd"), each) for each in many])
    for n in range(3):
        b.remember(f"Locker {n} is free")
    any_node.client("a").ingest("s1", TALK, extract=False)

    assert any_node.http("a").delete("/v1/identity", params={"now": True}).json()["counts"]["memory"] == 1205
    assert any_node.client("a").list().memories == []
    assert len(b.list().memories) == 3
    assert_gone(any_node, any_node.client("a"))
    assert any_node.client("a").ingest("s1", TALK).accepted == 2


def test_an_erasure_of_an_identity_that_is_sent_again_spares_what_came_since(node):
    http = node.http()
    first = http.delete("/v1/identity", headers={"Idempotency-Key": "k"}).json()
    node.client().remember("A fresh start")
    again = http.delete("/v1/identity", headers={"Idempotency-Key": "k"}).json()

    assert again["position"] == first["position"]
    assert len(node.client().list().memories) == 1


def test_a_change_that_was_held_and_then_released_goes_with_its_memory(node):
    memory = node.client()
    id = memory.remember("Kai is away this week").memory.id
    memory.consent(memory.update(id, content=f"Kai was diagnosed with {MARKER} syndrome and diabetes").proposal_id)
    assert MARKER in memory.get(id).content

    memory.erase(id, now=True)
    assert_gone(node, memory)


def test_every_version_of_a_document_goes(node):
    memory = node.client()
    memory.put_document("notes", "plan", f"Call it {MARKER}")
    id = memory.put_document("notes", "plan", "Call it something else").document.id
    memory.delete_document(id)
    assert MARKER in memory.document_history(id).versions[0].content

    memory.erase(id, now=True)
    assert_gone(node, memory)
    assert memory.put_document("notes", "plan", "Again").document.version == 1


def test_an_agent_cannot_erase(node):
    id = node.client().remember("The safe is in the cellar").memory.id
    with pytest.raises(Forbidden):
        node.client(role="agent").erase(id)
    assert node.http(role="agent").delete(f"/v1/memories/{id}", params={"erase": True}).status_code == 403
    assert node.client().get(id)


def test_retention_erases_a_batch_at_a_time(start_node, monkeypatch):
    monkeypatch.setattr(retention, "_BATCH", 3)
    node = start_node(clock=(clock := FakeClock()), message_days=30)
    memory = node.client()
    memory.ingest("s1", [{"role": "user", "content": f"Crate {n} arrived"} for n in range(7)], extract=False)
    clock.advance(days=30)

    node.node.erasing.retention.sweep()

    assert [receipt.items for receipt in memory.erasures().erasures] == [3, 3, 1]


def test_raw_messages_go_after_their_retention_time_and_their_memories_stay(start_node):
    node = start_node(clock=(clock := FakeClock()), message_days=30)
    memory = node.client()
    memory.ingest("s1", TALK, extract=False)
    memory.remember("Lunch is at noon", source={"session_id": "s1", "turn_id": "2"})
    clock.advance(days=29)
    memory.ingest("s2", [{"role": "user", "content": "The canteen shuts at three"}])
    clock.advance(days=1)
    node.node.erasing.retention.sweep()
    node.settle()

    assert_gone(node, memory)
    assert {hit.content for hit in memory.recall("lunch canteen").hits} == {
        "Lunch is at noon",
        "The canteen shuts at three",
    }


@pytest.mark.parametrize("loss", ["one key", "the key store"])
def test_a_key_lost_with_no_erasure_behind_it_halts_replay(node, loss):
    node.client().remember("The safe is in the cellar")
    node.stop()
    shutil.rmtree(node.data / "read-models")
    if loss == "one key":
        with sqlite3.connect(node.node.storage.directory.keys) as keys:
            assert keys.execute("DELETE FROM daicho_keys WHERE id NOT LIKE 'sub%'").rowcount
    else:
        shutil.rmtree(node.data / "keys")

    with pytest.raises(Damaged, match="key store"):
        node.start()
