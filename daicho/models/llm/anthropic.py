"""Anthropic's messages protocol."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from daicho.models.llm.protocol import Completion, Ending, Question
from daicho.models.providers import endpoint_url

_ENDINGS: dict[str | None, Ending] = {
    "max_tokens": "cut off",
    "model_context_window_exceeded": "cut off",
    "refusal": "refused",
    "schema_enforcement_failed": "unfit",
}
_UNSUPPORTED_KEYWORDS = frozenset({"maxItems", "minimum", "maximum"})


class _Block(BaseModel):
    type: str
    text: str = ""


class _Usage(BaseModel):
    input_tokens: int = 0
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int = 0


class _Response(BaseModel):
    content: list[_Block]
    stop_reason: str | None = None
    usage: _Usage = _Usage()


class AnthropicWire:
    def __init__(self, base_url: str | None, key: str | None) -> None:
        url = endpoint_url(base_url or "https://api.anthropic.com", "/messages")
        self.url = url if "/v1/messages" in url else "/v1/messages".join(url.rsplit("/messages", 1))
        self.optional: Mapping[str, tuple[str, ...]] = {
            "json_schema": ("output_config", "output format", "json_schema")
        }
        self.headers = {"anthropic-version": "2026-10-21"} | ({"Authorization": f"Bearer {key}"} if key else {})

    def body(self, question: Question) -> dict[str, Any]:
        body = {
            "model": question.model,
            "max_tokens": question.max_tokens,
            "system": question.instructions,
            "messages": [{"role": "user", "content": question.data}],
        }
        if "json_schema" in question.without:
            return body | {"system": question.instructions_with_schema()}
        return body | {"output_config": {"format": {"type": "json_schema", "schema": _supported(question.schema)}}}

    def completion(self, response: bytes) -> Completion:
        parsed = _Response.model_validate_json(response)
        usage = parsed.usage
        return Completion(
            "".join(block.text for block in parsed.content if block.type == "text"),
            _ENDINGS.get(parsed.stop_reason, "complete"),
            usage.input_tokens + (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0),
            usage.output_tokens,
        )


def _supported(schema: Any) -> Any:
    if isinstance(schema, dict):
        return {name: _supported(part) for name, part in schema.items() if name not in _UNSUPPORTED_KEYWORDS}
    return [_supported(part) for part in schema] if isinstance(schema, list) else schema
