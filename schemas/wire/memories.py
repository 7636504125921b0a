"""Writing, reading and changing memories."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from daicho.schemas.wire.fields import (
    Domain,
    Domains,
    JsonObject,
    Name,
    PageSize,
    Reason,
    Reply,
    Request,
    Text,
    Time,
    Written,
)
from daicho.schemas.words import DEFAULT_DOMAIN, MemoryType, Origin, Verdict

MemoryState = Literal["current", "superseded", "closed", "expired", "forgotten"]
LinkState = MemoryState | Literal["erased", "unknown"]
Ids = Name | Annotated[list[Name], Field(max_length=100)]


class SourceTurn(BaseModel):
    """The turn of a conversation that a memory comes from."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    session_id: Name | None = None
    turn_id: Name | None = None


class RememberRequest(Request):
    content: Text = Field(description="One statement that stands on its own")
    domain: Domain = DEFAULT_DOMAIN
    type: MemoryType = "fact"
    key: Name | None = Field(None, description="Its topic. A newer fact or instruction on a key supersedes the older")
    attributes: JsonObject | None = None
    occurred_at: Time | None = Field(None, description="When it happened or became true; now, if not given")
    expires_at: Time | None = None
    supersedes: Ids | None = Field(None, description="The id of the memory that this one replaces, or several")
    related: bool = Field(True, description="Look for memories that it may replace. A bulk load is quicker without")
    source: SourceTurn | None = None
    reason: Reason | None = Field(None, description="Why, for the history")
    dry_run: bool = Field(False, description="Give the verdict and store nothing")


class UpdateRequest(Request):
    """A correction. A field that is left out stays as it is; null clears a key or a time."""

    content: Text | None = None
    type: MemoryType | None = None
    key: Name | None = None
    attributes: JsonObject | None = None
    occurred_at: Time | None = None
    expires_at: Time | None = None
    pinned: bool | None = Field(None, description="A pinned memory does not fade")
    closed: bool | None = Field(None, description="Close or reopen a task")
    supersedes: Ids | None = Field(None, description="The id of a memory that this one replaces, or several")
    if_version: int | None = Field(None, ge=1, description="Fail with 409 unless this is still the memory's `version`")
    reason: Reason | None = Field(None, description="Why, for the history")
    dry_run: bool = False


class ListRequest(Request):
    domain: Domains = DEFAULT_DOMAIN
    type: MemoryType | None = None
    state: MemoryState | Literal["all"] = "current"
    contains: Name | None = Field(None, description="Words that its content or key must hold, in any case or width")
    pinned: bool | None = None
    newest_first: bool = False
    limit: PageSize = 100
    cursor: Name | None = None
    after: Name | None = Field(None, description="A position that the read must include")


class Source(Reply):
    """Where a memory came from. If its writer named no turn, `turn_id` is the id of the request."""

    session_id: str | None
    turn_id: str
    turn_ids: list[str]
    message_ids: list[str]
    derived_from: list[str]
    request_id: str
    origin: Origin


class Memory(Reply):
    id: str
    content: str
    type: MemoryType
    domain: str
    key: str | None
    attributes: dict[str, Any]
    summary: str | None
    source: Source
    author: str
    actor: str = Field(description="The id of the credential or processor that wrote this version")
    occurred_at: datetime
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None
    score: float
    state: MemoryState
    superseded_by: str | None
    pinned: bool
    version: int


class RelatedMemory(Reply):
    id: str
    content: str


class Remembered(Reply):
    """The gate's verdict. `reasons` also names what was masked or withheld in a memory that was stored."""

    status: Verdict
    memory: Memory | None
    reasons: list[str]
    proposal_id: str | None = Field(None, description="Names what was refused or held, if only some sentences")
    screened: str | None = Field(None, description="After a dry run: the text as it would be kept")
    position: str | None = Field(description="Null after a dry run")
    related: list[RelatedMemory] = Field([], description="Up to three current memories that this one may replace")
    superseded: list[str] = Field([], description="The ids of the memories that it did replace")


class Updated(Memory):
    """The memory as it now stands, with the gate's verdict on the change."""

    status: Verdict
    memory: Memory | None
    reasons: list[str]
    proposal_id: str | None = None
    screened: str | None = Field(None, description="After a dry run: the text as it would be kept")
    position: str | None
    superseded: list[str] = Field([], description="The ids of the memories that it has replaced")


class Restored(Written):
    superseded: list[str] = Field([], description="The ids of the memories on its key whose place it has taken")
    note: str | None = Field(None, description="Why it is not the one current value, if it is not")


class MemoryPage(Reply):
    memories: list[Memory]
    cursor: str | None


class Version(Reply):
    version: int
    content: str
    type: MemoryType
    key: str | None
    attributes: dict[str, Any]
    occurred_at: datetime | None
    expires_at: datetime | None
    at: datetime
    author: str
    actor: str
    reason: str | None


class HistoryEvent(Reply):
    type: str
    at: datetime
    actor: str
    author: str | None
    position: str
    reason: str | None
    details: dict[str, Any]


class History(Reply):
    memory: Memory
    versions: list[Version]
    events: list[HistoryEvent]
    links: dict[str, LinkState] = Field({}, description="How each memory or message that these name now stands, by id")
