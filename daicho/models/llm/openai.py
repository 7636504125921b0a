"""OpenAI's chat completions protocol, which Ollama, vLLM and llama.cpp also speak."""

from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from daicho.models.llm.protocol import Completion, Ending, Question


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Response(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class OpenAiWire:
    def __init__(self, base_url: str | None, key: str | None) -> None:
        parts = urlsplit(base_url or "https://api.openai.com")
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self.url = parts._replace(path=f"{path}/chat/completions").geturl()
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._hosted = (parts.hostname or "").endswith((".openai.com", ".azure.com"))

    def body(self, question: Question) -> dict[str, Any]:
        # OpenAI's reasoning models refuse `max_tokens` and a temperature, while Ollama knows no other limit.
        limit = question.max_tokens
        sampling = {"max_completion_tokens": limit} if self._hosted else {"max_tokens": limit, "temperature": 0}
        return {
            "model": question.model,
            "messages": [
                {"role": "system", "content": question.instructions},
                {"role": "user", "content": question.data},
            ],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": question.schema_name, "strict": True, "schema": question.schema},
            },
            **sampling,
        }

    def completion(self, response: bytes) -> Completion:
        parsed = _Response.model_validate_json(response)
        choice, usage = parsed.choices[0], parsed.usage or _Usage()
        ending: Ending = "complete"
        if choice.finish_reason == "length":
            ending = "cut off"
        elif choice.message.refusal or choice.finish_reason == "content_filter":
            ending = "refused"
        return Completion(choice.message.content or "", ending, usage.prompt_tokens, usage.completion_tokens)
