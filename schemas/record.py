"""One record is one decision: an envelope, its events, and at most one sealed payload."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from daicho.schemas.events import Event

FORMAT = 2
SYSTEM_SUBJECT = "system"
"""The subject of the events that belong to no identity."""


class Sealed(BaseModel):
    """A payload, encrypted under a key of its own. Erasing `item_id` destroys that key."""

    model_config = ConfigDict(frozen=True)

    item_id: str
    key_id: str
    ciphertext: bytes


class Record(BaseModel):
    """What the log holds. Nothing outside `sealed` is personal."""

    model_config = ConfigDict(frozen=True)

    subject: str = Field(description="The identity's opaque id, which is also the Kafka key")
    epoch: int = Field(description="How many times the identity had been erased")
    command_id: str = Field(description="A subject's command is applied at most once")
    actor: str = Field(description="The id of the credential or processor that decided")
    at: datetime
    expected_version: int | None = Field(None, description="If set, the record applies only on this version")
    version: int | None = Field(None, description="If set, the identity's version afterwards: a random number")
    events: tuple[Event, ...]
    sealed: Sealed | None = None
