"""A purge, a split and a compaction each replace one shard, while it serves."""

import resource
import threading

import daicho
from daicho.ledger.log import Position
from daicho.projections.store.files import vector_store
from daicho.projections.store.upkeep import copying, rewriting
from tests.projections.store.test_isolation import long_text
from tests.support.harm import NOTES, WITH_VECTORS, contents, fill, operator_of, shard_files
from tests.support.inspection import files_holding
from tests.support.nodes import DAICHO, eventually


def shard_of(node, identity):
    with (
        node.node.storage.read_models.live() as generation,
        generation.catalogue.using(node.caller(identity).subject) as shard,
    ):
        shard.commit()
        return shard


def test_vectors_move_to_lancedb_once_there_are_enough_and_a_purge_takes_them_from_both(start_node, monkeypatch):
    monkeypatch.setattr(vector_store, "_MOST_RECENT_BYTES", 4 * 128)
    node, stored = start_node(**WITH_VECTORS), []
    alice = node.client()

    def offsets():
        return sorted(offset for each in shard_of(node, "alice").vectors.read() for offset in each.log_offset)

    for number in range(6):
        stored.append(alice.remember(f"Parcel p{number}x left the depot"))
        node.settle()
        assert shard_of(node, "alice").vectors.has_table == (number >= 3)
    node.restart()
    assert offsets() == [Position.parse(reply.position).offset for reply in stored]
    assert all("vector" in alice.recall(reply.memory.content).hits[0].channels for reply in stored)

    for reply in (stored.pop(), stored.pop(0)):
        alice.erase(reply.memory.id, now=True)
    assert offsets() == [Position.parse(reply.position).offset for reply in stored]


def test_a_purge_replaces_only_the_shard_that_held_the_text_and_embeds_nothing_again(start_node):
    node = start_node(**WITH_VECTORS)
    alice, _ = fill(node)
    for number in range(6):
        node.client(f"other-{number}").remember("The canteen shuts at three")
    node.settle()
    node.restart()
    before, hers = set(shard_files(node.data)), shard_of(node, "alice").file.path

    alice.erase(alice.list().memories[0].id, now=True)

    assert before - set(shard_files(node.data)) == {hers}
    assert len(before) > 2
    assert files_holding(node.data, "listens on 8443") == []
    assert alice.status().pending_vectors == 0
    assert all("vector" in alice.recall(note).hits[0].channels for note in NOTES[1:])


def test_a_shards_files_stay_until_its_last_reader_is_done(node):
    alice, _ = fill(node)
    node.node.erasing.eraser.worker.stop()
    alice.erase(alice.list().memories[0].id)
    purge = threading.Thread(target=node.node.erasing.eraser.purge_now)

    with node.node.storage.read_models.live() as generation, generation.catalogue.using(node.caller().subject) as old:
        purge.start()
        eventually(lambda: not generation.catalogue.is_current(old))
        assert contents(alice) == NOTES[1:]
        assert old.file.query("SELECT count(*) FROM records WHERE contains(content, 'Backups')") == [(1,)]
        assert alice.erasures().erasures[0].completed_at is None
    purge.join()

    assert not old.folder.exists()
    assert alice.erasures().erasures[0].completed_at


def test_a_purge_with_too_little_disk_cleans_up_reports_keeps_serving_and_tries_again(serve):
    node = serve()
    with daicho.connect(node.url, node.key()) as alice:
        doomed = alice.remember("The code name is Quillfeather").memory
        for number in range(3):
            alice.ingest("logs", [{"role": "tool", "content": long_text(400_000, number)}], extract=False)
        assert list(alice.export())  # which commits the shard
        eventually(lambda: len(shard_files(node.data)) == 2)
        shards, hard = set(shard_files(node.data)), resource.RLIM_INFINITY
        resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (2_500_000, hard))
        alice.erase(doomed.id)

        assert "disk" in eventually(lambda: alice.status().problems.get("erasure"))
        assert alice.recall("Report 2").hits
        assert contents(alice) == []
        eventually(lambda: set(shard_files(node.data)) <= shards)

        node.kill()
        node.command = ["prlimit", "--fsize=2500000:unlimited", *DAICHO]
        node.start()
        assert alice.recall("Report 2").hits
        assert contents(alice) == []

        resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (hard, hard))
        eventually(lambda: alice.erasures().erasures[0].completed_at)
        eventually(lambda: not alice.status().problems)
    node.kill()
    assert files_holding(node.data, "Quillfeather") == []


def test_a_large_identity_moves_to_a_shard_of_its_own_while_it_writes(start_node, monkeypatch):
    monkeypatch.setattr(copying, "_LARGE_IDENTITY", 20)
    monkeypatch.setattr(rewriting, "_ROWS_BETWEEN_LOOKS", 10)
    node = start_node(**WITH_VECTORS)
    alice, subject, notes = node.client(), node.caller().subject, []

    def has_moved():
        notes.append(alice.remember(f"Parcel p{len(notes)}x left the depot").memory.content)
        return shard_of(node, "alice").key.name == subject

    eventually(has_moved)
    node.settle()
    node.restart()

    assert [memory.content for memory in alice.list(limit=1000).memories] == notes
    assert sum(each.rows for each in shard_of(node, "alice").vectors.read()) == len(notes)
    assert any("vector" in hit.channels for hit in alice.recall(notes[0]).hits)
    assert operator_of(node).verify().ok


def test_a_shard_of_mostly_old_versions_is_compacted_and_keeps_its_history(node, monkeypatch):
    monkeypatch.setattr(copying, "_SPARE_VERSIONS", 5)
    monkeypatch.setattr(rewriting, "_ROWS_BETWEEN_LOOKS", 10)
    alice = node.client()
    id = alice.remember("The quota is 0").memory.id
    old = shard_of(node, "alice")
    for number in range(1, 30):
        alice.update(id, content=f"The quota is {number}")
    shard_of(node, "alice")

    node.node.storage.generations.live.rewriter.tidy()

    assert not old.folder.exists()
    node.restart()
    assert [version.content for version in alice.history(id).versions] == [f"The quota is {n}" for n in range(30)]
    assert operator_of(node).verify().ok
