"""A copy of a node's directory never answers for the original's purges."""

import shutil
from contextlib import closing

import pytest

from daicho.errors import Misconfigured
from daicho.ledger.keys.sqlite import SqliteKeyStore
from daicho.processors.cluster.registration import Registration
from tests.support.inspection import files_holding
from tests.support.nodes import eventually


@pytest.fixture
def start(tmp_path):
    """Registers the directory of this name, which is first copied from `a` if there is none."""
    (tmp_path / "a").mkdir()

    def start(name):
        if not (tmp_path / name).exists():
            shutil.copytree(tmp_path / "a", tmp_path / name)
        return Registration(keys, tmp_path / name / "node-id")

    with closing(SqliteKeyStore(tmp_path / "keys")) as keys:
        yield start


def test_a_node_keeps_its_id_after_a_crash_and_after_a_move(start):
    crashed, stopped = start("a"), start("a")
    stopped.close()
    assert crashed.node_id == stopped.node_id == start("moved").node_id


def test_the_copy_of_a_running_node_and_the_original_of_a_moved_one_get_new_ids(start):
    original, copy = start("a"), start("copy")
    original.close()
    (moved := start("moved")).close()
    assert original.node_id == moved.node_id
    assert len({copy.node_id, moved.node_id, start("a").node_id}) == 3


def test_a_node_whose_exact_image_has_started_notices_and_names_its_successor(start):
    original = start("a")
    start("a")  # The same files with the same inodes, as on a cloned disk.
    with pytest.raises(Misconfigured, match="restart this node"):
        original.update()
    assert original.node_id != original.successor() == original.successor() == start("a").node_id


def test_an_erasure_waits_for_a_stopped_copy_of_a_node(cluster, tmp_path):
    alice = (a := cluster.start("a")).client()
    id = alice.remember("The project is called Quetzal").memory.id
    a.stop()
    shutil.copytree(a.data, tmp_path / "copy")
    a.start()
    (copy := cluster.start("copy")).stop()
    assert files_holding(copy.data, "Quetzal")

    receipt = alice.erase(id, now=True)
    waiting = {node.id: node.pending_erasures for node in a.client("root", "operator").nodes().nodes}
    assert (waiting, alice.erasure(receipt.erasure_id).completed_at) == ({a.node.id: 0, copy.node.id: 1}, None)
    copy.start()
    eventually(lambda: alice.erasure(receipt.erasure_id).completed_at)
    assert files_holding(copy.data, "Quetzal") == []
