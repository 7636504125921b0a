"""Which language models a node may call. With no model named, it calls none."""

import json
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, JsonValue, SecretStr
from pydantic_settings import NoDecode

Provider = Literal["openai", "anthropic"]
JsonObject = Annotated[
    dict[str, JsonValue],
    NoDecode,
    BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value),
]


class LlmSettings(BaseModel):
    """Two roles, set separately: a small model for the routine work, and a large one for answers."""

    llm_small_model: str | None = Field(
        None, description="The model for extraction, screening and other routine work. If unset, no LLM does that work."
    )
    llm_small_provider: Provider = Field(
        "openai", description="The small model's protocol. `openai` also serves Ollama, vLLM and llama.cpp."
    )
    llm_small_url: str | None = Field(
        None, description="The small model's base URL, such as `http://localhost:11434/v1`, if not the provider's own."
    )
    llm_small_key: SecretStr | None = Field(None, description="The small model's API key.")
    llm_small_extra_body: JsonObject = Field(
        default_factory=dict,
        description='A JSON object of fields to send in each request, such as `{"reasoning_effort": "none"}`. '
        "A null removes a field.",
    )

    llm_large_model: str | None = Field(None, description="The model that writes answers for `recall(answer=true)`.")
    llm_large_provider: Provider = Field("openai", description="The large model's protocol.")
    llm_large_url: str | None = Field(None, description="The large model's base URL, if not the provider's own.")
    llm_large_key: SecretStr | None = Field(None, description="The large model's API key.")
    llm_large_extra_body: JsonObject = Field(
        default_factory=dict, description="A JSON object of fields to send in each request to the large model."
    )

    llm_timeout: float = Field(120.0, gt=0, description="Seconds that one call to a model may take, retries included.")
    llm_retries: int = Field(
        2, ge=0, description="How often a call is retried after a 429, a 5xx or a lost connection."
    )
    llm_concurrency: int = Field(4, ge=1, description="The most calls at one time to each of the two models.")
    llm_max_tokens: int = Field(4096, ge=16, description="The most tokens that a model may write in one reply.")
    llm_hyde: bool = Field(
        True, description="Also search for an answer that the small model imagines. It adds a model call to a recall."
    )
    llm_compare: bool = Field(
        True, description="Let the small model say, in the background, which older memories a new one replaces."
    )
    extraction: bool = Field(
        True, description="Extract memories from ingested messages. If this is off, recall still finds the messages."
    )
