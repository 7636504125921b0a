"""Upgrades a cluster of the first release in the order that docs/cluster.md gives. That release comes from git."""

import subprocess
import sys

import httpx
import pytest

import daicho
from tests import ROOT
from tests.support.inspection import files_holding
from tests.support.nodes import DAICHO, Served, eventually
from tests.support.servers import missing

RELEASE = "e83444c"
NAMES = ("ann", "bob", "cal", "dee", "eve", "fay")


@pytest.fixture
def released(tmp_path):
    """The command of the first release."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        missing(f"the commit {RELEASE} (git fetch --unshallow)")
    (folder := tmp_path / "released").mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return ["env", f"PYTHONPATH={folder}", sys.executable, "-P", "-m", "daicho"]


def call(node, key, method, path, **body):
    headers = {"Authorization": f"Bearer {key}"}
    return httpx.request(method, node.url + path, headers=headers, json=body or None, timeout=60, verify=False)


def contents(node, key):
    return [
        memory["content"] for memory in call(node, key, "GET", "/v1/memories").raise_for_status().json()["memories"]
    ]


@pytest.mark.timeout(900)
def test_a_cluster_of_the_first_release_is_upgraded_and_becomes_a_replica_set(cluster, released, tmp_path):
    a, b = (cluster.start(name, Served, command=released) for name in "ab")
    root = a.key("root", "operator")
    assert "partitions" not in call(a, root, "GET", "/v1/status").json()
    keys = {name: call(a, root, "POST", "/v1/keys", holder=name, role="owner").json()["key"] for name in NAMES}
    for name, key in keys.items():
        call(b, key, "POST", "/v1/memories", content=f"The locker of {name} is blue.").raise_for_status()
    secret = call(a, keys["ann"], "POST", "/v1/memories", content="The code name is Quillfeather.").json()["memory"]
    assert len(contents(b, keys["ann"])) == 2

    # 1 and 2. Take a backup, and stop every node. One erasure is left waiting for a node that is already down.
    subprocess.run([*released, "backup", tmp_path / "before.daicho", "--url", a.url, "--key", root], check=True)
    b.stop()
    erasure = call(a, keys["ann"], "DELETE", f"/v1/memories/{secret['id']}?erase=true").json()["erasure_id"]
    a.stop()
    assert files_holding(b.data, "Quillfeather")

    # 3. Start the new release on one node, and then on the others, with the settings that they had.
    ids = [(node.data / "node-id").read_text() for node in (a, b)]
    for node in (a, b):
        node.command = DAICHO
        node.start()
    with daicho.connect(b.url, keys["ann"]) as ann:
        eventually(lambda: ann.erasure(erasure).completed_at)
    assert files_holding(b.data, "Quillfeather") == []

    # 4. Restart one node at a time in a set. The other answers meanwhile.
    def everything_is_served_by(*nodes):
        for node in nodes:
            assert [contents(node, keys[name]) for name in NAMES] == [[f"The locker of {n} is blue."] for n in NAMES]

    for node, other in ((a, b), (b, a)):
        node.stop()
        everything_is_served_by(other)
        node.start(replica_set="main")
        everything_is_served_by(a, b)
    with daicho.connect(a.url, root) as operator:
        eventually(lambda: [len(node.partitions) for node in operator.nodes().nodes] == [1, 1])
        assert [node.id for node in operator.nodes().nodes] == ids
        everything_is_served_by(a, b)
        assert operator.verify().ok


@pytest.mark.timeout(600)
def test_a_node_that_was_left_on_the_first_release_halts_and_serves_nothing_outdated(cluster, released):
    old = cluster.start("old", Served, command=released)
    key = old.key()
    memory = call(old, key, "POST", "/v1/memories", content="The van is blue.").json()["memory"]
    with daicho.connect(cluster.start("new").url, key) as client:
        client.erase(memory["id"])
    assert call(old, key, "GET", "/v1/memories").status_code >= 500
    assert call(old, key, "GET", "/readyz").status_code == 503
