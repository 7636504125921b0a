"""Cursors that carry their own state. They are safe in a URL, and one that was altered or cut short is refused."""

import base64
import zlib

from daicho.errors import Invalid

_CHECK_BYTES = 4


def to_cursor(kind: str, state: str) -> str:
    """`kind` names the route, so that another route's cursor is refused too."""
    body = state.encode()
    return base64.urlsafe_b64encode(_check(kind, body) + body).decode().rstrip("=")


def from_cursor(kind: str, cursor: str) -> str:
    try:
        state = base64.urlsafe_b64decode(cursor + "==")[_CHECK_BYTES:].decode()
        if to_cursor(kind, state) == cursor and state.isprintable():
            return state
    except ValueError:
        pass
    raise Invalid(f"cursor: not one that an earlier reply of /v1/{kind} gave")


def _check(kind: str, body: bytes) -> bytes:
    # The first bits are zero, so a cursor never starts with the `-` that a command would take for an option.
    return (zlib.crc32(kind.encode() + body) >> 1).to_bytes(_CHECK_BYTES)
