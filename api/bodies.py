"""Reads a request's body within the limits, before any parser can spend memory on it."""

from collections.abc import Callable

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import Message, Receive, Scope

from daicho.producers.gate.limits import check_size
from daicho.settings.limits import LimitSettings


def most_bytes(headers: Headers, limits: LimitSettings) -> int:
    """How long the body may turn out to be."""
    if "transfer-encoding" in headers:
        return limits.max_request_bytes
    stated = headers.get("content-length", "")
    length = int(stated) if stated.isdecimal() else 0
    check_size("body", length, limits, "max_request_bytes")
    return length


async def read_body(
    scope: Scope, receive: Receive, limits: LimitSettings, check: Callable[[bytes], None] | None = None
) -> Receive:
    """Read the body, stopping at the limit, and return a `receive` that gives it again."""
    if scope["path"].startswith("/v1/"):
        MutableHeaders(scope=scope)["content-type"] = "application/json"  # whatever `curl -d` calls it
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        check_size("body", len(body), limits, "max_request_bytes")
        if not message.get("more_body"):
            message = {"type": "http.request", "body": bytes(body)}
            if len(body) > limits.max_request_values:
                check_size("body", _values_in(message["body"], limits.max_request_values), limits, "max_request_values")
            break
    if check:
        check(message.get("body", b""))
    unread = [message]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _values_in(json: bytes, enough: int) -> int:
    """Roughly how many values a JSON text holds. Parsed, a tiny one takes twenty times its bytes."""
    unescaped = json.replace(b"\\\\", b"").replace(b'\\"', b"")
    if (members := unescaped.count(b'"') // 4) > enough:
        return members
    outside_strings = b"".join(unescaped.split(b'"')[::2])
    return sum(map(outside_strings.count, (b",", b"[", b"{")))
