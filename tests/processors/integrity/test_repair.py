"""Read models that go bad are set aside, recorded, and made again from the ledger."""

import shutil
import threading
from contextlib import suppress

import pytest

from daicho.errors import Damaged, Forbidden
from daicho.projections.store import generation_models
from daicho.projections.store.checks.quarantine import Quarantine
from daicho.projections.store.files import vector_store
from daicho.schemas.wire.operations import VerifyRequest
from tests.support.harm import (
    NOTES,
    WITH_VECTORS,
    change_rows,
    contents,
    fill,
    in_shard,
    live_folder,
    operator_of,
    overwrite,
    repaired,
    shard_files,
    shard_holding,
)
from tests.support.inspection import files_holding
from tests.support.nodes import FakeClock, eventually
from tests.support.stand_ins import HashingEmbedder

STAGING = "contains(content, '8443')"
BLANKED = "content = NULL, fields = NULL, payload_type = NULL, payload_checksum = NULL"
GARBLE = f"UPDATE records SET content = replace(content, '8443', '9999') WHERE {STAGING}"


def test_a_bad_row_is_never_served_and_is_kept_recorded_and_repaired(any_node):
    alice, positions = fill(any_node)
    any_node.stop()
    change_rows(any_node.data, GARBLE)
    any_node.start()

    assert contents(alice) == NOTES

    operator = operator_of(any_node)
    report = repaired(operator)
    assert [(entry.store, entry.position) for entry in report.entries] == [("facts", positions[0])]
    assert operator.verify().ok
    quarantine = any_node.data / "read-models" / "quarantine"
    assert files_holding(quarantine / report.kept[0], "listens on 9999")

    alice.erase(alice.list().memories[0].id, now=True)
    assert files_holding(any_node.data, "Staging listens") == []


def test_a_row_that_strays_to_another_identity_is_not_shown_to_it(stopped, start_node):
    bobs = shard_holding(stopped.data, "pager")
    [(bob, offset)] = in_shard(bobs, "SELECT subject, log_offset FROM records WHERE contains(content, 'pager')")
    in_shard(bobs, "UPDATE records SET content = 'Staging listens on 8443' WHERE log_offset = ?", offset)
    change_rows(stopped.data, f"UPDATE versions SET subject = '{bob}' WHERE kind = 'memory'")
    node = start_node()

    with suppress(Damaged):
        assert contents(node.client("bob")) == ["Bob keeps the pager"]

    assert not operator_of(node).verify().ok or operator_of(node).quarantine().entries
    repaired(operator_of(node))
    assert contents(node.client("bob")) == ["Bob keeps the pager"]
    assert contents(node.client("alice")) == NOTES


@pytest.mark.parametrize(
    ("sql", "problem"),
    [
        (f"DELETE FROM records WHERE {STAGING}", "row is missing"),
        (f"INSERT INTO records FROM records WHERE {STAGING}", "does not match its checksum"),
        (f"UPDATE records SET {BLANKED} WHERE {STAGING}", "differs"),
        ("DELETE FROM versions WHERE kind = 'memory'", "state tables"),
        ("UPDATE versions SET valid_until = 0 WHERE kind = 'memory'", "state tables"),
        (f"UPDATE records SET terms = reverse(hex(terms))::BLOB WHERE {STAGING}", "terms"),
    ],
)
def test_verify_finds_what_no_read_would_and_the_next_start_repairs_it(stopped, cli, start_node, sql, problem):
    change_rows(stopped.data, sql)
    assert problem in cli("verify", "--data", stopped.data, status=1)

    node = start_node()
    repaired(operator := operator_of(node))
    assert contents(node.client("alice")) == NOTES
    assert operator.verify().ok


def test_the_periodic_scrub_repairs_a_row_that_nobody_reads(stopped, start_node):
    change_rows(stopped.data, f"DELETE FROM records WHERE {STAGING}")
    node = start_node(scrub_hours=0.0001)

    report = repaired(operator_of(node))

    assert stopped.positions[0] in [entry.position for entry in report.entries]
    assert contents(node.client("alice")) == NOTES


def test_the_scrub_is_due_by_the_last_one_and_not_by_the_last_start(start_node):
    node = start_node(clock=(clock := FakeClock()))
    operator = operator_of(node)
    assert operator.quarantine().scrubbed_at is None
    clock.advance(hours=25)
    node.restart()
    assert eventually(lambda: operator.quarantine().scrubbed_at) == clock.now


@pytest.mark.parametrize("start", [0, 16384])
def test_a_shard_that_will_not_open_is_set_aside_and_the_others_stay(stopped, cli, start_node, start):
    others = set(shard_files(stopped.data)) - {bad := shard_holding(stopped.data, "8443")}
    overwrite(bad, start)
    assert cli("verify", "--data", stopped.data, status=1).startswith("facts: ")

    node = start_node()

    assert contents(node.client("alice")) == NOTES
    report = repaired(operator_of(node))
    assert [(e.store, e.position) for e in report.entries] == [("facts", None)]
    assert [name.partition(".")[2] for name in report.kept] == [bad.parent.name]
    assert others <= set(shard_files(node.data))


@pytest.mark.parametrize("name", ["generation.json", "catalogue.json"])
def test_a_generation_that_will_not_open_is_set_aside(stopped, cli, start_node, name):
    old = live_folder(stopped.data)
    overwrite(old / name)
    assert cli("verify", "--data", stopped.data, status=1).startswith("facts: ")

    node = start_node()

    assert contents(node.client("alice")) == NOTES
    report = repaired(operator_of(node))
    assert ([(e.store, e.position) for e in report.entries], report.kept) == ([("facts", None)], [old.name])


def test_whichever_block_of_the_duckdb_file_is_bad_the_node_recovers(stopped, start_node, tmp_path):
    path = shard_holding(stopped.data, "8443").relative_to(stopped.data)
    size, block = (stopped.data / path).stat().st_size, 32 << 10
    damaged = 0
    for start in range(12288, size, 2 * block):
        data = shutil.copytree(stopped.data, tmp_path / f"copy-{start}")
        with (data / path).open("r+b") as file:
            file.seek(start + 100)
            file.write(b"\xa5" * 64)
        node = start_node(data.name)
        node.services.operations.verify(node.caller("ops", "operator"), VerifyRequest())
        node.settle()
        assert contents(node.client("alice")) == NOTES
        damaged += bool(Quarantine(data / "read-models").kept())
    assert damaged


def test_keyword_recall_returns_before_the_vectors_do(start_node):
    node = start_node(**WITH_VECTORS)
    alice, _ = fill(node)
    node.stop()
    shutil.rmtree(shard_holding(node.data, "8443").parent)
    slow, go = HashingEmbedder(), threading.Event()
    slow.embed = lambda texts: go.wait(60) and HashingEmbedder().embed(texts)
    slow.embed_query = HashingEmbedder().embed_query
    node.start(embedders=lambda settings: slow)
    try:
        assert alice.recall("staging").hits[0].channels == ["keyword"]
        assert alice.status().pending_vectors == len(NOTES)
    finally:
        go.set()
    node.settle()
    assert "vector" in alice.recall(NOTES[0]).hits[0].channels


def test_a_recall_after_a_rebuild_does_not_wait_for_the_model_that_it_already_has(start_node, monkeypatch):
    node = start_node(**WITH_VECTORS)
    alice, _ = fill(node)
    operator_of(node).replay()
    monkeypatch.setattr(generation_models, "_WAIT_FOR_MODEL", 3600)  # longer than the client waits

    assert "vector" in alice.recall(NOTES[0]).hits[0].channels


def _garble_files(folder):
    for path in folder.glob("*/data/*"):
        overwrite(path)


def _change_one(folder):
    import lancedb

    table = lancedb.connect(folder).open_table("vectors")
    table.update(f"log_offset = {table.head(1)['log_offset'][0]}", {"vector": [0.5] * 32})


def _change_a_recent_one(folder):
    sql = "UPDATE recent_vectors SET vector = repeat('?', 128)::BLOB WHERE rowid = 0"
    assert in_shard(folder.with_name("shard.duckdb"), sql) == [(1,)]


@pytest.mark.parametrize("harm", [_garble_files, _change_one, shutil.rmtree, _change_a_recent_one])
def test_bad_vectors_are_found_and_made_again(start_node, cli, monkeypatch, harm):
    if harm is not _change_a_recent_one:
        monkeypatch.setattr(vector_store, "_MOST_RECENT_BYTES", 0)
    node = start_node(**WITH_VECTORS)
    alice, _ = fill(node)
    node.stop()
    harm(shard_holding(node.data, "8443").with_name("vectors"))
    assert cli("verify", "--data", node.data, status=1).startswith("vectors")
    for notice in (quarantine := Quarantine(node.data / "read-models")).notices():
        quarantine.dismiss(notice)  # so that the node has to find it for itself

    node.start()
    assert alice.recall("staging").hits[0].content == NOTES[0]
    node.client("bob").recall("pager")

    operator = operator_of(node)
    assert {entry.store for entry in repaired(operator).entries} == {"vectors"}
    node.settle()
    assert all("vector" in alice.recall(note).hits[0].channels for note in NOTES)
    assert operator.verify().ok


def test_only_an_operator_may_work_on_the_stores(stopped, start_node):
    owner = start_node().client("alice")
    for verb in (owner.verify, owner.replay, owner.checkpoint, owner.journal, owner.quarantine):
        with pytest.raises(Forbidden):
            verb()
    with pytest.raises(Forbidden), owner.download("/v1/backup"):
        pass
