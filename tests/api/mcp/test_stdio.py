import anyio
import pytest

from tests.api.mcp.connections import call, over_stdio, refusal
from tests.support.nodes import free_port

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def test_two_windows_share_a_directory_with_no_server_and_one_outlasts_the_other(tmp_path):
    alice = ("--data", tmp_path / "data", "--identity", "alice")
    hosting, first_may_close, first_closed = anyio.Event(), anyio.Event(), anyio.Event()

    async def write(client, window):
        for n in range(5):
            await call(client, "remember", content=f"Window {window} wrote note {n}.")

    async def first_window():
        async with over_stdio(*alice) as client:
            await call(client, "briefing")
            hosting.set()
            await write(client, "east")
            await first_may_close.wait()
        first_closed.set()

    async with anyio.create_task_group() as windows:
        windows.start_soon(first_window)
        await hosting.wait()
        async with over_stdio(*alice, mode="legacy") as second:
            await write(second, "west")
            async with over_stdio("--data", tmp_path / "data", "--identity", "bob") as bob:
                assert (await call(bob, "recall", query="window note", domain="*"))["hits"] == []
            first_may_close.set()
            await first_closed.wait()
            assert len((await call(second, "list_memories"))["memories"]) == 10


async def test_it_relays_to_a_running_node_with_a_default_domain(node):
    async with over_stdio("--url", node.url, "--key", node.key(), "--domain", "kite") as client:
        await call(client, "handoff", summary="Half done.")
    assert "Half done." in node.client().briefing(domain="kite").context


async def test_a_node_that_is_down_is_a_failed_call_and_not_a_dead_server():
    async with over_stdio("--url", f"http://127.0.0.1:{free_port()}", "--key", "daicho_x") as client:
        assert "send the same call again" in await refusal(client, "remember", content="It is up.")
        assert len((await client.list_tools()).tools) == 11
