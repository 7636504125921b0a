"""The client for language models. Every reply is JSON of a given shape, or a failure that names its cause."""

import json
import math
import random
import re
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, Literal, Protocol, TypeVar
from weakref import WeakSet

import httpx
from pydantic import BaseModel, ConfigDict, SecretStr, ValidationError

from daicho.errors import Misconfigured, Unavailable
from daicho.models.llm.anthropic import AnthropicWire
from daicho.models.llm.openai import OpenAiWire
from daicho.models.llm.protocol import Completion, Question, Wire
from daicho.settings.llm import LlmSettings

ModelRole = Literal["small", "large"]

_LARGEST_RESPONSE = 8 << 20
_LONGEST_PAUSE = 3600.0
_FIRST_BACKOFF = 0.25
# Servers that do not enforce the schema let a model think aloud first, or fence its JSON.
_WRAPPING = re.compile(r"\A\s*(?:<think>.*?</think>)?\s*(?:```(?:json)?)?|```\s*\Z", re.DOTALL)


class LlmFailed(Unavailable):
    """A model gave no usable reply. The message quotes neither the prompt, the reply nor a key."""


class LlmCutOff(LlmFailed):
    """The reply reached the token limit, so a smaller question may succeed."""


class Reply(BaseModel):
    """The base of every reply's shape. Give no field a default: strict providers require them all."""

    model_config = ConfigDict(frozen=True, json_schema_extra={"additionalProperties": False})


ReplyT = TypeVar("ReplyT", bound=Reply)


class Llm(Protocol):
    model: str

    def ask(self, instructions: str, data: str, shape: type[ReplyT], *, timeout: float | None = None) -> ReplyT:
        """Put `data` to the model under `instructions`. Raises LlmFailed."""
        ...


@dataclass(slots=True)
class Usage:
    """Running totals for one role."""

    calls: int = 0
    failures: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class HttpLlm:
    """One model at one endpoint, safe to share among threads."""

    def __init__(self, role: ModelRole, model: str, wire: Wire, settings: LlmSettings) -> None:
        self.model = model
        self.usage = Usage()
        self._role = role
        self._wire = wire
        self._settings = settings
        self._slots = threading.BoundedSemaphore(settings.llm_concurrency)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._paused_until = 0.0
        self._sockets: WeakSet[socket.socket] = WeakSet()
        self._http = httpx.Client(headers={**wire.headers, "Content-Type": "application/json"})

    def ask(self, instructions: str, data: str, shape: type[ReplyT], *, timeout: float | None = None) -> ReplyT:
        deadline = time.monotonic() + min(timeout or math.inf, self._settings.llm_timeout)
        name = shape.__name__.lstrip("_")
        question = Question(self.model, instructions, data, name, _schema(shape), self._settings.llm_max_tokens)
        self._count(calls=1)
        try:
            return self._validated(self._complete(question, deadline), shape)
        except LlmFailed:
            self._count(failures=1)
            raise

    def close(self) -> None:
        """Calls in flight fail at once, so that a slow model does not keep a node from stopping."""
        self._closed.set()
        with self._lock:
            for connection in self._sockets:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
        self._http.close()

    def _trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            with self._lock:
                self._sockets.add(details["return_value"].get_extra_info("socket"))

    def _complete(self, question: Question, deadline: float) -> Completion:
        body = json.dumps(self._wire.body(question)).encode()
        cause, not_before = "is rate-limited", 0.0
        for attempt in range(self._settings.llm_retries + 1):
            not_before = max(not_before, self._paused_until)
            if not_before >= deadline or self._closed.wait(max(0.0, not_before - time.monotonic())):
                break
            not_before = 0.0
            try:
                status, pause, content = self._post(body, deadline)
            except httpx.TimeoutException:
                raise self._failure("did not answer in time") from None
            except httpx.HTTPError as error:
                cause, pause = f"could not be reached ({type(error).__name__})", None
            else:
                if status == 200:
                    return self._read(content)
                cause = f"answered HTTP {status}{self._advice(status)}"
                if status < 500 and status not in (408, 409, 429):
                    break
            if pause is None:
                not_before = time.monotonic() + _FIRST_BACKOFF * 2**attempt * random.uniform(1, 1.5)
            else:  # Retry-After speaks to every caller, not only to this one.
                self._paused_until = time.monotonic() + pause
        raise self._failure(cause)

    def _post(self, body: bytes, deadline: float) -> tuple[int, float | None, bytes]:
        if not self._slots.acquire(timeout=max(0.0, deadline - time.monotonic())):
            raise self._failure("is busy with other calls (DAICHO_LLM_CONCURRENCY)")
        try:
            if self._closed.is_set():
                raise self._failure("is no longer in use")
            remaining = max(0.001, deadline - time.monotonic())
            with self._http.stream(
                "POST", self._wire.url, content=body, timeout=remaining, extensions={"trace": self._trace}
            ) as response:
                content = bytearray()
                for piece in response.iter_bytes():  # httpx times each read, so a trickle would never end
                    content += piece
                    if time.monotonic() > deadline:
                        raise self._failure("did not answer in time")
                    if len(content) > _LARGEST_RESPONSE:
                        raise self._failure("sent a response of over 8 MiB")
                return response.status_code, _seconds(response.headers.get("Retry-After")), bytes(content)
        finally:
            self._slots.release()

    def _read(self, content: bytes) -> Completion:
        if not content.strip():
            raise self._failure("sent an empty reply")
        try:
            completion = self._wire.completion(content)
        except ValidationError:
            raise self._failure(f"answered in another protocol: check {self._names('URL', 'PROVIDER')}") from None
        self._count(input_tokens=completion.input_tokens, output_tokens=completion.output_tokens)
        return completion

    def _validated(self, completion: Completion, shape: type[ReplyT]) -> ReplyT:
        if completion.ending == "cut off":
            raise LlmCutOff(f"The {self._role} model's reply was cut off at its token limit (DAICHO_LLM_MAX_TOKENS).")
        if completion.ending == "refused":
            raise self._failure("refused to answer")
        text = _WRAPPING.sub("", completion.text).strip()
        if not text:
            raise self._failure("sent an empty reply")
        try:
            return shape.model_validate_json(text)
        except ValidationError as error:
            broken = error.errors()[0]["type"] == "json_invalid"
        # Raised outside the handler, because pydantic's error quotes the reply.
        raise self._failure("sent cut-off or invalid JSON" if broken else "sent JSON that does not fit the schema")

    def _advice(self, status: int) -> str:
        if status in (401, 403):
            return f": check {self._names('KEY')}"
        if status == 404 or 300 <= status < 400:
            return f": check {self._names('URL', 'MODEL')}"
        if status in (400, 413, 422):
            return ": check that it exists, takes a JSON schema and has a context of 8,000 tokens or more"
        return ""

    def _names(self, *settings: str) -> str:
        return " and ".join(f"DAICHO_LLM_{self._role.upper()}_{name}" for name in settings)

    def _failure(self, cause: str) -> LlmFailed:
        return LlmFailed(f"The {self._role} model {cause}.", max(1.0, self._paused_until - time.monotonic()))

    def _count(self, calls: int = 0, failures: int = 0, input_tokens: int = 0, output_tokens: int = 0) -> None:
        with self._lock:
            self.usage.calls += calls
            self.usage.failures += failures
            self.usage.input_tokens += input_tokens
            self.usage.output_tokens += output_tokens


class Llms:
    """The two roles. Each is None unless its model is set, and `usage` holds the totals of those that are."""

    def __init__(self, settings: LlmSettings) -> None:
        self.small = _connect("small", settings)
        self.large = _connect("large", settings)
        roles: dict[ModelRole, HttpLlm | None] = {"small": self.small, "large": self.large}
        self.usage = {role: llm.usage for role, llm in roles.items() if llm}

    def close(self) -> None:
        for llm in filter(None, (self.small, self.large)):
            llm.close()


def _connect(role: ModelRole, settings: LlmSettings) -> HttpLlm | None:
    model, provider, url, secret = (
        (settings.llm_small_model, settings.llm_small_provider, settings.llm_small_url, settings.llm_small_key)
        if role == "small"
        else (settings.llm_large_model, settings.llm_large_provider, settings.llm_large_url, settings.llm_large_key)
    )
    if not model:
        return None
    prefix = f"DAICHO_LLM_{role.upper()}"
    key = (secret or SecretStr("")).get_secret_value().strip()
    if not url and not key:  # or a local model's user would send transcripts to the provider by leaving out the URL
        raise Misconfigured(f"{prefix}_MODEL is set, so set {prefix}_URL for your own server or {prefix}_KEY.")
    if url and not _is_http(url):
        raise Misconfigured(f"{prefix}_URL must be an http or https URL, such as http://localhost:11434/v1.")
    if not (key.isascii() and key.isprintable()):
        raise Misconfigured(f"{prefix}_KEY holds a character that no API key has.")
    return HttpLlm(role, model, (AnthropicWire if provider == "anthropic" else OpenAiWire)(url, key), settings)


def _is_http(url: str) -> bool:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        return False
    return parsed.scheme in ("http", "https") and bool(parsed.host)


@cache
def _schema(shape: type[Reply]) -> dict[str, Any]:
    return shape.model_json_schema()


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
