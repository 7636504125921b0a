"""Runs the snippets of docs/inbox.md."""

import pytest

from tests.end_to_end.manual.snippets import ROOT, commands_of, not_printed, run
from tests.support.nodes import eventually

# It joins the program of the page's last block, the plain client.
NOTHING_OF_DAICHO = ("python", "import sys\nassert not any(name.startswith('daicho') for name in sys.modules)\n")


@pytest.mark.slow
def test_the_publisher_and_a_client_that_imports_nothing_of_daicho_both_publish(
    kafka, kafka_topic, start_node, tmp_path
):
    ledger = {"kafka": kafka.bootstrap, "kafka_topic": kafka_topic}
    node = start_node("node-a", kafka_partitions=1, **ledger)
    (tmp_path / "schemas").symlink_to(ROOT / "schemas")

    printed = run([*commands_of("docs/inbox.md"), NOTHING_OF_DAICHO], tmp_path, url=node.url, **ledger)

    client = node.client("planner")
    eventually(lambda: len(client.list().memories) == 2)
    first, second = client.list().memories
    assert (first.content, second.content) == ("Deploys freeze on Fridays.", "Rollbacks need no approval.")
    assert printed.split() == ["stored", "stored", first.id, "sent"]
    assert not_printed("docs/inbox.md", printed) == []
