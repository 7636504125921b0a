"""The client for language models. Every reply is JSON of a given shape, or a failure that names its cause."""

import json
import math
import re
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, Protocol, TypeVar

import httpx
from cachetools import TTLCache
from pydantic import BaseModel, ConfigDict, SecretStr, ValidationError

from daicho.errors import Misconfigured, Unavailable
from daicho.models.llm.anthropic import AnthropicWire
from daicho.models.llm.connection import Connection, RequestFailed
from daicho.models.llm.openai import OpenAiWire
from daicho.models.llm.protocol import Completion, Question, Wire
from daicho.settings.llm import LlmSettings

ModelRole = Literal["small", "large"]

_REFUSAL_SHOWN_SECONDS = 3600
_REST_PER_SECOND_LOST = 3
# The codes and phrases by which providers blame the text of a request, and not its form.
_FILTERED = re.compile(r"content[_ ](filter|policy)|invalid_prompt|data_?inspection|moderation|content exists risk")
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|prompt is too long")
# Servers that do not enforce the schema let a model think aloud first, or fence its JSON.
_WRAPPING = re.compile(r"\A\s*(?:<think>.*?</think>)?\s*(?:```(?:json)?)?|```\s*\Z", re.DOTALL)


class LlmFailed(Unavailable):
    """A model gave no usable reply. The message quotes neither the prompt, the reply nor a key."""


class LlmUnusable(LlmFailed):
    """The model was reached and gave no answer of the shape asked for. It may have declined in its own words."""


class LlmCutOff(LlmUnusable):
    """The question or its reply reached a token limit, so a smaller question may succeed."""


class LlmRefused(LlmFailed):
    """The model or its provider's filter declined this text. That is final: do not ask again."""


class Reply(BaseModel):
    """The base of every reply's shape. Give no field a default: strict providers require them all."""

    model_config = ConfigDict(frozen=True, json_schema_extra={"additionalProperties": False})


ReplyT = TypeVar("ReplyT", bound=Reply)


class Llm(Protocol):
    model: str

    def ask(self, instructions: str, data: str, shape: type[ReplyT], *, timeout: float | None = None) -> ReplyT:
        """Put `data` to the model under `instructions`. Raises LlmFailed. Give a `timeout` if someone is waiting."""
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

    def __init__(
        self, role: ModelRole, model: str, wire: Wire, settings: LlmSettings, extra_body: Mapping[str, Any]
    ) -> None:
        self.model = model
        self.usage = Usage()
        self._role = role
        self._wire = wire
        self._settings = settings
        self._extra_body = extra_body
        self._connection = Connection(wire.url, wire.headers, settings)
        self._lock = threading.Lock()
        self._without: frozenset[str] = frozenset()
        self._last_failure: str | None = None
        self._refusals: TTLCache[object, None] = TTLCache(1000, _REFUSAL_SHOWN_SECONDS)
        self._rests: dict[str, tuple[float, str]] = {}

    @property
    def problem(self) -> str | None:
        """Why the last call failed, if it did. A refusal is never retried, so it shows for an hour."""
        with self._lock:
            count = len(self._refusals)
        refused = f"The {self._role} model refused {count} request{'s' * (count > 1)} in the last hour."
        return self._last_failure or (refused if count else None)

    def ask(self, instructions: str, data: str, shape: type[ReplyT], *, timeout: float | None = None) -> ReplyT:
        name, limit = shape.__name__.lstrip("_"), self._settings.llm_max_tokens
        question = Question(self.model, instructions, data, name, _schema(shape), limit, self._without)
        self._count(calls=1)
        try:
            reply = self._validated(self._read(self._post(question, timeout)), shape)
        except LlmFailed as failure:
            self._count(failures=1)
            self._last_failure = None if isinstance(failure, LlmRefused) else str(failure)
            raise
        self._last_failure = None
        return reply

    def close(self) -> None:
        self._connection.close()

    def _post(self, question: Question, timeout: float | None) -> bytes:
        """During an outage, calls that someone waits for mostly fail at once, so they lose a quarter of the time."""
        started = time.monotonic()
        rests_until, cause = self._rests.get(question.schema_name, (0.0, ""))
        if timeout and started < rests_until:
            raise self._failure(cause)
        try:
            return self._negotiate(question, started + min(timeout or math.inf, self._settings.llm_timeout))
        except RequestFailed as failure:
            error, cause, now = failure.error, str(failure), time.monotonic()
        if error is None or error.is_transient:
            self._rests[question.schema_name] = (now + _REST_PER_SECOND_LOST * (now - started), cause)
        elif (error.blames_request or error.status == 403) and _FILTERED.search(error.text):
            raise self._refusal()
        elif error.status == 413 or (error.blames_request and _TOO_LONG.search(error.text)):
            raise LlmCutOff(f"The {self._role} model's context is too small: it needs 8,000 tokens or more.")
        raise self._failure(cause + (self._advice(error.status) if error else ""))

    def _negotiate(self, question: Question, deadline: float) -> bytes:
        """Drops each feature that an error names. Only a request that then succeeds changes later ones."""
        fields = self._wire.body(question) | dict(self._extra_body)
        body = json.dumps({name: value for name, value in fields.items() if value is not None}).encode()
        try:
            content = self._connection.post(body, deadline)
        except RequestFailed as failure:
            text = failure.error.text if failure.error and failure.error.status != 429 else ""
            for feature, names in self._wire.optional.items():
                if feature not in question.without and any(name in text for name in names):
                    return self._negotiate(replace(question, without=question.without | {feature}), deadline)
            raise
        with self._lock:
            self._without |= question.without
        return content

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
            raise self._refusal()
        if completion.ending == "unfit":
            raise self._failure("sent JSON that does not fit the schema", LlmUnusable)
        text = _WRAPPING.sub("", completion.text).strip()
        if not text:
            raise self._failure("sent an empty reply", LlmUnusable)
        try:
            return shape.model_validate_json(text)
        except ValidationError as error:
            broken = error.errors()[0]["type"] == "json_invalid"
        # Raised outside the handler, because pydantic's error quotes the reply.
        cause = "sent cut-off or invalid JSON" if broken else "sent JSON that does not fit the schema"
        raise self._failure(cause, LlmUnusable)

    def _advice(self, status: int) -> str:
        if status in (401, 403):
            return f": check {self._names('KEY')}"
        if status == 404 or 300 <= status < 400:
            return f": check {self._names('URL', 'MODEL')}"
        if status in (400, 413, 422):
            return f": check {self._names('MODEL', 'EXTRA_BODY')}, and that its context is 8,000 tokens or more"
        return ""

    def _names(self, *settings: str) -> str:
        return " and ".join(f"DAICHO_LLM_{self._role.upper()}_{name}" for name in settings)

    def _failure(self, cause: str, kind: type[LlmFailed] = LlmFailed) -> LlmFailed:
        return kind(f"The {self._role} model {cause}.", max(1.0, self._connection.pause))

    def _refusal(self) -> LlmRefused:
        with self._lock:
            self._refusals[object()] = None
        return LlmRefused(f"The {self._role} model refused to answer.")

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
        self._roles = {role: llm for role, llm in roles.items() if llm}
        self.usage = {role: llm.usage for role, llm in self._roles.items()}

    def problems(self) -> dict[str, str]:
        return {f"{role}_model": problem for role, llm in self._roles.items() if (problem := llm.problem)}

    def close(self) -> None:
        for llm in self._roles.values():
            llm.close()


def _connect(role: ModelRole, settings: LlmSettings) -> HttpLlm | None:
    names = ("model", "provider", "url", "key", "extra_body")
    model, provider, url, secret, extra_body = (getattr(settings, f"llm_{role}_{name}") for name in names)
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
    wire = (AnthropicWire if provider == "anthropic" else OpenAiWire)(url, key)
    return HttpLlm(role, model, wire, settings, extra_body)


def _is_http(url: str) -> bool:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        return False
    return parsed.scheme in ("http", "https") and bool(parsed.host)


@cache
def _schema(shape: type[Reply]) -> dict[str, Any]:
    return shape.model_json_schema()
