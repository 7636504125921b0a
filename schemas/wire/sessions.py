"""Conversations: the sessions of an identity, and their messages in order."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from daicho.schemas.wire.fields import Domain, Domains, Name, PageSize, Reply, Request, Written
from daicho.schemas.wire.messages import Message
from daicho.schemas.words import DEFAULT_DOMAIN


class ListSessionsRequest(Request):
    domain: Domains = DEFAULT_DOMAIN
    state: Literal["current", "forgotten"] = Field("current", description="Which messages count")
    limit: PageSize = 100
    cursor: Name | None = None
    after: Name | None = Field(None, description="A position that the read must include")


class ListMessagesRequest(ListSessionsRequest):
    session_id: Name | None = Field(None, description="Only this conversation's; all if not given")
    contains: Name | None = Field(None, description="Words that its text, speaker or session id must hold, in any case")
    newest_first: bool = False


class ConversationRequest(Request):
    forgotten: bool = Field(False, description="Include the messages that are forgotten")
    limit: PageSize = 100


class Session(Reply):
    """One conversation. The same `session_id` in another domain is another conversation."""

    session_id: str
    domain: str
    messages: int = Field(description="How many it has, without those that are forgotten or held")
    first_at: datetime
    last_at: datetime
    first_message_id: str
    opening: str = Field(description="The start of its first message, system prompts aside")


class SessionPage(Reply):
    sessions: list[Session]
    cursor: str | None


class MessagePage(Reply):
    messages: list[Message]
    cursor: str | None


class Conversation(Reply):
    """The page of a conversation that has a given message."""

    session_id: str
    domain: str
    messages: list[Message]
    offset: int = Field(description="How many messages come before this page")
    total: int
    forgotten: int = Field(description="How many of the `total` are forgotten")
    earlier: str | None = Field(description="The id of the first message of the page before")
    later: str | None = Field(description="The id of the first message of the page after")


class SessionRequest(Request):
    session_id: Name
    domain: Domain = DEFAULT_DOMAIN


class SessionChanged(Written):
    """How many messages, and memories drawn from them, were hidden or brought back."""

    messages: int
    memories: int
