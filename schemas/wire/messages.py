"""Raw messages."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from daicho.schemas.wire.fields import AnyText, Domain, Name, Reply, Request, Time
from daicho.schemas.words import DEFAULT_DOMAIN, Speaker


def _spoken_text(content: object) -> object:
    """Chat APIs give a message's content as text, null or a list of blocks, of which only text is speech."""
    if content is None:
        return ""
    if isinstance(content, list) and all(isinstance(block, dict) and "type" in block for block in content):
        return "\n".join(block["text"] for block in content if isinstance(block.get("text"), str))
    return content


def _id_as_text(id: object) -> object:
    return str(id) if type(id) is int else id


class Turn(BaseModel):
    """A message as chat APIs give it. Their other fields are ignored."""

    model_config = ConfigDict(hide_input_in_errors=True)

    role: Speaker
    content: Annotated[AnyText, BeforeValidator(_spoken_text)] = ""
    id: Annotated[Name | None, BeforeValidator(_id_as_text)] = None
    name: Name | None = None
    timestamp: Time | None = None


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


class Ingested(Reply):
    accepted: int = Field(description="New messages, and new versions of known ones")
    duplicates: int = Field(description="Messages that were sent before, erased ones included")
    held: int = Field(description="Messages that wait for the owner's consent")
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
