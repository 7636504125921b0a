"""Memories and raw messages."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from daicho.api.dependencies import Node, Who, WhoByQuery
from daicho.api.known_options import known_options
from daicho.api.replies import as_json
from daicho.errors import Invalid
from daicho.schemas.wire.fields import Name, Reason, Written
from daicho.schemas.wire.memories import (
    History,
    ListRequest,
    Memory,
    MemoryPage,
    Remembered,
    RememberRequest,
    Restored,
    Updated,
    UpdateRequest,
)
from daicho.schemas.wire.messages import Ingested, IngestRequest, Message
from daicho.schemas.wire.privacy import Erased, EraseRequest

router = APIRouter(prefix="/v1", tags=["memories"])


@router.post("/memories", response_model=Remembered)
def remember(request: RememberRequest, caller: Who, node: Node) -> Response:
    """Propose a memory. The reply is the gate's verdict."""
    return as_json(node.memories.remember(caller, request))


@router.get("/memories")
def list_memories(request: Annotated[ListRequest, Query()], caller: Who, node: Node) -> MemoryPage:
    return node.queries.memories(caller, request)


@router.get("/memories/{id}")
def get_memory(id: Name, caller: WhoByQuery, node: Node) -> Memory:
    return node.queries.memory(caller, id)


@router.patch("/memories/{id}")
def update_memory(id: Name, request: UpdateRequest, caller: Who, node: Node) -> Updated:
    """Correct or pin a memory, close a task, or say which others it replaces."""
    return node.memories.update(caller, id, request)


@router.get("/memories/{id}/history")
def get_history(id: Name, caller: WhoByQuery, node: Node) -> History:
    return node.queries.history(caller, id)


@router.delete("/memories/{id}", dependencies=[known_options("erase", "now", "dry_run", "reason")])
def forget(
    id: Name,
    caller: WhoByQuery,
    node: Node,
    erase: bool = False,
    now: bool = False,
    dry_run: bool = False,
    reason: Reason | None = None,
) -> Erased | Written:
    """Forget a memory or a message, which can be undone; or, as its owner, erase it for good."""
    if erase:
        return node.eraser.erase(caller, EraseRequest(id=id, now=now, dry_run=dry_run))
    if dry_run:
        raise Invalid("dry_run: only an erasure has one; a forget can be undone")
    return node.memories.forget(caller, id, reason)


@router.post("/memories/{id}/restore")
def restore(id: Name, caller: WhoByQuery, node: Node, reason: Reason | None = None) -> Restored:
    """Undo a forget or a supersession. On a key, the memory takes the place of the current one."""
    return node.memories.restore(caller, id, reason)


@router.post("/ingest")
def ingest(request: IngestRequest, caller: Who, node: Node) -> Ingested:
    """Keep a conversation's messages. Sending them again changes nothing."""
    return node.messages.ingest(caller, request)


@router.get("/messages/{id}")
def get_message(id: Name, caller: WhoByQuery, node: Node) -> Message:
    return node.queries.message(caller, id)
