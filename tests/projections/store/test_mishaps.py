"""Unlucky timing, and failures half-way through a step."""

import gc
import resource
import weakref

import pytest

from daicho.errors import Unavailable
from daicho.projections.store.backlog import Backlog
from daicho.projections.store.files.database import Database
from daicho.projections.store.files.shard_file import ShardFile
from daicho.projections.store.generation import ends_of
from daicho.projections.store.upkeep import copying, rewriting
from daicho.projections.store.working import working_set
from daicho.schemas.codec import encode_record
from daicho.schemas.events import MemoryForgotten
from daicho.schemas.record import Record
from tests.projections.store.test_isolation import long_text
from tests.projections.store.test_rewriting import shard_of
from tests.support.harm import NOTES, WITH_VECTORS, change_rows, contents, fill, operator_of
from tests.support.inspection import files_holding
from tests.support.nodes import eventually


def test_whoever_sees_a_job_can_read_its_item(node, monkeypatch):
    """The indexer closes a job whose item it does not find, so that item would never have a vector."""
    alice, subject, found = node.client(), node.caller().subject, []
    shard, note = shard_of(node, "alice"), Backlog.note

    def note_and_look(backlog, fact):
        note(backlog, fact)
        jobs = shard.backlog.new_jobs("embed", subject, 1, newest_first=True)
        found.extend(bool(shard.newest([(subject, job.item_id)])) for job in jobs)

    monkeypatch.setattr(Backlog, "note", note_and_look)
    alice.remember(NOTES[0])

    assert found
    assert all(found)


def test_a_commit_that_fails_after_its_rows_are_durable_does_not_write_them_twice(node, monkeypatch):
    """So it is when DuckDB's checkpoint, which follows a commit, finds the disk full."""
    alice, _ = fill(node)
    shard, write = shard_of(node, "alice"), ShardFile.write

    def write_and_fail(*arguments):
        write(*arguments)
        raise Unavailable("the disk that holds the read models is full")

    with monkeypatch.context() as patch:
        patch.setattr(ShardFile, "write", write_and_fail)
        alice.remember("The lift is out of order")
        with pytest.raises(Unavailable):
            shard.commit()
    shard.commit()

    assert shard.file.query("SELECT count(*) FROM records WHERE contains(content, 'lift')") == [(1,)]
    assert operator_of(node).verify().findings == []


def test_a_purge_takes_the_vector_of_a_record_that_a_crash_kept_from_the_file(start_node, monkeypatch):
    """Another node can destroy the record's key before this one folds it again, and so it never sees the text."""
    node = start_node(**WITH_VECTORS)
    alice, _ = fill(node)
    node.restart()
    node.node.erasing.eraser.worker.stop()

    def fail(*arguments):
        raise Unavailable("the disk that holds the read models is full")

    with monkeypatch.context() as patch:
        patch.setattr(ShardFile, "write", fail)
        id = alice.remember("The code name is Quillfeather").memory.id
        node.settle()
        with node.node.storage.read_models.reading(node.caller().subject) as held:
            key = held.memories[id].revision
        node.node.storage.keys.destroy({key}, alice.erase(id).erasure_id)
        node.stop()
    node.start()
    node.settle()

    eventually(lambda: alice.erasures().erasures[0].completed_at)
    assert sum(each.rows for each in shard_of(node, "alice").vectors.read()) == len(NOTES)


def test_a_purge_that_meets_a_bad_block_has_the_shard_repaired(node):
    alice, _ = fill(node)
    alice.ingest("logs", [{"role": "tool", "content": long_text(200_000, 0)}], extract=False)
    doomed, path = alice.remember("The code name is Quillfeather").memory.id, shard_of(node, "alice").file.path
    shard_of(node, "alice").file.query("CHECKPOINT")
    node.stop()
    data = path.read_bytes()
    path.write_bytes(data.replace(long_text(200_000, 0)[100_000:100_040].encode(), b"x" * 40))
    assert path.read_bytes() != data
    node.start()

    alice.erase(doomed)

    eventually(lambda: alice.erasures().erasures[0].completed_at, 20)
    assert contents(alice) == NOTES
    assert files_holding(node.data, "Quillfeather") == []


def test_an_identity_that_leaves_the_cache_is_freed_without_the_cycle_collector(start_node):
    node = start_node(cache_mb=0, **WITH_VECTORS)
    alice, _ = fill(node)
    alice.recall(NOTES[0])
    with node.node.storage.read_models.live() as generation:
        gc.disable()
        try:
            with generation.working_set(node.caller().subject).held() as held:
                parts = [weakref.ref(each) for each in (held, held.memories, held.index.corpus)]
            del held
            generation.working_set(node.caller("bob").subject)
            eventually(lambda: generation.trim_cache() or not any(part() for part in parts), 5)
        finally:
            gc.enable()


def test_a_file_whose_checkpoint_found_the_disk_full_works_again_once_there_is_room(tmp_path):
    database, limits = Database(tmp_path / "spill"), resource.getrlimit(resource.RLIMIT_FSIZE)

    def run(sql):
        with database.connected(tmp_path / "shard.duckdb") as db:
            return db.execute(sql).fetchall()

    run("CREATE TABLE notes AS SELECT md5(range::VARCHAR) AS note FROM range(20000); CHECKPOINT")
    run("INSERT INTO notes FROM notes LIMIT 5000")
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
    try:
        with pytest.raises(Unavailable, match="disk"):
            run("CHECKPOINT")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert run("SELECT count(*) FROM notes") == [(25000,)]
    database.close()


def forget_elsewhere(node, id):
    """As another node does it: only the ledger tells this one."""
    subject, log, now = node.caller().subject, node.node.storage.log, node.node.storage.read_models.clock()
    events = (MemoryForgotten(item_id=id),)
    record = Record(subject=subject, epoch=0, command_id=id, actor="elsewhere", at=now, events=events)
    log.append([(subject, encode_record(record))])
    node.node.storage.generations.live.generation.wait_for(ends_of(log), 60)


def test_news_for_an_identity_that_nobody_reads_here_does_not_pile_up(start_node, monkeypatch):
    monkeypatch.setattr(working_set, "_NEWS_ALWAYS_KEPT", 1)
    node = start_node(cache_mb=0)
    alice, _ = fill(node)
    for worker in node.node.workers:
        worker.stop()
    cached = node.node.storage.generations.live.generation.working_set(node.caller().subject)
    memories, before = alice.list().memories, cached.nbytes

    for memory in memories[:2]:
        forget_elsewhere(node, memory.id)

    assert cached.nbytes <= before
    assert contents(alice) == NOTES[2:]


def test_what_a_condemned_shard_missed_reaches_its_identities_and_the_subscribers(node, monkeypatch):
    alice, _ = fill(node)
    for worker in node.node.workers:
        worker.stop()
    live, shard, id = node.node.storage.generations.live, shard_of(node, "alice"), alice.list().memories[0].id
    subscription = live.generation.sources.feed.subscribe(MemoryForgotten)
    monkeypatch.setattr(copying, "_LARGE_IDENTITY", 1)
    monkeypatch.setattr(rewriting, "_ROWS_BETWEEN_LOOKS", 0)

    with live.rewriter.lock:
        shard.condemn()
        forget_elsewhere(node, id)
        live.rewriter.repair(shard.key)
        live.rewriter.tidy()

    assert shard_of(node, "alice").key != shard.key
    assert contents(alice) == NOTES[1:]
    assert subscription.signal.is_set()
    assert not subscription.take().is_whole


def test_a_bad_vector_that_a_purge_leaves_out_is_made_again(start_node):
    node = start_node(**WITH_VECTORS)
    alice, _ = fill(node)
    node.stop()
    change_rows(node.data, "UPDATE recent_vectors SET checksum = 0")
    node.start()
    node.node.integrity.repairer.worker.stop()

    alice.erase(alice.list().memories[0].id, now=True)
    node.settle()

    assert all("vector" in alice.recall(note).hits[0].channels for note in NOTES[1:])


def test_a_purge_waits_for_a_new_generation_to_fold_the_erasure_that_the_old_one_showed(start_node, monkeypatch):
    node = start_node(ledger_timeout=1)
    alice, _ = fill(node)
    generations, id = node.node.storage.generations, alice.list().memories[0].id
    switch = node.node.storage.read_models.switch
    node.node.erasing.eraser.worker.stop()

    def erase_and_switch(new, standby):
        new.folding.acquire()
        alice.erase(id)
        switch(new, standby)

    monkeypatch.setattr(node.node.storage.read_models, "switch", erase_and_switch)
    generations.rebuild()
    try:
        with pytest.raises(Unavailable, match="caught up"):
            generations.purge()
    finally:
        generations.live.generation.folding.release()
    generations.purge()

    assert files_holding(node.data, "listens on 8443") == []


def test_verify_finds_an_open_erasure_whose_job_is_lost_and_the_repair_carries_it_out(node):
    alice, _ = fill(node)
    node.node.erasing.eraser.worker.stop()
    alice.erase(alice.list().memories[0].id)
    node.stop()
    change_rows(node.data, "DELETE FROM jobs")
    node.start()

    assert "erasure" in operator_of(node).verify().findings[0].problem

    eventually(lambda: alice.erasures().erasures[0].completed_at)
    assert files_holding(node.data, "listens on 8443") == []


def test_a_shard_that_cannot_be_folded_holds_up_the_repair_of_no_other(node, monkeypatch):
    fill(node)
    node.node.integrity.repairer.worker.stop()
    rewriter, generation = node.node.storage.generations.live.rewriter, node.node.storage.generations.live.generation
    first, second, *_ = sorted(generation.catalogue.open_shards(), key=lambda shard: shard.name)
    repair = rewriter.repair
    monkeypatch.setattr(rewriter, "repair", lambda key: repair(key) if key == second.key else {}[key])
    first.condemn()
    second.condemn()

    with pytest.raises(KeyError):
        node.node.integrity.repairer.repair()

    assert generation.catalogue.condemned() == [first.name]


def test_a_shard_whose_folder_cannot_be_made_says_why(tmp_path):
    (tmp_path / "shards").touch()
    with pytest.raises(Unavailable, match="can't be written"):
        ShardFile(Database(tmp_path / "spill"), tmp_path / "shards" / "0-1", print).create()
