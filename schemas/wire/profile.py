"""The profile."""

from pydantic import Field

from daicho.schemas.wire.fields import Domains, Name, Reply, Request
from daicho.schemas.words import DEFAULT_DOMAIN


class ProfileRequest(Request):
    domain: Domains = DEFAULT_DOMAIN
    max_tokens: int = Field(1500, ge=0, le=1_000_000, description="The most that `context` may hold")
    after: Name | None = Field(None, description="A position that the read must include")


class Profile(Reply):
    context: str = Field(description="What is currently true, with dates, as text that is ready for a prompt")
    tokens: int
    omitted: int = Field(description="How many items did not fit")
    withheld: dict[str, int] = Field(default_factory=dict, description="How many items wait for consent, by category")
