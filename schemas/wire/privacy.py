"""Consent, refused proposals and erasure."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from daicho.schemas.wire.fields import Domain, Domains, Name, PageSize, Reply, Request
from daicho.schemas.wire.memories import Memory
from daicho.schemas.words import ALL_DOMAINS, ErasureScope, ItemKind, Verdict


class ListProposalsRequest(Request):
    status: Literal["needs_consent", "rejected", "duplicate"] | None = None
    domain: Domains = ALL_DOMAINS
    limit: PageSize = 100
    cursor: Name | None = None


class Proposal(Reply):
    """A write that was not stored. Only an owner is shown the text of one that waits for consent."""

    id: str
    kind: ItemKind
    status: Verdict
    reasons: list[str]
    content: str | None
    attributes: dict[str, Any]
    domain: str
    author: str
    at: datetime
    duplicate_of: str | None
    held_until: datetime | None
    part_of: str | None = Field(None, description="The stored item from which these sentences are withheld")


class ProposalPage(Reply):
    proposals: list[Proposal]
    cursor: str | None


class ConsentRequest(Request):
    allow: bool = Field(True, description="True stores the held item; false erases it")


class Consented(Reply):
    status: Literal["stored", "duplicate", "erased"]
    item_id: str
    position: str
    memory: Memory | None = Field(None, description="If it is a memory: how it now stands, which may be history")
    superseded: list[str] = Field(default_factory=list, description="The ids of the memories that it replaced")


class StandingConsentRequest(Request):
    categories: list[Name] = Field(max_length=20, description="The categories that need no asking from now on")


class StandingConsent(Reply):
    categories: list[str]


class EraseRequest(Request):
    """Names one item, one session, one domain, or everything. A session may be narrowed to a domain."""

    id: Name | None = Field(None, description="A memory, message, document or proposal")
    session_id: Name | None = None
    domain: Domain | None = None
    everything: bool = False
    dry_run: bool = Field(False, description="Show what would go, and erase nothing")
    now: bool = Field(False, description="Purge this node's files before replying")

    @model_validator(mode="after")
    def _names_one_target(self) -> Self:
        if [bool(self.id), bool(self.session_id or self.domain), self.everything].count(True) != 1:
            raise ValueError("name exactly one of id, session_id, domain and everything")
        return self


class ErasedItem(Reply):
    id: str
    kind: Literal["memory", "message", "document", "proposal"]
    excerpt: str


class Erased(Reply):
    """What went, or would go. Only a dry run lists items, and at most 1,000."""

    erasure_id: str | None
    counts: dict[str, int]
    items: list[ErasedItem]
    position: str | None


class ErasureReceipt(Reply):
    id: str
    scope: ErasureScope
    items: int
    requested_at: datetime
    purged_by: list[str] = Field(description="The nodes whose files no longer hold the text")
    completed_at: datetime | None


class ErasureReceipts(Reply):
    erasures: list[ErasureReceipt]
