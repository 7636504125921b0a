"""Runs the snippets of docs/cluster.md."""

import pytest

from tests.end_to_end.manual.snippets import commands_of, run

*CLUSTER, MOVE = commands_of("docs/cluster.md")


@pytest.fixture
def servers(kafka, postgres_url):
    return {"127.0.0.1:9092": kafka.bootstrap, "postgresql://USER:PASSWORD@HOST:PORT/DATABASE": postgres_url}


@pytest.mark.slow
def test_two_nodes_start_together_share_a_write_and_one_is_retired(servers, kafka_topic, tmp_path):
    printed = run(CLUSTER, tmp_path, servers, kafka_topic=kafka_topic)

    assert "Refunds take five days." in printed.partition("stored")[2]
    assert ["retired" in line for line in printed.splitlines() if "  joined " in line].count(True) == 1


def test_an_embedded_ledger_moves(servers, kafka_topic, start_node, tmp_path):
    start_node("memory").stop()

    assert f"to topic {kafka_topic}, and read them back" in run([MOVE], tmp_path, servers, kafka_topic=kafka_topic)
