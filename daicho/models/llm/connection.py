"""The HTTP connection to one model: a bounded number of requests at once, each with a deadline and retries."""

import socket
import threading
import time
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_exponential, wait_random

from daicho.models.providers import ProviderError, error_in
from daicho.settings.llm import LlmSettings

_LARGEST_RESPONSE = 8 << 20
_BACK_OFF = wait_exponential(multiplier=0.25, max=30) + wait_random(0, 0.125)


class RequestFailed(Exception):
    """The message goes on from "The model". `error` is the provider's, if it sent one."""

    def __init__(self, cause: str, error: ProviderError | None = None, *, is_transient: bool = False) -> None:
        super().__init__(cause)
        self.error = error
        self.is_transient = error.is_transient if error else is_transient


class Connection:
    """Safe to share among threads."""

    def __init__(self, url: str, headers: dict[str, str], settings: LlmSettings) -> None:
        self._url = url
        self._attempts = stop_after_attempt(settings.llm_retries + 1)
        self._slots = threading.BoundedSemaphore(settings.llm_concurrency)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._paused_until = 0.0
        self._sockets: WeakSet[socket.socket] = WeakSet()
        self._http = httpx.Client(headers={**headers, "Content-Type": "application/json"})

    @property
    def pause(self) -> float:
        """The seconds left of the last Retry-After, which speaks to every caller and not only to one."""
        return max(0.0, self._paused_until - time.monotonic())

    def post(self, body: bytes, deadline: float) -> bytes:
        """The body of a successful response. Raises RequestFailed."""

        def is_last(state: RetryCallState) -> bool:
            return self._attempts(state) or time.monotonic() + max(state.upcoming_sleep, self.pause) >= deadline

        retry = retry_if_exception(lambda error: isinstance(error, RequestFailed) and error.is_transient)
        retrying = Retrying(retry=retry, wait=_BACK_OFF, stop=is_last, sleep=self._sleep, reraise=True)
        return retrying(self._attempt, body, deadline)

    def close(self) -> None:
        """Calls in flight fail at once, so that a slow model does not keep a node from stopping."""
        self._closed.set()
        with self._lock:
            for connection in self._sockets:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
        self._http.close()

    def _attempt(self, body: bytes, deadline: float) -> bytes:
        if self._paused_until >= deadline:
            raise RequestFailed("is rate-limited")
        self._sleep(self.pause)
        if not self._slots.acquire(timeout=max(0.0, deadline - time.monotonic())):
            raise RequestFailed("is busy with other calls (DAICHO_LLM_CONCURRENCY)")
        try:
            if self._closed.is_set():
                raise RequestFailed("is no longer in use")
            response, content = self._exchange(body, deadline)
        except httpx.TimeoutException:
            raise RequestFailed("did not answer in time") from None
        except httpx.HTTPError as error:
            raise RequestFailed(f"could not be reached ({type(error).__name__})", is_transient=True) from None
        finally:
            self._slots.release()
        if problem := error_in(response, content):
            if problem.is_transient and problem.retry_after is not None:
                self._paused_until = time.monotonic() + problem.retry_after
            raise RequestFailed(problem.summary, problem)
        return content

    def _exchange(self, body: bytes, deadline: float) -> tuple[httpx.Response, bytes]:
        remaining = max(0.001, deadline - time.monotonic())
        with self._http.stream(
            "POST", self._url, content=body, timeout=remaining, extensions={"trace": self._trace}
        ) as response:
            content = bytearray()
            for piece in response.iter_bytes():  # httpx times each read, so a trickle would never end
                content += piece
                if time.monotonic() > deadline:
                    raise RequestFailed("did not answer in time")
                if len(content) > _LARGEST_RESPONSE:
                    raise RequestFailed("sent a response of over 8 MiB")
            return response, bytes(content)

    def _sleep(self, seconds: float) -> None:
        self._closed.wait(seconds)

    def _trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            with self._lock:
                self._sockets.add(details["return_value"].get_extra_info("socket"))
