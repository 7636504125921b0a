"""Where a client's requests go, and how its failures read."""

import base64
import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol, Self

import httpx

from daicho import errors
from daicho.api.client.watchdog import Trace

DEFAULT_URL = "http://127.0.0.1:8420"
_BY_CODE = {
    kind.code: kind for kind in vars(errors).values() if isinstance(kind, type) and issubclass(kind, errors.DaichoError)
}


class Disconnected(errors.Unavailable):
    """The connection to a node failed, other than by a time-out."""


class Endpoint(Protocol):
    attempts: int
    """How many times a request is sent when the connection fails."""

    def resolve(self) -> tuple[str, str]:
        """The node's URL and the token to show it. This is asked before every request, and may block."""

    def watching(self, url: str) -> AbstractContextManager[Trace | None]:
        """Wraps each wait for the node. A request in the block carries what this gives as its `trace`."""

    def close(self) -> None: ...


class RemoteEndpoint:
    attempts = 3

    def __init__(self, url: str, key: str) -> None:
        try:
            parsed = httpx.URL(url)
        except httpx.InvalidURL:
            parsed = httpx.URL()
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise errors.Invalid("url: it must look like http://localhost:8420")
        if not (key := key.strip()) or not key.isascii() or not key.isprintable():
            raise errors.Unauthenticated("key: give one that `daicho key create` printed, or set DAICHO_KEY")
        self._target = (url.rstrip("/"), key)

    @classmethod
    def named(cls, url: str | None, key: str | None) -> Self:
        """What is not given comes from DAICHO_URL and DAICHO_KEY."""
        key = os.environ.get("DAICHO_KEY", "") if key is None else key
        return cls(url or os.environ.get("DAICHO_URL") or DEFAULT_URL, key)

    def resolve(self) -> tuple[str, str]:
        return self._target

    def watching(self, url: str) -> AbstractContextManager[Trace | None]:
        """The client's own time-out is the only limit."""
        return nullcontext()

    def close(self) -> None:
        """There is nothing to release."""


def local_token(secret: str, role: str, identity: str) -> str:
    """What a client that can read a node's data directory shows in place of a key."""
    return f"local.{secret}.{role}.{base64.urlsafe_b64encode(identity.encode()).decode()}"


def connection_options(url: str) -> dict[str, Any]:
    """Plain HTTP skips loading the certificates, which is slow; loopback skips any proxy."""
    parsed = httpx.URL(url)
    local = parsed.host in ("127.0.0.1", "localhost", "::1")
    return {"verify": parsed.scheme == "https", "trust_env": parsed.scheme == "https" or not local}


def unreachable(url: str, error: Exception) -> errors.Unavailable:
    place = httpx.URL(url).netloc.decode()
    kind = errors.Unavailable if isinstance(error, httpx.TimeoutException) else Disconnected
    return kind(f"no whole reply from the node at {place} ({str(error) or type(error).__name__})")


def failure_of(response: httpx.Response) -> errors.DaichoError:
    """The error that a reply stands for. Its body must have been read."""
    try:
        problem = response.json()
        kind, detail = _BY_CODE.get(problem["type"].rpartition(":")[2], errors.DaichoError), problem["detail"]
    except (ValueError, KeyError, TypeError, AttributeError):
        kind = errors.Unavailable if response.status_code in (502, 503, 504) else errors.DaichoError
        detail = (
            f"{response.request.url.netloc.decode()} answered {response.status_code}, and not as a Daicho node does"
        )
    error = kind(detail)
    if isinstance(error, errors.Unavailable) and response.headers.get("retry-after", "").isdecimal():
        error.retry_after = int(response.headers["retry-after"])
    return error
