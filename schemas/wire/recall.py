"""Recall."""

import re
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidatorFunctionWrapHandler, field_validator, model_validator

from daicho.schemas.wire.fields import AnyText, Domains, IdentityName, JsonObject, Name, PageSize, Reply, Request, Time
from daicho.schemas.words import DEFAULT_DOMAIN, ItemKind, MemoryType


class RecallRequest(Request):
    query: AnyText = ""
    domain: Domains = DEFAULT_DOMAIN
    limit: PageSize = 10
    max_tokens: int | None = Field(None, ge=0, description="The most that `context` may hold")
    as_of: Time | None = Field(None, description="Recall what was true then")
    attributes: JsonObject | None = Field(None, description="Only items that have these attributes")
    type: MemoryType | Annotated[list[MemoryType], Field(min_length=1)] | None = None
    kind: ItemKind | None = None
    session_id: Name | None = None
    since: Time | None = None
    until: Time | None = Field(None, description="Only from before this time. A date alone includes that whole day")
    min_relevance: float = Field(0.0, ge=0, le=1, description="Leave out hits of less `relevance`; 0.5 drops the weak")
    after: Name | None = Field(None, description="A position that the read must include")
    form: Literal["full", "index"] = Field("full", description="`index` gives ids and one-line summaries")
    explain: bool = Field(False, description="Show the parts of each hit's score")
    answer: bool = Field(False, description="Have the large LLM answer from the hits")
    dry_run: bool = Field(False, description="For owners: leave no record, so it is no use and takes no feedback")
    identities: Annotated[list[IdentityName], Field(min_length=1, max_length=20)] | None = Field(
        None, description="Search exactly these identities, each of which needs a grant, and merge the hits"
    )

    @field_validator("until", mode="wrap")
    @classmethod
    def _to_the_end_of_a_day(cls, given: object, read: ValidatorFunctionWrapHandler) -> object:
        is_day = re.fullmatch(r"\d{4}-\d\d-\d\d", str(given))
        return read(read(given) + timedelta(days=1) if is_day else given)

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if not self.query.strip() and not self.attributes:
            raise ValueError("query must not be empty, unless attributes are given")
        return self


class Hit(Reply):
    id: str
    kind: ItemKind
    content: str
    score: float
    session_id: str | None
    turn_ids: list[str]
    channels: list[str]
    domain: str
    type: str | None
    key: str | None
    attributes: dict[str, Any]
    occurred_at: datetime
    relevance: float = Field(1.0, description="From 0 to 1: how much of the query it meets, whatever else was found")
    weak: bool = Field(False, description="Nothing but a slight likeness found it")
    replies_to: str | None = Field(None, description="For a short reply, the end of the turn that it answers")
    revised_at: datetime | None = Field(None, description="When it was last corrected, if it has been")
    explanation: dict[str, float] | None = None
    outdated: bool = Field(False, description="A later item appears to change it. That item is a hit above it")
    outdated_by: str | None = Field(None, description="The id of that later item")
    identity: str | None = Field(None, description="The identity that holds it")


class Recalled(Reply):
    recall_id: str
    hits: list[Hit]
    context: str = Field(description="The hits as text that is ready for a prompt")
    tokens: int
    answer: str | None = None
    citations: list[str] = Field(default_factory=list, description="The ids of the hits that the answer rests on")
    withheld: dict[str, int] = Field(default_factory=dict, description="How many items wait for consent, by category")
