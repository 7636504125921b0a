"""The official MCP client, over each transport."""

from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.nodes import DAICHO, environment


@asynccontextmanager
async def over_http(url, key, mode="auto"):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=60, verify=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


def over_stdio(*arguments, mode="auto"):
    command = StdioServerParameters(
        command=DAICHO[0], args=[*DAICHO[1:], "mcp", *map(str, arguments)], env=environment()
    )
    return Client(command, mode=mode)


async def call(client, tool, **arguments):
    """The structured result, which the client has checked against the tool's schema."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text
