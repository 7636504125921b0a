"""A blocking client of another MCP server, which connects again after a failure."""

import json
import os
import shlex
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import anyio
import httpx2
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from daicho.errors import Misconfigured, Unavailable
from daicho.processors.migration.sources.source import WriteRefused

Result = TypeVar("Result")

_START_SECONDS = 60.0  # `npx` may have to download it
_CALL_SECONDS = 10.0


class McpSession:
    """`address` is a URL or a command line, and may hold a secret. Calls take turns, since a server may not lock."""

    def __init__(self, address: str, token: str | None) -> None:
        self._url = address if address.startswith(("http://", "https://")) else None
        try:
            self._command = [] if self._url else shlex.split(address)
            if not self._url and "://" in self._command[0]:
                raise ValueError
            host = urlsplit(address).netloc.rpartition("@")[2] if self._url else None
        except (ValueError, IndexError):
            raise Misconfigured("DAICHO_MIGRATE_SOURCE is neither an MCP server's URL nor a command line") from None
        self.name = f"the MCP server at {host}" if host else "an MCP server on standard input"
        self._token = token
        self._open: tuple[ExitStack, BlockingPortal, Client] | None = None
        self._closed = False
        self._turn = threading.Lock()

    def tools(self) -> set[str]:
        return {tool.name for tool in self._run(lambda client: client.list_tools()).tools}

    def call(self, tool: str, **arguments: object) -> Any:
        """The tool's structured result or, from an older server, the JSON in its text."""
        result = self._run(lambda client: client.call_tool(tool, arguments))
        if result.is_error:
            raise WriteRefused(f"the MCP server's {tool} failed")
        if result.structured_content is not None:
            return result.structured_content
        with suppress(ValueError):
            return json.loads("".join(getattr(part, "text", "") for part in result.content))
        return None

    def close(self) -> None:
        with self._turn:
            self._closed = True
            self._disconnect()

    def _run(self, work: Callable[[Client], Awaitable[Result]]) -> Result:
        async def in_time(client: Client) -> Result:
            with anyio.fail_after(_CALL_SECONDS):
                return await work(client)

        if not self._turn.acquire(timeout=_CALL_SECONDS):
            raise Unavailable("the MCP server is not answering")
        try:
            _, portal, client = self._open or self._connect()
            return portal.call(in_time, client)
        except Exception as error:  # transports have no base class for their failures, and their messages quote URLs
            self._disconnect()
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            raise Unavailable(f"the MCP server did not answer ({type(error).__name__})") from None
        finally:
            self._turn.release()

    def _connect(self) -> tuple[ExitStack, BlockingPortal, Client]:
        if self._closed:  # a recall that outlasts the migration must not start the server again
            raise ConnectionError
        with ExitStack() as stack:
            portal = stack.enter_context(start_blocking_portal())
            client = stack.enter_context(portal.wrap_async_context_manager(self._client()))
            self._open = (stack.pop_all(), portal, client)
        return self._open

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Client]:
        with anyio.fail_after(_START_SECONDS) as start, Path(os.devnull).open("w") as nowhere:
            async with AsyncExitStack() as stack:
                if self._url:
                    headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
                    http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=_CALL_SECONDS))
                    transport = streamable_http_client(self._url, http_client=http)
                else:  # what it prints may be users' text, which stays out of the node's log
                    program = StdioServerParameters(command=self._command[0], args=self._command[1:])
                    transport = stdio_client(program, errlog=nowhere)
                client = await stack.enter_async_context(Client(transport))
                start.deadline = float("inf")
                yield client

    def _disconnect(self) -> None:
        was_open, self._open = self._open, None
        if was_open:
            with suppress(Exception):
                was_open[0].close()
