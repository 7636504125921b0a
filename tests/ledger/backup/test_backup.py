"""A backup is consistent, restores onto either log, and with the journal revives nothing."""

import base64
import json
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import daicho
from daicho.errors import Conflict, Invalid, Misconfigured, Unauthenticated
from daicho.ledger.keys.sqlite import SqliteKeyStore
from daicho.ledger.log.scan import quiet
from daicho.runtime.restoring import restore
from daicho.schemas.codec import decode_record
from daicho.schemas.wire.operations import BackupRequest
from daicho.settings.all import Settings
from tests.support.harm import NOTES, contents, fill, operator_of, run_sql
from tests.support.inspection import files_holding, openable_text
from tests.support.nodes import eventually

MASTER_KEY = base64.b64encode(bytes(range(32))).decode()


def test_a_backup_of_either_log_restores_with_the_same_digest_and_keys(any_node, cli, start_node, tmp_path):
    fill(any_node)
    key, file = any_node.key("alice"), tmp_path / "backup"
    digest = operator_of(any_node).replay().digest

    assert "holds the master key" in cli("backup", file, "--data", any_node.data)
    assert "No journal" in cli("restore", file, "--data", tmp_path / "new")

    assert file.stat().st_mode & 0o077 == 0
    assert NOTES[0].encode() not in file.read_bytes()
    new = start_node("new")
    with daicho.connect(new.url, key) as alice:
        assert contents(alice) == NOTES
        assert operator_of(new).replay().digest == digest
        receipt = alice.erase(everything=True, now=True)
        assert alice.erasure(receipt.erasure_id).completed_at  # it does not wait for the old node
    assert operator_of(new).verify().ok


def test_it_restores_to_kafka_and_postgres(stopped, kafka, kafka_topic, postgres_url, cli, start_node, monkeypatch):
    file, new = stopped.data.with_name("backup"), stopped.data.with_name("new")
    cli("backup", file, "--data", stopped.data)
    monkeypatch.setenv("DAICHO_KAFKA_TOPIC", kafka_topic)
    stores = ["--data", new, "--kafka", kafka.bootstrap, "--keystore", postgres_url]

    master_key_file = json.loads(cli("restore", file, *stores, "--json"))["master_key_file"]

    monkeypatch.setenv("DAICHO_MASTER_KEY", Path(master_key_file).read_text())
    assert json.loads(cli("verify", *stores, "--json"))["checkpoints"] == 1
    assert "does not hold the master key" in cli("backup", file, *stores)
    assert contents(start_node("new", kafka=kafka.bootstrap, keystore=postgres_url).client("alice")) == NOTES


def test_writes_and_erasures_in_the_middle_of_a_backup_leave_it_consistent(any_node, cli, start_node, tmp_path):
    alice, _ = fill(any_node)
    chunks = any_node.services.operations.backup(any_node.caller("ops", "operator"), BackupRequest())
    first = next(chunks)
    alice.remember("The launch is in May")
    alice.erase(alice.list().memories[0].id, now=True)
    any_node.client("bob").erase(everything=True, now=True)
    (tmp_path / "backup").write_bytes(b"".join([first, *chunks]))

    cli("restore", tmp_path / "backup", "--data", tmp_path / "new")

    new = start_node("new")
    assert contents(new.client("alice")) == NOTES[1:]
    (bob := new.client("bob")).remember("Bob is back")
    assert contents(bob) == ["Bob is back"]
    assert operator_of(new).verify().ok


def test_with_the_journal_an_old_backup_revives_nothing(ledger, cli, start_node, tmp_path):
    node = start_node(**ledger, journal=(journal := tmp_path / "journal.jsonl"))
    alice, _ = fill(node)
    operator, stolen = operator_of(node), node.key("alice")
    operator.grant("bob", "alice")
    operator.grant("carol", "alice", role="owner")
    alice.ingest("s1", [{"role": "user", "content": "I prefer tabs over spaces."}])
    node.settle()
    assert len(contents(alice)) > len(NOTES)
    cli("backup", tmp_path / "backup", "--data", node.data)
    alice.erase(alice.list().memories[0].id)
    alice.erase(session_id="s1")
    node.client("bob").erase(everything=True)
    operator.revoke_key("key_" + stolen.split("_")[1])
    operator.withdraw_grant("bob", "alice")
    operator.grant("carol", "alice", role="reader")
    eventually(lambda: journal.read_text().count("\n") == 6)
    assert json.loads(cli("journal", tmp_path / "pulled", "--data", node.data, "--json"))["added"] == 6
    assert json.loads(cli("journal", journal, "--data", node.data, "--json"))["added"] == 0
    assert not any(word in journal.read_text() for word in ("alice", "bob", "Staging"))

    done = cli("restore", tmp_path / "backup", "--data", tmp_path / "new", "--journal", tmp_path / "pulled")

    assert "erasures: 3, revocations: 3" in done
    new = start_node("new")
    assert (contents(new.client("alice")), contents(new.client("bob"))) == (NOTES[1:], [])
    assert NOTES[1] in (openable := openable_text(new))
    assert not any(text in openable or files_holding(new.data, text) for text in (NOTES[0], "pager", "over spaces"))
    assert operator_of(new).grants().grants == []
    with daicho.connect(new.url, stolen) as thief, pytest.raises(Unauthenticated, match="revoked"):
        thief.list()


def test_a_backup_carries_prefix_grants_less_those_that_the_journal_withdraws(node, cli, start_node, tmp_path):
    operator, key = operator_of(node), node.key("app", requires_identity=True)
    for prefix in ("user:", "gone:", "lowered:", "again:"):
        operator.grant_prefix("app", prefix, role="owner")
    operator.withdraw_prefix_grant("app", "again:")
    operator.grant_prefix("app", "again:")
    node.client("app").for_identity("user:1").remember("Mika takes green tea.")
    cli("backup", tmp_path / "backup", "--data", node.data)
    operator.withdraw_prefix_grant("app", "gone:")
    operator.grant_prefix("app", "lowered:", role="reader")
    cli("journal", journal := tmp_path / "journal", "--data", node.data)
    assert "gone:" not in journal.read_text()

    cli("restore", tmp_path / "backup", "--data", tmp_path / "new", "--journal", journal)

    new = start_node("new")
    assert [(g.prefix, g.role) for g in operator_of(new).prefix_grants().grants] == [
        ("again:", "agent"),
        ("user:", "owner"),
    ]
    with daicho.connect(new.url, key) as app:
        assert contents(app.for_identity("user:1")) == ["Mika takes green tea."]
        with pytest.raises(Invalid, match="must name"):
            app.list()


def test_a_journal_that_can_not_be_trusted_stops_the_restore(stopped, cli, tmp_path):
    cli("backup", tmp_path / "backup", "--data", stopped.data)
    cli("erase", "--everything", "--data", stopped.data, "--identity", "bob")
    cli("journal", journal := tmp_path / "journal", "--data", stopped.data)
    line = journal.read_text()
    for text, problem in [(line.replace('"epoch":0', '"epoch":1'), "altered"), (line[:-20], "not a whole entry")]:
        journal.write_text(text)
        with pytest.raises(Invalid, match=f"line 1: .*{problem}"):
            cli("restore", tmp_path / "backup", "--data", tmp_path / "new", "--journal", journal)
    assert not (tmp_path / "new").exists()

    cli("journal", journal, "--data", stopped.data)
    assert journal.read_text() == line
    with pytest.raises(Invalid, match="not a journal"):
        cli("journal", tmp_path / "backup", "--data", stopped.data)


def test_a_bad_file_or_a_used_directory_is_refused_and_nothing_changes(stopped, cli, tmp_path):
    cli("backup", file := tmp_path / "backup", "--data", stopped.data)
    master_key = (stopped.data / "keys" / "master.key").read_text()
    with pytest.raises(Conflict, match="already holds records"):
        cli("restore", file, "--data", stopped.data)
    assert (stopped.data / "keys" / "master.key").read_text() == master_key
    for name in ("ledger", "keys"):
        shutil.rmtree(stopped.data / name)
    with pytest.raises(Conflict, match="holds read models"):
        cli("restore", file, "--data", stopped.data)
    assert list(stopped.data.glob("read-models/*/shards/*/shard.duckdb"))
    (other := tmp_path / "other" / "keys" / "master.key").parent.mkdir(parents=True)
    other.write_text(MASTER_KEY)
    with pytest.raises(Conflict, match="another ledger's master key"):
        cli("restore", file, "--data", tmp_path / "other")
    assert other.read_text() == MASTER_KEY

    whole = file.read_bytes()
    flipped = (whole[:n] + bytes([whole[n] ^ 1]) + whole[n + 1 :] for n in range(0, len(whole), 97))
    for data in [b"", b"{}", whole[:-1], whole[: len(whole) // 2], whole + b"\n", *flipped]:
        file.write_bytes(data)
        with pytest.raises((Invalid, Misconfigured), match=r"altered|not a backup"):
            restore(file, None, Settings(data=tmp_path / "new"), quiet)
    assert not (tmp_path / "new").exists()


def test_a_backup_without_the_master_key_needs_it(stopped, cli, tmp_path, monkeypatch):
    cli("backup", file := tmp_path / "backup", "--data", stopped.data, "--no-master-key")
    master_key = (stopped.data / "keys" / "master.key").read_text().strip()
    assert master_key.encode() not in file.read_bytes()
    with pytest.raises(Invalid, match="set DAICHO_MASTER_KEY"):
        cli("restore", file, "--data", tmp_path / "new")
    monkeypatch.setenv("DAICHO_MASTER_KEY", MASTER_KEY)
    with pytest.raises(Misconfigured, match="not this backup's"):
        cli("restore", file, "--data", tmp_path / "new")

    monkeypatch.setenv("DAICHO_MASTER_KEY", master_key)
    cli("restore", file, "--data", tmp_path / "new")
    assert "intact" in cli("verify", "--data", tmp_path / "new")
    assert not (tmp_path / "new" / "keys" / "master.key").exists()


def test_a_restore_that_is_killed_at_any_commit_serves_nothing_and_goes_on(stopped, cli, start_node, tmp_path):
    cli("backup", file := tmp_path / "backup", "--data", stopped.data)
    subprocess.run([sys.executable, "-m", "tests.ledger.backup.killed_restores", file, tmp_path / "killed"], check=True)
    untouched, *killed, whole = sorted((tmp_path / "killed").iterdir(), key=lambda folder: int(folder.name))
    assert len(killed) > 5

    for folder in killed:
        with pytest.raises(Misconfigured, match="run `daicho restore` again"):
            start_node(folder)
    with pytest.raises(Misconfigured, match="run `daicho restore` again"):
        cli("verify", "--data", killed[-1])

    for folder in [untouched, *killed]:
        restore(file, None, Settings(data=folder), quiet)
        assert stored_in(folder) == stored_in(whole)
    assert "intact" in cli("verify", "--data", killed[-1])
    assert contents(start_node(killed[-1]).client("alice")) == NOTES


def stored_in(data):
    """The key store, and the command ids of the ledger. A repeat of one is never folded, and only the last may have."""
    with closing(SqliteKeyStore(data / "keys" / "keys.sqlite")) as keys:
        held = keys.settings(), sorted(keys.all_keys()), keys.subjects(), keys.credentials()
    records = run_sql(data / "ledger" / "ledger.sqlite", "SELECT value FROM records ORDER BY position")
    *ids, last = (decode_record(value).command_id for (value,) in records)
    return held, [id for id in ids if id != last], last
