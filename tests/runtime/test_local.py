"""Several programs on one data directory."""

import asyncio
import signal
import subprocess
import sys

import pytest

import daicho
from daicho.api.client.calls import Call
from daicho.errors import Forbidden, Unavailable
from daicho.schemas.wire.fields import Reply
from tests.support.nodes import environment

WRITER = """
import sys, daicho
memory = daicho.open(sys.argv[1], identity="team")
for number in range(25):
    assert memory.remember(f"Note {number} of client {sys.argv[2]} is filed").status == "stored"
"""
FORKS = """
import multiprocessing, os, sys, daicho

memory = daicho.open(sys.argv[1], identity="team")
ids = [memory.remember(f"Note {number} is filed").memory.id for number in range(8)]

def fetch(id):
    return memory.get(id).id

with multiprocessing.get_context("fork").Pool(3) as pool:
    assert pool.map(fetch, ids * 20, chunksize=1) == ids * 20
for closes in (True, False):
    if not (child := os.fork()):
        memory.remember(f"A child filed note {100 + closes}")
        closes and memory.close()
        sys.exit()  # which runs the exit handlers and destructors
    assert os.waitpid(child, 0)[1] == 0
    assert os.path.exists(f"{sys.argv[1]}/node.json")
with daicho.open(sys.argv[1], identity="team", role="operator") as other:
    assert len(other.list().memories) == 10 and other.verify().ok

hold, release = os.pipe()
if not (child := os.fork()):
    os.read(hold, 1)
    try:
        memory.list()
    except daicho.DaichoError as error:
        print(error)
    sys.exit()
memory.close()
os.write(release, b".")
os.waitpid(child, 0)
"""
HOST = """
import sys, daicho
memory = daicho.open(sys.argv[1], identity="team")
print("ready", flush=True)
sys.stdin.read()
"""


def test_forked_workers_get_their_own_replies_and_leave_the_parent_unharmed(tmp_path):
    done = subprocess.run([sys.executable, "-c", FORKS, tmp_path], env=environment(), capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "forked from a node can't become one" in done.stdout


def test_a_suspended_node_is_named_and_works_again_once_resumed(tmp_path, monkeypatch):
    monkeypatch.setattr("daicho.api.client.watchdog.PROBE_SECONDS", 0.3)
    for module in ("daicho.api.client.watchdog", "daicho.runtime.local"):
        monkeypatch.setattr(f"{module}.QUIET_SECONDS", 0.1)

    async def list_async():
        async with daicho.open_async(tmp_path, "team") as memory:
            await memory.list()

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOST, tmp_path], env=environment(), **pipes) as host:
        host.stdout.readline()
        memory = daicho.open(tmp_path, "team")
        memory.send(Call("GET", "/healthz", Reply))  # so that a connection is open already
        host.send_signal(signal.SIGSTOP)
        try:
            for attempt in (memory.list, lambda: asyncio.run(list_async())):
                with pytest.raises(Unavailable, match=f"process {host.pid} holds .* does not answer"):
                    attempt()
            (tmp_path / "node.json").rename(tmp_path / "aside")  # as it is while the node starts
            with pytest.raises(Unavailable, match=f"process {host.pid} holds"):
                daicho.open(tmp_path, "team")
            (tmp_path / "aside").rename(tmp_path / "node.json")
        finally:
            host.send_signal(signal.SIGCONT)
        monkeypatch.undo()
        assert memory.remember("Note 1 is filed").status == "stored"


def test_two_local_clients_write_25_notes_each(tmp_path):
    clients = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, name], env=environment()) for name in "12"]
    assert [client.wait() for client in clients] == [0, 0]
    with daicho.open(tmp_path, identity="team", embedder="none") as memory:
        assert len(memory.list().memories) == 50


def test_a_client_takes_over_when_the_node_leaves_or_is_killed_and_gives_way_to_serve(tmp_path, serve):
    data = tmp_path / "data"
    first = daicho.open(data, identity="team", embedder="none")
    with daicho.open(data, identity="team", embedder="none") as second:
        second.remember("Note 1 is filed")
        first.close()
        second.remember("Note 2 is filed")
        served = serve()
        second.remember("Note 3 is filed")
        with daicho.connect(served.url, served.key("team")) as remote:
            assert len(remote.list().memories) == 3
        served.kill()
        second.remember("Note 4 is filed")
        assert len(second.list().memories) == 4


def test_local_clients_keep_their_own_identities_and_roles(node):
    with daicho.open(node.data, "チーム.a", role="agent") as a, daicho.open(node.data, "b") as b:
        id = a.remember("The kettle is descaled").memory.id
        assert b.list().memories == []
        assert node.client("チーム.a").get(id).author == "チーム.a"
        with pytest.raises(Forbidden):
            a.erase(id)


def test_a_directory_opens_for_asyncio_too(tmp_path):
    async def story():
        async with daicho.open_async(tmp_path, "team", embedder="none") as memory:
            await asyncio.gather(*(memory.remember(f"Note {number} is filed") for number in range(5)))
            return await memory.list()

    assert len(asyncio.run(story()).memories) == 5


def test_the_client_loads_no_database_model_or_broker_library():
    heavy = [
        "duckdb",
        "lancedb",
        "pyarrow",
        "numpy",
        "onnxruntime",
        "confluent_kafka",
        "faust",
        "psycopg",
        "sqlite3",
        "fastapi",
        "torch",
    ]
    code = f"import sys, daicho; daicho.connect('http://127.0.0.1:1', key='k'); print(set(sys.modules) & {set(heavy)})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
