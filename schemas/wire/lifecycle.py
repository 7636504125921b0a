"""Feedback, health, consolidation and promotion."""

from datetime import date, datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from daicho.schemas.wire.fields import Domains, Name, PageSize, Reply, Request, Written
from daicho.schemas.wire.memories import Memory
from daicho.schemas.words import ALL_DOMAINS


class FeedbackRequest(Request):
    recall_id: Name | None = Field(None, description="The report goes to this recall's hits, the first ones most")
    memory_ids: list[Name] | None = Field(None, max_length=1000, description="The report goes to these alone, in full")
    outcome: float = Field(ge=-1, le=1, allow_inf_nan=False, description="From -1 (wrong) to 1 (helped)")
    dry_run: bool = Field(False, description="Say what the report would do, and record nothing")

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not self.recall_id and not self.memory_ids:
            raise ValueError("give recall_id or memory_ids")
        return self


class FeedbackTaken(Written):
    memory_ids: list[str] = Field(description="The memories that the report reached")
    fading: list[str] = Field([], description="Those whose score it takes so low that they are about to be forgotten")


class WithdrawFeedbackRequest(Request):
    position: Name = Field(description="From the reply to the report")


class ListRecallsRequest(Request):
    limit: PageSize = 50


class RecallUse(Reply):
    """One recall that returned a memory. Its query was not kept."""

    recall_id: str
    at: datetime
    actor: str
    rank: int = Field(description="The memory's place among the hits, from 1")
    hits: int
    tokens: int
    outcome: float | None = Field(description="The latest feedback that reached the memory through this recall")


class RecallUses(Reply):
    recalls: list[RecallUse] = Field(description="Newest first")
    total: int


class HealthRequest(Request):
    days: int = Field(30, ge=1, le=366, description="How long the daily series is")


class HealthDay(Reply):
    """A day in UTC. The counts of memories are those at its end."""

    day: date
    memories: int
    unused_share: float
    recalls: int
    tokens_per_recall: float | None


class Figures(Reply):
    memories: int = Field(description="The current ones")
    unused: int = Field(description="Current memories that were not written, recalled or praised for 30 days")
    unused_share: float
    alert: bool = Field(description="The unused share is over the limit, 40% by default")
    recalls: int = Field(description="In the last 30 days")
    tokens_per_recall: float | None = Field(description="The mean size of their `context`")


class IdentityFigures(Figures):
    subject: str = Field(description="The identity's opaque id, as metrics label it")
    identity: str | None = Field(None, description="Its name")


class Health(IdentityFigures):
    series: list[HealthDay] = Field(description="Oldest first, ending today")


class OverallHealth(Figures):
    identities: int
    alerting: int = Field(description="Identities whose own unused share is over the limit")
    uncounted: int = Field(description="Identities that the node has not counted yet since it started")
    worst: list[IdentityFigures] = Field(description="Up to 20 identities, those with the most unused memories first")
    series: list[HealthDay]


class ConsolidateRequest(Request):
    domain: Domains = ALL_DOMAINS
    dry_run: bool = Field(False, description="Show what would be done, and change nothing")
    only: list[Name] | None = Field(None, max_length=1000, description="Carry out only these `plan`s of a dry run")


class Consolidation(Reply):
    """Some memories, and the one that stands in for them."""

    id: str | None = Field(description="The memory that stands in; null for a summary that is only previewed")
    kind: Literal["merge", "summary"]
    domain: str
    content: str
    sources: list[Memory]
    plan: str = Field("", description="Names just this result from just these versions of the sources")


class Consolidations(Reply):
    consolidations: list[Consolidation]


class ConsolidationPage(Consolidations):
    cursor: str | None = None


class Consolidated(Consolidations):
    dry_run: bool
    problem: str | None = Field(None, description="Why summaries were left for later, if the LLM failed")


class ListConsolidationsRequest(Request):
    domain: Domains = ALL_DOMAINS
    limit: PageSize = 100
    cursor: Name | None = None


class PromotionRequest(Request):
    domain: Domains = ALL_DOMAINS
    limit: PageSize = 30


class Promotions(Reply):
    memories: list[Memory] = Field(description="Best first")
    markdown: str = Field(description="The same, ready to paste into a static prompt; empty if there are none")
