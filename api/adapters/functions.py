"""Daicho's tools for plain function calling, in OpenAI's and Anthropic's shapes. Neither SDK is needed."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from daicho.api.client import AsyncClient, Client
from daicho.api.client.calls import Call
from daicho.api.tools import INSTRUCTIONS, TOOLS, Outcome, run_tool, run_tool_async
from daicho.errors import Invalid
from daicho.schemas.words import ALL_DOMAINS

__all__ = ["INSTRUCTIONS", "anthropic_tools", "dispatch", "dispatch_async", "openai_tools"]

_Reply = TypeVar("_Reply")


def openai_tools(*, responses: bool = False) -> list[dict[str, Any]]:
    """The `tools` of a Chat Completions request, or of one to the Responses API."""
    functions = [{"name": t.name, "description": t.description, "parameters": t.input_schema} for t in TOOLS.values()]
    if responses:  # there, strict is the default, and it forbids optional arguments
        return [{"type": "function", **function, "strict": False} for function in functions]
    return [{"type": "function", "function": function} for function in functions]


def anthropic_tools() -> list[dict[str, Any]]:
    """The `tools` of a Messages request."""
    return [{"name": t.name, "description": t.description, "input_schema": t.input_schema} for t in TOOLS.values()]


def dispatch(client: Client, call: object, *, domain: str | None = None, pin_domain: bool = False) -> dict[str, Any]:
    """Run a model's tool call, given as a dict or an SDK's object, and return what to send back in the same style.

    A refusal or a mistake of the model's comes back as text for it to read. `domain` stands in where it names none.
    With `pin_domain` it is the only domain that the call can reach, whatever domain or id the model gives.
    """
    fields = _fields(call)
    send = _pinned(client.send, domain) if pin_domain else client.send
    return _result(fields, run_tool(send, *_name_and_arguments(fields), domain))


async def dispatch_async(
    client: AsyncClient, call: object, *, domain: str | None = None, pin_domain: bool = False
) -> dict[str, Any]:
    """`dispatch`, for asyncio."""
    fields = _fields(call)
    send = _pinned(client.send, domain) if pin_domain else client.send
    return _result(fields, await run_tool_async(send, *_name_and_arguments(fields), domain))


def _pinned(send: Callable[[Call[Any]], _Reply], domain: str | None) -> Callable[[Call[Any]], _Reply]:
    """The node enforces the limit, since only it knows the domain of an id."""
    if not domain or domain == ALL_DOMAINS:
        raise Invalid("domain: pin_domain needs the name of one domain")

    def send_pinned(call: Call[Any]) -> _Reply:
        fields = {**call.fields, "domain": domain} if "domain" in call.fields else call.fields
        return send(replace(call, fields=fields, only_domain=domain))

    return send_pinned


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
