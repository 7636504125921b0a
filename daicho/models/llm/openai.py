"""OpenAI's chat completions protocol, which Ollama, vLLM and llama.cpp also speak."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field

from daicho.models.llm.protocol import Completion, Ending, Question
from daicho.models.providers import endpoint_url

# Requests begin with what local servers know. Reasoning models refuse the first two, and some services the third.
_OPTIONAL = {
    "max_tokens": ("max_tokens",),
    "temperature": ("temperature",),
    "json_schema": ("json_schema", "response_format"),
    "json_object": ("json_object", "response_format"),
}


class _Part(BaseModel):
    type: str = "text"
    text: str | None = None


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message | None = None  # a filter may withhold it
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Response(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class OpenAiWire:
    def __init__(self, base_url: str | None, key: str | None) -> None:
        self.url = endpoint_url(base_url or "https://api.openai.com", "/chat/completions", "/v1")
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.optional: Mapping[str, tuple[str, ...]] = _OPTIONAL

    def body(self, question: Question) -> dict[str, Any]:
        without = question.without
        instructions = question.instructions_with_schema() if "json_schema" in without else question.instructions
        body: dict[str, Any] = {
            "model": question.model,
            "messages": [{"role": "system", "content": instructions}, {"role": "user", "content": question.data}],
            "max_completion_tokens" if "max_tokens" in without else "max_tokens": question.max_tokens,
        }
        if "temperature" not in without:
            body["temperature"] = 0
        if "json_schema" not in without:
            schema = {"name": question.schema_name, "strict": True, "schema": question.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif "json_object" not in without:
            body["response_format"] = {"type": "json_object"}
        return body

    def completion(self, response: bytes) -> Completion:
        parsed = _Response.model_validate_json(response)
        choice, usage = parsed.choices[0], parsed.usage or _Usage()
        is_filtered = (choice.finish_reason or "").startswith("content_filter")  # Gemini adds its reason
        message = choice.message or _Message()
        content = message.content
        parts = content if isinstance(content, list) else [_Part(text=content)]
        ending: Ending = "complete"
        if choice.finish_reason == "length":
            ending = "cut off"
        elif is_filtered or message.refusal or "refusal" in (p.type for p in parts):
            ending = "refused"
        text = "".join(part.text or "" for part in parts if part.type == "text")
        return Completion(text, ending, usage.prompt_tokens or 0, usage.completion_tokens or 0)
