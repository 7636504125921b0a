"""The audit trail, and one memory's provenance."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from daicho.schemas.events import EVENT_TYPES
from daicho.schemas.wire.fields import IdentityName, Name, Reply, Request, Time
from daicho.schemas.wire.lifecycle import RecallUse
from daicho.schemas.wire.memories import Memory
from daicho.schemas.wire.messages import Message

AuditFormat = Literal["jsonl", "avro", "parquet", "csv"]


def _event_type(name: str) -> str:
    if name not in EVENT_TYPES:
        raise ValueError(f"must be one of {', '.join(sorted(EVENT_TYPES))}")
    return name


class AuditRequest(Request):
    identity: IdentityName | None = Field(None, description="If not given: the caller's own, or all for an operator")
    since: Time | None = None
    until: Time | None = Field(None, description="Events before this time")
    actor: list[Name] = Field([], max_length=100, description="The id of a key, or the name of a processor")
    type: list[Annotated[str, AfterValidator(_event_type)]] = Field([], max_length=100)
    format: AuditFormat = "jsonl"
    manifest: bool = Field(False, description="Send a zip of the file and its signed manifest")

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.since and self.until and self.until < self.since:
            raise ValueError("until is before since, so no event could match")
        return self


class AuditEvent(Reply):
    position: str
    at: datetime
    identity: str | None = Field(description="Null for the node's own events")
    subject: str
    actor: str
    command_id: str
    type: str
    item_id: str | None
    details: dict[str, Any] = Field(description="The event's own fields")
    content_state: Literal["shown", "erased", "withheld", "none"]
    domain: str | None = None
    author: str | None = None
    content: str | None = None


class Provenance(Reply):
    memory: Memory
    extractor: str | None = Field(description="What drew it from its messages, if it was extracted")
    messages: list[Message] = Field(description="The turns that it rests on")
    derived_from: list[Memory] = Field(description="The memories that it sums up")
    events: list[AuditEvent] = Field(description="Its proposal, verdict, versions and all else that befell it")
    recalls: list[RecallUse] = Field(description="The newest recalls that returned it, newest first")
    total_recalls: int


class SigningKey(Reply):
    ledger_id: str
    public_key: str = Field(description="Ed25519, in hex. It checks checkpoints, journals and audit manifests")
