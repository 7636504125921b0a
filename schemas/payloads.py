"""What a record seals: all that is personal. A time keeps the zone in which it was given."""

import json
from datetime import datetime
from functools import cache
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from daicho.schemas.words import MemoryType, Origin, Speaker


def _parse_if_text(value: object) -> object:
    return json.loads(value) if isinstance(value, str) else value


Attributes = Annotated[dict[str, Any], BeforeValidator(_parse_if_text), Field(default_factory=dict)]
"""Any JSON object. Avro holds it as JSON text."""

Tokens = Annotated[tuple[str, ...], Field(description="One for each masked address or number, keyed to the identity")]


class Payload(BaseModel):
    """The base of all that can be sealed."""

    model_config = ConfigDict(frozen=True)
    avro_name: ClassVar[str]
    """Its name in the released Avro schemas."""
    content: str

    def compacted(self) -> Self:
        """For one that has all its fields and is to be kept: pydantic's own list of them is half of its memory."""
        object.__setattr__(self, "__pydantic_fields_set__", _all_fields(type(self)))
        return self


@cache
def _all_fields(kind: type[Payload]) -> set[str]:
    return set(kind.model_fields)


class Statement(Payload):
    """One version of a memory, or a proposal of one."""

    avro_name = "Statement"
    content: str
    type: MemoryType = "fact"
    domain: str
    key: str | None = None
    attributes: Attributes
    occurred_at: datetime | None = None
    expires_at: datetime | None = None
    author: str
    origin: Origin = "written"
    session_id: str | None = None
    turn_ids: tuple[str, ...] = ()
    request_id: str
    summary: str | None = None
    questions: tuple[str, ...] = ()
    reason: str | None = None
    written_at: datetime | None = Field(None, description="When it was first written, if it came from elsewhere")
    tokens: Tokens = ()


class MessagePayload(Payload):
    """One version of a raw message."""

    avro_name = "Utterance"
    content: str
    role: Speaker
    domain: str
    session_id: str
    turn_id: str | None = None
    name: str | None = None
    timestamp: datetime | None = None
    author: str
    written_at: datetime | None = Field(None, description="When it was first written, if it came from elsewhere")
    tokens: Tokens = ()


class DocumentPayload(Payload):
    """One version of a document, which its collection and name identify within its domain."""

    avro_name = "Manuscript"
    content: str
    domain: str
    collection: str
    name: str
    attributes: Attributes
    expires_at: datetime | None = None
    searchable: bool = True
    author: str
    written_at: datetime | None = Field(None, description="When it was first written, if it came from elsewhere")
    tokens: Tokens = ()


class Note(Payload):
    """Free text that goes with an event, such as the reason for a forget."""

    avro_name = "Note"
    content: str = ""
    author: str = ""


Item = Statement | MessagePayload | DocumentPayload


def attributes_of(item: Item) -> dict[str, Any]:
    return {} if isinstance(item, MessagePayload) else item.attributes


PAYLOAD_TYPES: dict[str, type[Payload]] = {kind.avro_name: kind for kind in Payload.__subclasses__()}
