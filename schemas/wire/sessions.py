"""Conversations: the sessions of an identity, and their messages in order."""

from datetime import datetime

from pydantic import Field

from daicho.schemas.wire.fields import Domain, Domains, Name, PageSize, Reply, Request, Written
from daicho.schemas.wire.messages import Message
from daicho.schemas.words import DEFAULT_DOMAIN


class ListSessionsRequest(Request):
    domain: Domains = DEFAULT_DOMAIN
    limit: PageSize = 100
    cursor: Name | None = None
    after: Name | None = Field(None, description="A position that the read must include")


class ListMessagesRequest(ListSessionsRequest):
    session_id: Name | None = Field(None, description="Only this conversation's; all if not given")


class Session(Reply):
    """One conversation. The same `session_id` in another domain is another conversation."""

    session_id: str
    domain: str
    messages: int = Field(description="How many it has, without those that are forgotten or held")
    first_at: datetime
    last_at: datetime


class SessionPage(Reply):
    sessions: list[Session]
    cursor: str | None


class MessagePage(Reply):
    messages: list[Message]
    cursor: str | None


class SessionRequest(Request):
    session_id: Name
    domain: Domain = DEFAULT_DOMAIN


class SessionChanged(Written):
    """How many messages, and memories drawn from them, were hidden or brought back."""

    messages: int
    memories: int
