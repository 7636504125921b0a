"""What an agent publishes to its inbox topic. Each event proposes one request of the HTTP API.

The fields are Avro's plain types, so that any language can write them. The request's own rules judge the values.
"""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from daicho.errors import Damaged, Invalid
from daicho.schemas import codec
from daicho.schemas.wire.fields import parse
from daicho.schemas.wire.lifecycle import FeedbackRequest
from daicho.schemas.wire.memories import RememberRequest
from daicho.schemas.wire.messages import IngestRequest
from daicho.schemas.words import DEFAULT_DOMAIN

LONGEST_COMMAND_ID = 200


class InboxEvent(BaseModel):
    """The base of all that an inbox takes."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    command_id: str = Field(description="Chosen by the agent. An inbox carries out each id once")
    identity: str | None = Field(None, description="Another identity, for which the key's holder has a grant")


class MemoryProposed(InboxEvent):
    """Proposes a memory, as POST /v1/memories does."""

    content: str
    domain: str = DEFAULT_DOMAIN
    type: str = "fact"
    key: str | None = None
    attributes: str | None = Field(None, description="A JSON object")
    occurred_at: str | None = Field(None, description="RFC 3339")
    expires_at: str | None = Field(None, description="RFC 3339")
    supersedes: tuple[str, ...] = ()
    session_id: str | None = None
    turn_id: str | None = None
    reason: str | None = None

    def request(self) -> RememberRequest:
        try:
            attributes = json.loads(self.attributes or "null")
        except (ValueError, RecursionError):
            raise Invalid("attributes: not valid JSON, or nested too deeply") from None
        fields = self.model_dump(exclude={"command_id", "session_id", "turn_id"})
        source = {"session_id": self.session_id, "turn_id": self.turn_id}
        return parse(RememberRequest, fields | {"attributes": attributes, "source": source, "related": False})


class ProposedMessage(BaseModel):
    """One turn of a conversation."""

    role: str
    content: str
    id: str | None = None
    name: str | None = None
    timestamp: str | None = Field(None, description="RFC 3339")


class MessagesProposed(InboxEvent):
    """Hands over messages of one session, as POST /v1/ingest does."""

    session_id: str
    messages: tuple[ProposedMessage, ...]
    domain: str = DEFAULT_DOMAIN
    extract: bool = True
    lessons: bool = False

    def request(self) -> IngestRequest:
        return parse(IngestRequest, self.model_dump(exclude={"command_id"}))


class ForgetProposed(InboxEvent):
    """Hides a memory or a message, as DELETE /v1/memories/{id} does."""

    id: str
    reason: str | None = Field(None, max_length=2000)


class FeedbackProposed(InboxEvent):
    """Says how a recall, or some memories, turned out, as POST /v1/feedback does."""

    outcome: float = Field(description="From -1 to 1")
    recall_id: str | None = None
    memory_ids: tuple[str, ...] = ()

    def request(self) -> FeedbackRequest:
        fields = self.model_dump(exclude={"command_id"})
        return parse(FeedbackRequest, fields | {"memory_ids": self.memory_ids or None})


INBOX_TYPES: dict[str, type[InboxEvent]] = {kind.__name__: kind for kind in InboxEvent.__subclasses__()}


def inbox_topic(ledger_topic: str, key_id: str) -> str:
    """The topic names the principal: whoever may write to it acts with this API key."""
    return f"{ledger_topic}.inbox.{key_id}"


def check_command_id(id: str) -> str:
    if not (0 < len(id) <= LONGEST_COMMAND_ID and id.isprintable() and id.strip()):
        raise Invalid(f"command_id: it must have 1 to {LONGEST_COMMAND_ID} characters, none a control character")
    return id


def encode_event(event: InboxEvent) -> bytes:
    try:
        return codec.encode(type(event).__name__, event.model_dump())
    except UnicodeError:
        raise Invalid("the event holds text that is not valid Unicode") from None


def decode_event(data: bytes) -> tuple[type[InboxEvent], dict[str, Any]]:
    """An event's kind, and its fields, of which only the command id has been checked. Raises Invalid."""
    try:
        name, fields = codec.decode(data)
    except Damaged as damage:
        raise Invalid(str(damage)) from None
    if name not in INBOX_TYPES:
        raise Invalid(f"an inbox takes {', '.join(INBOX_TYPES)}, and this is a {name}")
    check_command_id(fields["command_id"])
    return INBOX_TYPES[name], fields
