"""Damage to the ledger and the key store is named, and nothing goes on as if it were not there."""

import json
import shutil
from contextlib import closing

import pytest
from confluent_kafka import TopicPartition

from daicho.errors import Damaged, Invalid, Misconfigured
from daicho.ledger.log import Position
from daicho.runtime.stores import open_log
from daicho.schemas.codec import decode_record, encode_record
from tests.support.harm import NOTES, contents, fill, operator_of, overwrite, rewrite_ledger, run_sql
from tests.support.inspection import entries_of
from tests.support.nodes import eventually, run_cli


def changed(records, n):
    key, value = records[n]
    records[n] = key, encode_record(decode_record(value).model_copy(update={"actor": "key_000000000000"}))


def dropped(records, n):
    del records[n]


def reordered(records, n):
    records[n], records[n + 1] = records[n + 1], records[n]


def cut_short(records, n):
    del records[n:]


TAMPERINGS = [(changed, "changed"), (dropped, "dropped"), (reordered, "reordered"), (cut_short, "shorter")]


def first_finding(cli, *options):
    report = json.loads(cli("verify", "--json", *options, status=1))
    assert not report["ok"]
    return report["findings"][0]


def drop_checkpoints(data):
    run_sql(data / "keys" / "keys.sqlite", "DELETE FROM daicho_settings WHERE name LIKE 'checkpoint.%'")


@pytest.mark.parametrize("witness", ["checkpoint", "read models"])
@pytest.mark.parametrize(("tamper", "word"), TAMPERINGS)
def test_the_first_record_that_was_tampered_with_is_named(stopped, cli, tamper, word, witness):
    position = stopped.positions[1]
    rewrite_ledger(stopped.data, lambda records: tamper(records, Position.parse(position).offset))
    shutil.rmtree(stopped.data / "read-models") if witness == "checkpoint" else drop_checkpoints(stopped.data)

    finding = first_finding(cli, "--data", stopped.data)

    assert (finding["store"], finding["position"]) == ("ledger", position)
    assert word in finding["problem"]
    assert not list(stopped.data.glob("read-models/*.notice"))


@pytest.mark.parametrize(("tamper", "word"), TAMPERINGS[2:])
def test_so_it_is_in_a_kafka_topic_that_was_written_again(
    kafka, kafka_topic, start_node, cli, monkeypatch, tamper, word
):
    node = start_node(kafka=kafka.bootstrap, kafka_topic=kafka_topic, kafka_partitions=1)
    _, positions = fill(node)
    operator_of(node).checkpoint()
    records = [entry[1:] for entry in entries_of(node.node.storage.log)]
    tamper(records, Position.parse(positions[1]).offset)
    node.stop()
    forged = node.node.settings.model_copy(update={"kafka_topic": f"{kafka_topic}-forged"})
    with closing(open_log(forged)) as log:
        log.append(records)
    monkeypatch.setenv("DAICHO_KAFKA_TOPIC", forged.kafka_topic)

    finding = first_finding(cli, "--data", node.data, "--kafka", kafka.bootstrap)

    assert (finding["store"], finding["position"]) == ("ledger", positions[1])
    assert word in finding["problem"]


def test_records_deleted_from_the_start_of_a_topic_are_missed(kafka, kafka_topic, kafka_admin, start_node):
    node = start_node(kafka=kafka.bootstrap, kafka_topic=kafka_topic, kafka_partitions=1)
    fill(node)
    operator = operator_of(node)
    for deletion in kafka_admin.delete_records([TopicPartition(kafka_topic, 0, 2)]).values():
        deletion.result()

    finding = operator.verify().findings[0]

    assert (finding.store, finding.position) == ("ledger", "0-0")
    assert "0-0" in eventually(lambda: operator.status().problems.get("scrub"))


def test_a_flipped_byte_is_named_while_the_node_serves_and_no_replay_builds_on_it(stopped, start_node):
    node = start_node()
    offset = Position.parse(stopped.positions[0]).offset
    flip = "UPDATE records SET value = CAST(value || 'x' AS BLOB) WHERE position = ?"
    run_sql(stopped.data / "ledger" / "ledger.sqlite", flip, offset)
    operator = operator_of(node)

    assert operator.verify().findings[0].position == stopped.positions[0]
    with pytest.raises(Damaged, match=stopped.positions[0]):
        operator.replay()
    assert contents(node.client("alice")) == NOTES


def test_no_replay_replaces_the_only_witness_of_a_change(stopped, start_node):
    rewrite_ledger(stopped.data, lambda records: changed(records, Position.parse(stopped.positions[0]).offset))
    drop_checkpoints(stopped.data)
    operator = operator_of(start_node())

    with pytest.raises(Damaged, match="not as it was"):
        operator.replay()
    assert operator.verify().findings[0].position == stopped.positions[0]


@pytest.mark.parametrize(
    ("file", "store"), [("ledger/ledger.sqlite", "ledger"), ("keys/keys.sqlite", "keys")], ids=["ledger", "keys"]
)
@pytest.mark.parametrize("harm", [overwrite, lambda path: overwrite(path, 4096), lambda path: path.unlink()])
def test_a_precious_file_that_is_ruined_is_named_and_a_backup_recovers(stopped, cli, tmp_path, file, store, harm):
    cli("backup", tmp_path / "backup", "--data", stopped.data)
    harm(stopped.data / file)
    assert first_finding(cli, "--data", stopped.data)["store"] == store

    cli("restore", tmp_path / "backup", "--data", tmp_path / "new")
    assert "intact" in cli("verify", "--data", tmp_path / "new")


@pytest.mark.parametrize("sql", ["DELETE FROM daicho_keys", "UPDATE daicho_keys SET wrapped = randomblob(60)"])
def test_a_lost_or_changed_key_is_named_by_its_record(stopped, cli, sql):
    offset = Position.parse(stopped.positions[2]).offset
    [(value,)] = run_sql(stopped.data / "ledger/ledger.sqlite", "SELECT value FROM records WHERE position = ?", offset)
    run_sql(stopped.data / "keys/keys.sqlite", f"{sql} WHERE id = ?", decode_record(value).sealed.key_id)

    finding = first_finding(cli, "--data", stopped.data)

    assert (finding["store"], finding["position"]) == ("keys", stopped.positions[2])


def test_a_forged_checkpoint_is_damage(stopped, cli):
    forge = "CAST(replace(CAST(value AS TEXT), '\"records\":', '\"records\":1') AS BLOB)"
    run_sql(stopped.data / "keys/keys.sqlite", f"UPDATE daicho_settings SET value = {forge} WHERE name LIKE 'check%'")
    assert first_finding(cli, "--data", stopped.data)["store"] == "checkpoints"


def test_a_checkpoint_kept_elsewhere_catches_a_rollback_of_the_whole_directory(stopped, cli, tmp_path):
    old = shutil.copytree(stopped.data, tmp_path / "old")
    cli("remember", "The launch is in May", "--data", stopped.data, "--identity", "alice")
    (kept := tmp_path / "kept.jsonl").write_text(cli("checkpoint", "--data", stopped.data), encoding="utf-16")

    assert "intact" in cli("verify", "--data", stopped.data, "--checkpoint", kept)
    assert "intact" in cli("verify", "--data", old)
    assert "shorter" in first_finding(cli, "--data", old, "--checkpoint", kept)["problem"]
    kept.write_text("{}")
    with pytest.raises(Invalid, match="does not hold checkpoints"):
        cli("verify", "--data", old, "--checkpoint", kept)


def test_a_short_ledger_stops_the_node_until_the_loss_is_accepted(stopped, cli, start_node):
    rewrite_ledger(stopped.data, lambda records: cut_short(records, Position.parse(stopped.positions[2]).offset))
    with pytest.raises(Damaged, match="shorter"):
        start_node()

    assert "intact" in cli("verify", "--accept-loss", "--data", stopped.data)

    node = start_node()
    assert contents(node.client("alice")) == NOTES[:2]
    assert (operator := operator_of(node)).verify().ok
    assert operator.quarantine().kept


def test_a_node_signs_at_an_interval(ledger, start_node):
    node = start_node(**ledger, checkpoint_seconds=0.05)
    fill(node)
    operator = operator_of(node)
    assert eventually(lambda: (report := operator.verify()).checkpoints and not report.notes and report).ok


def test_the_command_exits_1_on_damage_and_makes_no_ledger_by_mistake(stopped, cli, tmp_path):
    overwrite(stopped.data / "ledger" / "ledger.sqlite")
    done = run_cli("verify", "--data", stopped.data)
    assert (done.returncode, "DAMAGED" in done.stdout) == (1, True)
    with pytest.raises(Misconfigured, match="not a data directory"):
        cli("verify", "--data", tmp_path / "typo")
    assert not (tmp_path / "typo").exists()


def test_damage_to_the_ledger_shows_after_a_restart_until_a_verify_passes(stopped, start_node):
    sound = run_sql(stopped.data / "ledger" / "ledger.sqlite", "SELECT key, value FROM records ORDER BY position")
    rewrite_ledger(stopped.data, lambda records: changed(records, Position.parse(stopped.positions[1]).offset))
    node = start_node()
    operator = operator_of(node)
    assert not operator.verify().ok

    node.restart()
    assert stopped.positions[1] in operator.status().problems["scrub"]

    node.stop()
    rewrite_ledger(stopped.data, lambda records: records.__setitem__(slice(len(sound)), sound))
    node.start()
    assert "scrub" in operator.status().problems
    assert operator.verify().ok
    assert "scrub" not in operator.status().problems
