"""Conversations."""

from typing import Annotated

from fastapi import APIRouter, Query

from daicho.api.dependencies import Node, Who
from daicho.schemas.wire import sessions as wire
from daicho.schemas.wire.fields import Name

router = APIRouter(prefix="/v1", tags=["sessions"])


@router.get("/sessions")
def list_sessions(request: Annotated[wire.ListSessionsRequest, Query()], caller: Who, node: Node) -> wire.SessionPage:
    """The conversations, newest first."""
    return node.conversations.sessions(caller, request)


@router.get("/messages")
def list_messages(request: Annotated[wire.ListMessagesRequest, Query()], caller: Who, node: Node) -> wire.MessagePage:
    """The messages of one conversation or of all, in the order in which they were said."""
    return node.conversations.messages(caller, request)


@router.get("/messages/{id}/conversation")
def get_conversation(
    id: Name, request: Annotated[wire.ConversationRequest, Query()], caller: Who, node: Node
) -> wire.Conversation:
    """A message in its place: the page of its conversation that has it."""
    return node.conversations.around(caller, id, request)


@router.delete("/sessions")
def forget_session(request: Annotated[wire.SessionRequest, Query()], caller: Who, node: Node) -> wire.SessionChanged:
    """Hide a conversation and the memories that were extracted from it. This can be undone."""
    return node.sessions.forget(caller, request)


@router.post("/sessions/restore")
def restore_session(request: wire.SessionRequest, caller: Who, node: Node) -> wire.SessionChanged:
    """Bring back a conversation that was forgotten."""
    return node.sessions.restore(caller, request)
