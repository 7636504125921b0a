"""Consent, refused proposals and erasure."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from daicho.schemas.wire.fields import Domain, Domains, Name, PageSize, Reply, Request
from daicho.schemas.wire.memories import Memory
from daicho.schemas.words import ALL_DOMAINS, ErasureScope, ItemKind, Verdict

ErasedKind = Literal["memory", "message", "document", "proposal"]
WhyTaken = Literal["named", "source", "copy", "echo", "derived"]
WhyStaying = Literal["other_domain", "document", "separate", "mention"]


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
    dry_run: bool = Field(False, description="Say what the answer would do, and change nothing")


class Consented(Reply):
    status: Literal["stored", "duplicate", "erased"]
    item_id: str
    position: str = Field(description="Empty after a dry run")
    memory: Memory | None = Field(None, description="If it is a memory: how it now stands, which may be history")
    superseded: list[str] = Field(default_factory=list, description="The ids of the memories that it replaces")
    recallable: bool = Field(False, description="False if it is already superseded, expired, forgotten or unsearchable")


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
    preview: Name | None = Field(None, description="From a dry run: erase just what it listed, or fail with 409")

    @model_validator(mode="after")
    def _names_one_target(self) -> Self:
        if [bool(self.id), bool(self.session_id or self.domain), self.everything].count(True) != 1:
            raise ValueError("name exactly one of id, session_id, domain and everything")
        return self


class ErasedItem(Reply):
    id: str
    kind: ErasedKind
    excerpt: str
    domain: str = ""
    why: WhyTaken = Field("named", description="A `source` is what a memory was drawn from; an `echo`, the reply to it")
    sentence: str | None = Field(None, description="The sentence that it goes for. The rest of the item goes too")


class StayingItem(Reply):
    """An item that will still say, or hint at, something that is erased. Erase it by its own id."""

    id: str
    kind: ErasedKind
    excerpt: str
    domain: str
    why: WhyStaying = Field(description="`separate` was written by itself; a `mention` only shares many words")
    sentence: str


class Erased(Reply):
    """What went, or would go. Only a dry run lists items."""

    erasure_id: str | None
    counts: dict[str, int]
    items: list[ErasedItem]
    position: str | None
    staying: list[StayingItem] = Field(default_factory=list, description="The copies that the erasure leaves")
    staying_is_complete: bool = Field(True, description="False if only those of the first 1,000 sentences were sought")
    preview: str | None = Field(None, description="After a dry run: send it back to erase nothing beyond `items`")


class ErasureReceipt(Reply):
    id: str
    scope: ErasureScope
    items: int
    requested_at: datetime
    purged_by: list[str] = Field(description="The nodes whose files no longer hold the text")
    completed_at: datetime | None


class ErasureReceipts(Reply):
    erasures: list[ErasureReceipt]
