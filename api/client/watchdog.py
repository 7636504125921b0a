"""Ends the wait for a process that has stopped answering, without putting a time limit on honest work."""

import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakKeyDictionary

import httpx

from daicho.errors import Unavailable

Trace = Callable[[str, Mapping[str, Any]], None]
"""What httpx's `trace` extension calls at each step of a request."""

QUIET_SECONDS = 2.0
PROBE_SECONDS = 10.0


def is_stalled(url: str) -> bool:
    """Whether a node's port is open while nothing behind it answers. A busy node still answers /healthz."""
    try:
        httpx.get(f"{url}/healthz", timeout=PROBE_SECONDS, verify=False, trust_env=False)
    except httpx.TransportError as error:
        return isinstance(error, httpx.TimeoutException)
    return False


class Watchdog:
    """While requests wait, a thread probes their node. If that has stalled, it cuts their connections."""

    def __init__(self, failure: Callable[[], Unavailable]) -> None:
        self._failure = failure
        self._lock = threading.Lock()
        self._waiting: Counter[str] = Counter()
        self._cuts: Counter[str] = Counter()
        self._watched: set[str] = set()
        self._connections: WeakKeyDictionary[Any, str] = WeakKeyDictionary()

    @contextmanager
    def watching(self, url: str) -> Iterator[Trace]:
        """Requests in the block must carry the trace, which is how the watchdog learns of their connections."""

        def trace(step: str, details: Mapping[str, Any]) -> None:
            if step == "connection.connect_tcp.complete":
                with self._lock:
                    self._connections[details["return_value"]] = url

        with self._lock:
            cuts = self._cuts[url]
            self._waiting[url] += 1
            if url not in self._watched:
                self._watched.add(url)
                threading.Thread(target=self._watch, args=(url,), name="daicho-watchdog", daemon=True).start()
        try:
            yield trace
        except httpx.TransportError:
            if self._cuts[url] != cuts:
                raise self._failure() from None
            raise
        finally:
            with self._lock:
                self._waiting[url] -= 1

    def _watch(self, url: str) -> None:
        while True:
            time.sleep(QUIET_SECONDS)
            with self._lock:
                if not self._waiting[url]:
                    return self._watched.remove(url)
            if is_stalled(url):
                self._cut(url)

    def _cut(self, url: str) -> None:
        with self._lock:
            self._cuts[url] += 1
            for connection in [each for each, to in self._connections.items() if to == url]:
                with suppress(OSError, AttributeError):  # it is closed already
                    connection.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
