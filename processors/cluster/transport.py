"""HTTP from one node to another. A reply may take minutes, so the wait ends when the peer does, not by the clock."""

import selectors
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from urllib.parse import urlsplit

_CONNECT_SECONDS = 3.0
_LOOK_SECONDS = 1.0
_READ_SECONDS = 300.0
_MOST_IDLE = 32
_CHUNK = 1 << 16


class Unreachable(Exception):
    """The peer gave no reply. It may have had the request."""

    def __init__(self, cause: str, *, timed_out: bool = False) -> None:
        super().__init__(cause)
        self.timed_out = timed_out


@dataclass(frozen=True)
class Reply:
    """`rest` is the body of a streamed reply, which is read as it is passed on."""

    status: int
    headers: Mapping[str, str]
    body: bytes
    rest: Iterator[bytes] | None = None


class Transport:
    """Safe to share among threads. It uses `http.client`, which costs a forwarded request least."""

    def __init__(self) -> None:
        self._idle: defaultdict[str, deque[HTTPConnection]] = defaultdict(deque)

    def send(
        self, url: str, method: str, target: str, headers: Mapping[str, str], body: bytes, wait: Callable[[float], bool]
    ) -> Reply:
        """`wait` is asked every second whether to go on, and is given the seconds so far."""
        try:
            connection = self._connection(url)
            try:
                connection.request(method, target, body or None, dict(headers))
                waited = 0.0
                while not _is_readable(connection, _LOOK_SECONDS):
                    if not wait(waited := waited + _LOOK_SECONDS):
                        raise TimeoutError
                connection.sock.settimeout(_READ_SECONDS)
                return self._reply(url, connection, connection.getresponse())
            except BaseException:
                connection.close()
                raise
        except (OSError, HTTPException) as error:
            # Only the system's own words are kept, since those of `http.client` can quote the request.
            timed_out = isinstance(error, TimeoutError)
            cause = "it does not answer" if timed_out else getattr(error, "strerror", None) or type(error).__name__
            raise Unreachable(cause, timed_out=timed_out) from None

    def close(self) -> None:
        for idle in list(self._idle.values()):
            with suppress(IndexError):
                while True:
                    idle.pop().close()

    def _connection(self, url: str) -> HTTPConnection:
        with suppress(IndexError):
            while _is_readable(connection := self._idle[url].pop(), 0):  # The peer has closed it.
                connection.close()
            connection.sock.settimeout(_CONNECT_SECONDS)
            return connection
        parts = urlsplit(url)
        return (HTTPSConnection if parts.scheme == "https" else HTTPConnection)(parts.netloc, timeout=_CONNECT_SECONDS)

    def _reply(self, url: str, connection: HTTPConnection, response: HTTPResponse) -> Reply:
        headers = {name.lower(): value for name, value in response.getheaders()}
        if response.length is None:
            return Reply(response.status, headers, b"", _streamed(connection, response))
        body = response.read()
        if response.will_close or len(self._idle[url]) >= _MOST_IDLE:
            connection.close()
        else:
            self._idle[url].append(connection)
        return Reply(response.status, headers, body)


def _streamed(connection: HTTPConnection, response: HTTPResponse) -> Iterator[bytes]:
    with closing(connection):
        while chunk := response.read1(_CHUNK):
            yield chunk


def _is_readable(connection: HTTPConnection, timeout: float) -> bool:
    with selectors.DefaultSelector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return bool(selector.select(timeout))
