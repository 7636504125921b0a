"""Moving an embedded ledger to Kafka."""

import re

import pytest

import daicho
from daicho.errors import Conflict, Misconfigured, Unauthenticated
from daicho.ledger.backup import copying
from daicho.runtime.data_directory import Occupied
from daicho.runtime.relocation import move_to_kafka
from daicho.settings.all import Settings
from tests.support.inspection import entries_of, openable_text
from tests.support.nodes import run_cli


@pytest.fixture
def used(node):
    client = node.client()
    client.remember("CI is Jenkins.", key="ci")
    client.remember("CI moved to Buildkite.", key="ci")
    client.erase(client.remember("The code name is Quillfeather.").memory.id, now=True)
    client.ingest("s1", [{"role": "user", "content": "I prefer tea.", "id": "t1"}])
    for name in ("bob", "cal", "dee"):
        node.client(name).remember(f"The desk of {name} is oak.")
    node.client("root", "operator").grant_prefix("app", "b")
    node.settle()
    return node


def view(url, key):
    with daicho.connect(url, key) as client:
        memories = client.list(state="all").memories
        histories = [client.history(each.id).model_dump_json() for each in memories]
    # Positions change with the partition count, and scores with the time.
    return [re.sub(r'"(position|score)":[^,}]+', "", text) for text in histories], [each.id for each in memories]


def target(cluster, node, *names):
    return {"data": node.data} | {name: cluster.settings[name] for name in ("kafka", "kafka_topic", *names)}


def master_key(node):
    return (node.data / "keys/master.key").read_text().strip()


def test_the_command_moves_ids_history_and_keys_and_closes_the_old_ledger(used, cluster):
    key, entries = used.key(), entries_of(used.node.storage.log)
    before = view(used.url, key)
    used.stop()
    where = ["--data", used.data, "--kafka", cluster.settings["kafka"], "--keystore", cluster.settings["keystore"]]
    done = run_cli("migrate", "to-kafka", *where, kafka_topic=cluster.topic)
    assert done.returncode == 0, done.stderr
    assert "DAICHO_MASTER_KEY" in done.stdout

    moved = cluster.start("new", master_key=master_key(used))
    assert view(moved.url, key) == before
    assert entries_of(moved.node.storage.log)[: len(entries)] == entries
    assert "Quillfeather" not in openable_text(moved)
    assert len(moved.client("app").for_identity("bob").list().memories) == 1
    assert moved.client().ingest("s1", [{"role": "user", "content": "I prefer tea.", "id": "t1"}]).duplicates == 1
    assert run_cli("migrate", "to-kafka", *where, kafka_topic=cluster.topic).returncode == 0
    with pytest.raises(Misconfigured, match=f"moved to topic {cluster.topic}"):
        used.start()


def test_a_move_that_was_cut_short_is_not_served_and_resumes_with_what_happened_since(used, cluster, monkeypatch):
    settings = Settings(**target(cluster, used, "keystore", "kafka_partitions"))
    operator = used.client("root", "operator")
    doomed, key = operator.create_key("alice"), used.key()
    secret = used.client().remember("The vault is behind the Vermeer.").memory
    used.stop()
    with monkeypatch.context() as crashing, pytest.raises(ZeroDivisionError):
        crashing.setattr(copying, "_BATCH", 5)
        move_to_kafka(settings, lambda done, total: 1 / 0)
    with monkeypatch.context() as crashing, pytest.raises(ZeroDivisionError):
        crashing.setattr("daicho.runtime.relocation.write_whole", lambda *_: 1 / 0)
        move_to_kafka(settings)
    with pytest.raises(Misconfigured, match="has not finished"):
        cluster.start("new", master_key=master_key(used))

    used.start()
    used.client().erase(secret.id, now=True)
    used.client().remember("The lease ends in June.")
    operator.revoke_key(doomed.id)
    before = view(used.url, key)
    used.stop()
    assert move_to_kafka(settings).partitions == 2
    moved = cluster.start("new", master_key=master_key(used))
    assert view(moved.url, key) == before
    assert "Vermeer" not in openable_text(moved)
    with pytest.raises(Unauthenticated):
        view(moved.url, doomed.key)


def test_the_keys_may_stay_in_the_directory(used, cluster):
    key = used.key()
    before = view(used.url, key)
    used.stop()
    move_to_kafka(Settings(**target(cluster, used)))
    used.start(kafka=cluster.settings["kafka"], kafka_topic=cluster.topic)
    assert view(used.url, key) == before
    used.stop()


def test_a_served_directory_and_a_target_in_use_are_refused(used, cluster):
    with used.node.storage.directory.lock("serve"), pytest.raises(Occupied, match="stop it"):
        move_to_kafka(Settings(**target(cluster, used)))
    used.stop()
    other = cluster.start("other")
    records = len(entries_of(other.node.storage.log))
    with pytest.raises(Conflict, match="another ledger"):
        move_to_kafka(Settings(**target(cluster, used, "keystore")))
    with pytest.raises(Conflict, match="not the start of this ledger"):
        move_to_kafka(Settings(**target(cluster, used)))
    assert len(entries_of(other.node.storage.log)) == records
    used.start()
