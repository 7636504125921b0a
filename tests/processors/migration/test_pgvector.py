import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import psycopg
import pytest

from daicho.errors import Conflict, Invalid, Unavailable
from daicho.processors.migration.links import Links
from daicho.processors.migration.sources.pgvector import PgvectorSource
from tests.processors.migration.driving import actions, contents, hashing, reaches, settled_diff
from tests.support.clusters import new_cluster
from tests.support.inspection import files_holding
from tests.support.nodes import FakeClock, eventually
from tests.support.servers import fresh_database
from tests.support.stand_ins import HashingEmbedder

NOTES = """
CREATE TABLE notes (
    id bigserial PRIMARY KEY, owner text, content text, embedding vector(32), topic text, at timestamptz, meta jsonb
)
"""
MAPPING = {"table": "notes", "identity_column": "owner", "domain_column": "topic", "time_column": "at"}
SENSITIVE = "I was diagnosed with diabetes last year"


def vector(text):
    return json.dumps(HashingEmbedder().embed_query(text).tolist())


class Database:
    """The old system, as its own application uses it."""

    def __init__(self, url):
        self.url = url
        self.run("CREATE EXTENSION vector")
        self.run(NOTES)

    def run(self, sql, *values):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(sql, values or None)
            return cursor.fetchall() if cursor.description else None

    def add(self, owner, content, like=None):
        insert = "INSERT INTO notes (owner, content, embedding) VALUES (%s, %s, %s)"
        self.run(insert, owner, content, vector(like or content))

    def add_many(self, count):
        self.run(
            "INSERT INTO notes (owner, content, embedding) "
            "SELECT 'user-' || n %% 3, 'Locker ' || n || ' is taken', %s FROM generate_series(1, %s) n",
            *(vector("locker"), count),
        )

    def texts(self, owner="alice"):
        return sorted(text for (text,) in self.run("SELECT content FROM notes WHERE owner = %s", owner))


@pytest.fixture
def old(pgvector):
    with fresh_database(pgvector.url) as url:
        yield Database(url)


@pytest.fixture
def start(old, start_node):
    """Gives the node, its operator and alice. With a mapping, the backfill has been done."""

    def start(mapping=MAPPING, **options):
        defaults = {
            "embedder": "model-32",
            "embedders": hashing,
            "migrate_source": old.url,
            "migrate_sync_seconds": 600,
        }
        node = start_node(**defaults | options)
        operator = node.client("admin", "operator")
        if mapping:
            operator.migrate_from("pgvector", **mapping)
            reaches(operator, "parallel-read")
        return node, operator, node.client()

    return start


def id_of(client, word):
    return next(memory.id for memory in client.list(domain="*").memories if word in memory.content)


def test_writes_corrections_and_forgets_reach_both_sides(ledger, old, start):
    for text in ("Tea is at three", "The office is in Sendai", "The office is in Sendai", "Parking is free"):
        old.add("alice", text)
    old.add("bob", "Tea is at three")
    node, operator, alice = start(**ledger)
    assert contents(alice) == ["Parking is free", "Tea is at three", "The office is in Sendai"]
    assert operator.migration().source.verdicts == {"stored": 4, "duplicate": 1}

    alice.remember("Mail desk@example.com for a badge", domain="facilities")
    alice.update(id_of(alice, "Tea"), content="Tea is at four")
    alice.forget(office := id_of(alice, "Sendai"))
    [masked] = contents(alice, "facilities")
    assert "example.com" not in masked
    eventually(lambda: old.texts() == [masked, "Parking is free", "Tea is at four"])
    assert old.run("SELECT topic FROM notes WHERE embedding = %s", vector(masked)) == [("facilities",)]
    assert old.run("SELECT content FROM notes WHERE embedding = %s", vector("Tea is at four")) == [("Tea is at four",)]
    alice.restore(office)
    eventually(lambda: "The office is in Sendai" in old.texts())

    parking = id_of(alice, "Parking")
    old.run("UPDATE notes SET content = 'Parking costs 500 yen' WHERE content LIKE 'Parking%'")
    old.run("DELETE FROM notes WHERE content = 'Tea is at four'")
    old.add("alice", "The lift is slow")
    operator.sync_migration()
    assert (
        contents(alice)
        == old.texts()
        == [masked, "Parking costs 500 yen", "The lift is slow", "The office is in Sendai"]
    )
    assert id_of(alice, "Parking") == parking
    assert contents(node.client("bob")) == old.texts("bob") == ["Tea is at three"]


def test_the_old_side_answers_until_the_cut_over_and_again_after_a_roll_back(old, start):
    old.add("alice", "The wifi is called Heron", like="network name")
    old.add("bob", "The wifi is called Stork", like="network name")
    node, operator, alice = start(min_similarity=0.9)

    def answer():
        return [(hit.content, hit.channels) for hit in alice.recall("network name").hits]

    assert answer() == [("The wifi is called Heron", ["old-system"])]
    assert "Heron" in alice.recall("network name").context
    assert alice.recall("network name", domain="other").hits == []
    ungranted = settled_diff(operator)
    assert ungranted.worst[0].old_only[0].id
    assert not any(text in ungranted.model_dump_json() for text in ("Heron", "network name"))
    operator.grant("admin", "alice", role="reader")
    diff = settled_diff(operator)
    assert (diff.loss, diff.worst[0].old_only[0].excerpt, diff.not_compared) == (1, "The wifi is called Heron", ["bob"])
    with pytest.raises(Conflict, match="loses 100"):
        operator.cut_over()

    operator.cut_over(force=True)
    node.restart()
    assert (operator.migration().stage, answer()) == ("cut-over", [])
    alice.remember("The network name changes in May")
    operator.roll_back()
    old.add("alice", "Guests use Egret", like="network name")  # served before any pass has read it
    assert {text for text, _ in answer()} == set(old.texts()) == set(contents(alice))
    assert len(old.texts()) == 3

    operator.cut_over(force=True)
    operator.retire_migration()
    alice.forget(id_of(alice, "Heron"))
    assert (operator.migration().stage, len(old.texts())) == (None, 3)
    assert (list(node.node.storage.keys.links.pages()), node.node.storage.keys.settings("migration.")) == ([], {})


def test_an_outage_of_the_old_side_fails_no_caller_and_is_caught_up_after_a_restart(
    ledger, pgvector, old, start, caplog
):
    old.add("alice", "Tea is at three")
    old.add("alice", "The project is called Quetzal")
    node, operator, alice = start(**ledger)
    pgvector.kill()
    try:
        alice.remember("Parking is free")
        alice.erase(id_of(alice, "Quetzal"), now=True)
        assert [hit.content for hit in alice.recall("parking").hits] == ["Parking is free"]
        eventually(lambda: "dual-write" in operator.migration().problems)
        status = operator.migration()
        assert status.source.failed_writes and status.source.behind
        assert actions(node) == ["begun", "write_failed"]
        with pytest.raises(Conflict, match="old database"):
            operator.abort_migration()
        node.stop()
    finally:
        pgvector.start()
    node.start()
    eventually(lambda: old.texts() == ["Parking is free", "Tea is at three"])
    assert operator.sync_migration().source.behind == 0
    assert contents(alice) == old.texts()
    password = urlsplit(old.url).password
    assert password not in caplog.text + status.model_dump_json()
    assert files_holding(node.data, password) == files_holding(node.data, "Quetzal") == []


def test_rows_that_the_gate_turns_away_are_reported_and_left_where_they_are(old, start):
    for text in ("Maybe the user probably likes tabs, I guess", SENSITIVE, "x" * 9000, " ", "Tea is at three"):
        old.add("alice", text)
    old.add(None, "Nobody owns this")
    clock = FakeClock()
    node, operator, alice = start(clock=clock)
    source = operator.migration().source
    assert (source.verdicts, source.unowned) == ({"rejected": 1, "needs_consent": 1, "invalid": 2, "stored": 1}, 1)
    assert sorted((one.row, one.reasons[0]) for one in operator.migration_diff().refusals) == [
        ("1", "uncertain"),
        ("2", "sensitive:health"),
        ("3", "invalid:content"),
        ("4", "invalid:content"),
    ]
    assert [hit.content for hit in alice.recall("diabetes").hits] == ["Tea is at three"]
    assert "row:2" in [hit.id for hit in settled_diff(operator).worst[0].old_only]

    assert "diabetes" in alice.proposals().model_dump_json()
    clock.advance(days=400)
    node.node.erasing.retention.sweep()
    operator.sync_migration()
    assert len(old.texts()) == 5
    assert "diabetes" not in alice.proposals().model_dump_json()


def test_erasing_an_identity_takes_all_its_rows_even_those_not_read_yet(old, start):
    old.add("alice", "Tea is at three")
    old.add("bob", "Parking is free")
    _, operator, alice = start()
    old.add("alice", "The lift is slow")
    alice.erase(everything=True)
    eventually(lambda: old.texts() == [])
    alice.remember("This is a fresh start")
    operator.sync_migration()
    assert (contents(alice), old.texts(), old.texts("bob")) == (*[["This is a fresh start"]] * 2, ["Parking is free"])


@pytest.mark.parametrize(("cut_over", "winner"), [(False, "Tea is at five"), (True, "Tea is at four")])
def test_when_both_sides_change_a_text_the_side_that_answers_wins(old, start, cut_over, winner):
    old.add("alice", "Tea is at three")
    _, operator, alice = start()
    if cut_over:
        operator.cut_over(force=True)
    old.run("UPDATE notes SET content = 'Tea is at five'")
    alice.update(id_of(alice, "Tea"), content="Tea is at four")
    operator.sync_migration()
    assert contents(alice) == old.texts() == [winner]


def test_an_interrupted_backfill_and_a_lost_reply_double_nothing(old, start, monkeypatch):
    def fail_once(kind, name, when, after):
        real = getattr(kind, name)

        def failing(self, *arguments, **options):
            if not when(*arguments):
                return real(self, *arguments, **options)
            if after:
                real(self, *arguments, **options)
            monkeypatch.setattr(kind, name, real)
            raise Unavailable("cut short")

        monkeypatch.setattr(kind, name, failing)

    old.add_many(230)
    fail_once(Links, "change", lambda put=(), *_: isinstance(put, list) and put and put[0].verdict == "stored", False)
    node, operator, alice = start()
    source = operator.migration().source
    assert (source.verdicts, source.rows_read, source.failed_writes) == ({"stored": 230}, 230, 1)
    assert contents(node.client("user-1")) == old.texts("user-1")

    fail_once(PgvectorSource, "insert", lambda row: True, after=True)
    id = alice.remember("Parking is free").memory.id
    eventually(lambda: operator.migration().source.verdicts.get("written"))
    assert contents(alice) == old.texts() == ["Parking is free"]
    alice.forget(id)
    eventually(lambda: old.texts() == [])


def test_a_row_that_the_old_side_refuses_holds_up_no_other_and_blocks_the_cut_over(old, start):
    old.run("ALTER TABLE notes ADD CONSTRAINT short CHECK (length(content) < 20)")
    _, operator, alice = start()
    alice.remember("The Quetzal launch is on the first of May")
    alice.remember("Parking is free")
    eventually(lambda: old.texts() == ["Parking is free"])
    with pytest.raises(Conflict, match=r"refused \(CheckViolation on short\)"):
        operator.cut_over(max_loss=1)
    old.run("ALTER TABLE notes DROP CONSTRAINT short")
    assert (operator.sync_migration().problems, len(old.texts())) == ({}, 2)


@pytest.mark.parametrize("everything", [False, True])
def test_an_erased_row_that_the_table_silently_keeps_does_not_come_back(old, start, everything):
    old.add("alice", "The project is called Quetzal")
    old.run("CREATE RULE keep AS ON DELETE TO notes DO INSTEAD NOTHING")
    _, operator, alice = start()
    alice.erase(None if everything else id_of(alice, "Quetzal"), everything=everything)
    operator.sync_migration()
    status = operator.sync_migration()
    assert (contents(alice), alice.recall("Quetzal").hits, status.source.behind) == ([], [], 1)
    assert "kept a row" in status.problems["dual-write"]
    old.run("DROP RULE keep ON notes")
    assert (operator.sync_migration().source.behind, old.texts()) == (0, [])


def test_a_table_that_is_emptied_forgets_nothing_until_the_operator_says_so(old, start):
    old.add_many(12)
    node, operator, _ = start()
    old.run("TRUNCATE notes")
    with pytest.raises(Conflict, match="12 rows"):
        operator.sync_migration()
    assert len(contents(node.client("user-0"))) == 4
    operator.sync_migration(force=True)
    assert contents(node.client("user-0")) == []


def test_fields_may_be_keys_of_a_json_column_and_names_stay_names(old, start):
    table = '"100% ""odd""; --"'
    old.run(f"CREATE TABLE {table} (id uuid PRIMARY KEY, vector vector, payload jsonb)")
    payload = {"data": "Tea is at three", "user's id": "alice", "created_at": "2024-05-01T09:00:00+09:00", "tag": 1}
    old.run(f"INSERT INTO {table} VALUES (gen_random_uuid(), '{vector('tea')}', $${json.dumps(payload)}$$)")
    columns = {"content": "payload.data", "identity": "payload.user's id", "time": "payload.created_at"}
    columns |= {"vector": "vector", "attributes": "payload"}
    _, operator, alice = start({"table": '100% "odd"; --', **{f"{name}_column": at for name, at in columns.items()}})
    [tea] = alice.list().memories
    assert (tea.attributes, tea.occurred_at.isoformat()) == ({"tag": 1}, "2024-05-01T09:00:00+09:00")

    alice.update(tea.id, content="Tea is at four")
    alice.remember("Bobby'); DROP TABLE notes; -- is a pupil", attributes={"tag": 2, "user's id": "bob"})
    alice.remember("The table has no place for this domain", domain="other")
    operator.sync_migration()
    rows = sorted((row["tag"], row["user's id"], row["data"]) for (row,) in old.run(f"SELECT payload FROM {table}"))
    assert rows == [(1, "alice", "Tea is at four"), (2, "alice", "Bobby'); DROP TABLE notes; -- is a pupil")]
    assert len(alice.recall("tea", domain="*").hits) >= 2


def test_an_identity_that_only_looks_like_a_number_reaches_no_row_of_that_number(old, start):
    old.run("ALTER TABLE notes ALTER owner TYPE int USING 0")
    old.add(7, "Tea is at three")
    node, operator, alice = start()
    lookalike = node.client("007")
    assert lookalike.recall("tea").hits == []
    lookalike.erase(everything=True)
    alice.remember("Parking is free")
    assert operator.sync_migration().problems == {}
    assert old.run("SELECT content FROM notes") == [("Tea is at three",)]


@pytest.mark.parametrize("type", ["citext", "char(12)"])
def test_an_identity_is_matched_with_its_case_and_without_padding(old, start, type):
    old.run(f"CREATE EXTENSION citext; ALTER TABLE notes ALTER owner TYPE {type}")
    old.add("alice", "Tea is at three")
    node, operator, alice = start()
    node.client("Alice").erase(everything=True)
    operator.sync_migration()
    assert contents(alice) == old.texts() == ["Tea is at three"]


def test_a_correction_is_not_written_into_a_row_that_has_become_anothers(old, start):
    old.add("alice", "Tea is at three")
    node, operator, alice = start()
    operator.cut_over(force=True)
    old.run("UPDATE notes SET owner = 'bob'")
    alice.update(id_of(alice, "Tea"), content="Tea is at four")
    operator.sync_migration()
    assert contents(node.client("bob")) == old.texts("bob") == ["Tea is at three"]


def test_a_second_attempt_does_not_bring_back_a_row_that_was_deleted_since_the_first(old, start):
    old.add("alice", "Tea is at three")
    old.add("alice", "Parking is free")
    _, operator, _ = start()
    operator.abort_migration()
    old.run("DELETE FROM notes WHERE content = 'Tea is at three'")
    operator.migrate_from("pgvector", **MAPPING)
    operator.sync_migration()
    assert old.texts() == ["Parking is free"]


def test_an_abort_in_the_backfill_refuses_while_a_write_waits_for_its_end(old, start, monkeypatch):
    go_on = threading.Event()
    monkeypatch.setattr(PgvectorSource, "count", lambda source: go_on.wait(60) and 0)
    _, operator, alice = start(None)
    operator.migrate_from("pgvector", **MAPPING)
    alice.remember("Parking is free")
    try:
        with pytest.raises(Conflict, match="once the backfill has finished"):
            operator.abort_migration()
    finally:
        go_on.set()
    reaches(operator, "parallel-read")
    operator.abort_migration()
    assert old.texts() == ["Parking is free"]


def test_one_node_of_a_cluster_carries_the_writes_of_all(old, kafka, kafka_admin, postgres, tmp_path):
    old.add("alice", "The wifi is called Heron")
    with new_cluster(kafka, kafka_admin, postgres, tmp_path) as cluster:
        a, b = (cluster.start(name, embedder="model-32", embedders=hashing, migrate_source=old.url) for name in "ab")
        first, second, alice = a.client("admin", "operator"), b.client("admin", "operator"), b.client()
        first.migrate_from("pgvector", **MAPPING)
        reaches(first, "parallel-read")
        with pytest.raises(Conflict, match=a.node.id):
            second.migrate_from("pgvector", **MAPPING)
        assert (second.migration().stage, second.migration().node) == ("parallel-read", a.node.id)
        assert a.client().recall("wifi").hits[0].channels == ["old-system"]
        assert "old-system" not in alice.recall("wifi").hits[0].channels

        alice.remember("Parking is free")
        alice.erase(id_of(alice, "Heron"))
        eventually(lambda: old.texts() == ["Parking is free"])
        with pytest.raises(Conflict, match="--take-over"):
            second.sync_migration()
        assert second.sync_migration(take_over=True).node == first.migration().node == b.node.id
        a.client().remember("Tea is at three")
        eventually(lambda: "Tea is at three" in old.texts())
        assert second.sync_migration().source.verdicts == {"written": 2}
        first.cut_over(force=True)
        assert (second.migration().stage, len(old.texts())) == ("cut-over", 2)
        second.retire_migration()

        begins = [
            lambda: first.migrate_from("pgvector", **MAPPING),
            lambda: second.migrate_generation(tokenizer="plain"),
        ]
        with ThreadPoolExecutor(2) as pool:
            failures = [future.exception() for future in [pool.submit(begin) for begin in begins]]
        assert {type(failure) for failure in failures} == {type(None), Conflict}
        assert first.migration().kind == second.migration().kind == ("generation" if failures[0] else "pgvector")


def test_a_migration_goes_on_from_a_backup_and_from_there_on_postgres(
    old, start, cli, kafka, kafka_topic, postgres_url, tmp_path, monkeypatch
):
    for text in ("Tea is at three", "Parking is free", "The lift is slow"):
        old.add("alice", text)
    node, operator, alice = start()
    alice.remember("The office is in Sendai")
    operator.sync_migration()
    operator.cut_over(force=True)
    cli("backup", tmp_path / "backup", "--data", node.data)
    node.stop()

    cli("restore", tmp_path / "backup", "--data", tmp_path / "new")
    node, operator, alice = start(None, name="new")
    assert operator.migration().stage == "cut-over"
    alice.forget(id_of(alice, "Tea"))
    eventually(lambda: len(old.texts()) == 3)
    node.stop()

    monkeypatch.setenv("DAICHO_KAFKA_TOPIC", kafka_topic)
    cli("migrate", "to-kafka", "--data", node.data, "--kafka", kafka.bootstrap, "--keystore", postgres_url)
    node.start(
        kafka=kafka.bootstrap, keystore=postgres_url, master_key=node.node.storage.directory.master_key.read_text()
    )
    alice.forget(id_of(alice, "Sendai"))
    assert operator.sync_migration().source.verdicts == {"stored": 2}
    assert contents(alice) == old.texts() == ["Parking is free", "The lift is slow"]
    node.stop()


def test_the_file_of_the_first_release_is_read_once_and_removed(old, start):
    old.add("alice", "Tea is at three")
    node, operator, alice = start()
    keys, (links,) = node.node.storage.keys, node.node.storage.keys.links.pages()
    plan = json.dumps(json.loads(keys.setting("migration.claim"))["plan"])
    operator.abort_migration()
    node.stop()
    (file := node.data / "migration" / "source.sqlite").parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("CREATE TABLE plan AS SELECT 1 AS only, ? AS json", [plan])
        db.execute("CREATE TABLE cleared (subject, epoch)")
        db.execute("CREATE TABLE links (key, subject, item_id, digest, verdict, reasons, version, seen)")
        db.executemany("INSERT INTO links VALUES (?, ?, ?, ?, ?, ?, ?, ?)", links)

    node.start()

    assert (operator.migration().stage, list(file.parent.glob("source*"))) == ("parallel-read", [])
    assert files_holding(node.data, links[0].digest)
    alice.erase(id_of(alice, "Tea"))
    assert operator.sync_migration().source.verdicts == {}
    assert old.texts() == files_holding(node.data, links[0].digest) == []


def test_a_wrong_mapping_or_address_is_named_and_starts_nothing(old, start):
    columns = "id int PRIMARY KEY, n serial UNIQUE, content text, embedding vector, tenant text NOT NULL"
    old.run(f"CREATE TABLE strict ({columns})")
    node, operator, _ = start(None)
    for changes, cause in [
        ({"table": "nothing"}, "no such table"),
        ({"content_column": "body"}, "content_column: .* it has id, owner, content"),
        ({"content_column": "owner.name"}, "not json or jsonb"),
        ({"vector_column": "meta"}, "not vector"),
        ({"id_column": "owner"}, "primary key"),
        ({"embedder": "model-48"}, "32 dimensions and this model's have 48"),
        ({"identity_column": "owner"}, "either into or identity_column"),
        ({"table": "strict"}, "needs a default"),
        ({"table": "strict", "id_column": "n"}, "no value for id, tenant"),
    ]:
        with pytest.raises(Invalid, match=cause):
            operator.migrate_from("pgvector", **{"table": "notes", "into": "alice"} | changes)
    for password, cause in [("hunter2", "authentication failed"), ("hunter2@x", "percent-encode")]:
        node.restart(migrate_source=old.url.replace(urlsplit(old.url).password, password))
        with pytest.raises(Invalid, match=cause) as refusal:
            operator.migrate_from("pgvector", table="notes", into="alice")
        assert "hunter2" not in str(refusal.value)
    assert (operator.migration().stage, actions(node)) == (None, [])
