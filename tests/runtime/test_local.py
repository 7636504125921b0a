"""Several programs on one data directory."""

import asyncio
import subprocess
import sys

import pytest

import daicho
from daicho.errors import Forbidden
from tests.support.nodes import environment

WRITER = """
import sys, daicho
memory = daicho.open(sys.argv[1], identity="team")
for number in range(25):
    assert memory.remember(f"Note {number} of client {sys.argv[2]} is filed").status == "stored"
"""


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
