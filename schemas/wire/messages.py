"""Raw messages."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from daicho.schemas.wire.fields import AnyText, Domain, Name, Reply, Request, Time
from daicho.schemas.wire.message_shapes import plain_message
from daicho.schemas.words import DEFAULT_DOMAIN, Speaker


def _id_as_text(id: object) -> object:
    return str(id) if type(id) is int else id


class Turn(BaseModel):
    """A message as chat APIs, LangChain or the Vercel AI SDK give it. Their other fields are ignored."""

    model_config = ConfigDict(hide_input_in_errors=True)

    role: Speaker
    content: AnyText = ""
    id: Annotated[Name | None, BeforeValidator(_id_as_text)] = None
    name: Name | None = None
    timestamp: Time | None = None

    @model_validator(mode="before")
    @classmethod
    def _of_any_shape(cls, message: object) -> object:
        return plain_message(message)


class IngestRequest(Request):
    session_id: Name
    messages: list[Turn] = Field(min_length=1)
    domain: Domain = DEFAULT_DOMAIN
    extract: bool = Field(True, description="Draw memories from the messages, in the background")
    lessons: bool = Field(False, description="Also draw lessons from tool runs; this needs an LLM")
    dry_run: bool = Field(False, description="Give the counts and store nothing")


class Notice(Reply):
    """What the gate did to the message at `index`, where it did not store it as written."""

    index: int
    status: str
    reasons: list[str]
    proposal_id: str | None = Field(None, description="Names what was refused or held, if only some sentences")
    screened: str | None = Field(None, description="After a dry run: the text as it would be kept")


class Ingested(Reply):
    accepted: int = Field(description="New messages, and new versions of known ones")
    duplicates: int = Field(description="Messages that were sent before, erased ones included")
    held: int = Field(description="Messages that wait for the owner's consent, whole or in part")
    rejected: int
    skipped: int = Field(description="Messages with no text")
    notices: list[Notice]
    position: str | None = Field(description="Null after a dry run")


class Message(Reply):
    id: str
    content: str
    role: Speaker
    name: str | None
    domain: str
    session_id: str
    turn_id: str | None
    timestamp: datetime
    author: str
    forgotten: bool = Field(False, description="Such a message is listed only when that is asked for")
