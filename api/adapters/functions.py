"""Daicho's tools for plain function calling, in OpenAI's and Anthropic's shapes. Neither SDK is needed."""

import json
from collections.abc import Mapping
from typing import Any

from daicho.api.client import AsyncClient, Client
from daicho.api.tools import INSTRUCTIONS, TOOLS, Outcome, run_tool, run_tool_async

__all__ = ["INSTRUCTIONS", "anthropic_tools", "dispatch", "dispatch_async", "openai_tools"]


def openai_tools(*, responses: bool = False) -> list[dict[str, Any]]:
    """The `tools` of a Chat Completions request, or of one to the Responses API."""
    functions = [{"name": t.name, "description": t.description, "parameters": t.input_schema} for t in TOOLS.values()]
    if responses:  # there, strict is the default, and it forbids optional arguments
        return [{"type": "function", **function, "strict": False} for function in functions]
    return [{"type": "function", "function": function} for function in functions]


def anthropic_tools() -> list[dict[str, Any]]:
    """The `tools` of a Messages request."""
    return [{"name": t.name, "description": t.description, "input_schema": t.input_schema} for t in TOOLS.values()]


def dispatch(client: Client, call: object, *, domain: str | None = None) -> dict[str, Any]:
    """Run a model's tool call, given as a dict or an SDK's object, and return what to send back in the same style.

    A refusal or a mistake of the model's comes back as text for it to read. `domain` stands in where it names none.
    """
    fields = _fields(call)
    return _result(fields, run_tool(client.send, *_name_and_arguments(fields), domain))


async def dispatch_async(client: AsyncClient, call: object, *, domain: str | None = None) -> dict[str, Any]:
    """`dispatch`, for asyncio."""
    fields = _fields(call)
    return _result(fields, await run_tool_async(client.send, *_name_and_arguments(fields), domain))


def _fields(call: Any) -> Mapping[str, Any]:
    fields = call.model_dump() if hasattr(call, "model_dump") else call
    if not isinstance(fields, Mapping) or fields.get("type") not in ("function", "function_call", "tool_use"):
        raise TypeError("dispatch takes one tool call, whose type is function, function_call or tool_use")
    return fields


def _name_and_arguments(call: Mapping[str, Any]) -> tuple[str, object]:
    if call["type"] == "tool_use":
        return call["name"], call["input"]
    function = call.get("function", call)
    arguments = function.get("arguments") or {}
    try:
        return function["name"], json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return function["name"], None  # which tells the model that its arguments were not a JSON object


def _result(call: Mapping[str, Any], outcome: Outcome) -> dict[str, Any]:
    if call["type"] == "tool_use":
        return {"type": "tool_result", "tool_use_id": call["id"], "content": outcome.text, "is_error": outcome.is_error}
    if call["type"] == "function_call":
        return {"type": "function_call_output", "call_id": call["call_id"], "output": outcome.text}
    return {"role": "tool", "tool_call_id": call["id"], "content": outcome.text}
