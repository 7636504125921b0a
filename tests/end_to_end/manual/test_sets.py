"""Runs the snippets of docs/sets.md."""

import pytest

from tests.end_to_end.manual.snippets import commands_of, run


@pytest.mark.slow
def test_two_nodes_share_four_partitions_and_one_hands_its_share_over(kafka, kafka_topic, postgres_url, tmp_path):
    servers = {"127.0.0.1:9092": kafka.bootstrap, "postgresql://USER:PASSWORD@HOST:PORT/DATABASE": postgres_url}
    printed = run(commands_of("docs/sets.md"), tmp_path, servers, kafka_topic=kafka_topic)

    listed = [(node.split("  ")[1], node.count("    partition ")) for node in printed.split("  joined ")[1:]]
    assert sorted(listed[-2:]) == [("running", 4), ("stopped", 0)]
    assert "handing over" in printed
