"""The tools on the official MCP server, and its two transports."""

import logging
from collections.abc import Awaitable, Callable
from functools import cache
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError
from pydantic import BaseModel
from starlette.requests import HTTPConnection
from starlette.types import Receive, Scope, Send

from daicho.api.client.calls import Call
from daicho.api.tools import INSTRUCTIONS, TOOLS, run_tool_async

SendCall = Callable[[Call[Any]], Awaitable[BaseModel]]
_CLAUDE_CODE = "claude-code"

# The package's log lines quote the requests that it can't parse, and those hold users' text.
logging.getLogger("mcp").setLevel(logging.CRITICAL)


async def serve_stdio(send_call: SendCall, domain: str | None, text_only: bool = False) -> None:
    """Serve until the client closes standard input."""
    server = _server(send_call, domain, text_only)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def serve_request(
    send_call: SendCall, domain: str | None, max_bytes: int, scope: Scope, receive: Receive, send: Send
) -> None:
    """Serve one HTTP request on a server of its own, so nothing of one caller can reach another."""
    request = HTTPConnection(scope)
    # A stateless server does not see the handshake that names the client.
    is_claude_code = request.headers.get("user-agent", "").startswith(f"{_CLAUDE_CODE}/")
    text_only = is_claude_code or request.query_params.get("text_only") in ("true", "1")
    manager = StreamableHTTPSessionManager(
        _server(send_call, domain, text_only), json_response=True, stateless=True, max_request_body_size=max_bytes
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _server(send_call: SendCall, domain: str | None, text_only: bool) -> Server[Any]:
    def is_structured(context: ServerRequestContext[Any]) -> bool:
        """Claude Code shows the model a structured result in place of the text, which alone is fenced and budgeted."""
        client = context.session.client_params
        return not (text_only or (client and client.client_info.name == _CLAUDE_CODE))

    async def list_tools(context: ServerRequestContext[Any], page: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_definitions(domain, is_structured(context)), cache_scope="private")

    async def call_tool(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. There are: {', '.join(TOOLS)}")
        outcome = await run_tool_async(send_call, call.name, call.arguments or {}, domain)
        return types.CallToolResult(
            content=[types.TextContent(text=outcome.text)],
            structured_content=outcome.result if is_structured(context) else None,
            is_error=outcome.is_error,
        )

    hint = "\n\nThis server has a default domain for the project, so leave `domain` out." if domain else ""
    return Server(
        "daicho",
        version=_version(),
        title="Daicho",
        instructions=INSTRUCTIONS + hint,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=lambda name: TOOLS[name].input_schema if name in TOOLS else None,
    )


def _definitions(domain: str | None, is_structured: bool) -> list[types.Tool]:
    return [
        types.Tool(
            name=tool.name,
            title=tool.title,
            description=tool.description,
            input_schema=_with_default(tool.input_schema, domain),
            output_schema=tool.output_schema if is_structured else None,
            annotations=types.ToolAnnotations(
                title=tool.title,
                read_only_hint=tool.read_only,
                destructive_hint=tool.destructive,
                idempotent_hint=True,
                open_world_hint=False,
            ),
        )
        for tool in TOOLS.values()
    ]


def _with_default(schema: dict[str, Any], domain: str | None) -> dict[str, Any]:
    """Some clients fill in the defaults that a schema gives, so it must give the true one."""
    fields = schema["properties"]
    if not domain or "domain" not in fields:
        return schema
    return schema | {"properties": fields | {"domain": fields["domain"] | {"default": domain}}}


@cache
def _version() -> str:
    return version("daicho")
