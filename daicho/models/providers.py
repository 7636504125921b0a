"""What the clients of hosted language models and embedders share: addresses, and reading a provider's errors."""

import json
import time
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

import httpx

_LONGEST_PAUSE = 3600.0


def endpoint_url(base: str, route: str, default_path: str = "") -> str:
    """A base URL with `route` at the end of its path, and so before a query such as Azure's `?api-version=`."""
    parts = urlsplit(base)
    path = parts.path.rstrip("/").removesuffix(route) or default_path
    return parts._replace(path=path + route).geturl()


@dataclass(frozen=True)
class ProviderError:
    """`text` may quote the request, so it is only ever searched, and never logged or passed on."""

    status: int
    summary: str
    retry_after: float | None
    text: str = field(repr=False)

    @property
    def is_transient(self) -> bool:
        return self.status >= 500 or self.status in (408, 409, 429)

    @property
    def blames_request(self) -> bool:
        return self.status in (400, 413, 422)


def error_in(response: httpx.Response, content: bytes) -> ProviderError | None:
    """None for a success. A gateway may send an error as the body of a 200, with its true status as the `code`."""
    status, summary = response.status_code, f"answered HTTP {response.status_code}"
    if status == 200:
        try:
            error = json.loads(content)["error"] if b'"error"' in content else None
        except (ValueError, KeyError, TypeError, RecursionError):
            error = None
        if not error:
            return None
        code = str(error.get("code")) if isinstance(error, dict) else ""
        status = int(code) if code in map(str, range(400, 600)) else 502
        summary = f"sent an error{f' ({code})' if code == str(status) else ''} in a reply with HTTP 200"
    pause = _seconds(response.headers.get("Retry-After"))
    return ProviderError(status, summary, pause, content.decode(errors="replace").lower())


def _seconds(retry_after: str | None) -> float | None:
    """Retry-After is a number of seconds or a date."""
    if not retry_after:
        return None
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None
    return min(seconds, _LONGEST_PAUSE) if seconds >= 0 else None
