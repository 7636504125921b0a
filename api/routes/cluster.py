"""The nodes of a cluster, and inboxes."""

from typing import Annotated

from fastapi import APIRouter, Query

from daicho.api.dependencies import Node, WhoHere
from daicho.schemas.wire.cluster import ClusterNode, ClusterNodes, Inbox, Inboxes, InboxOutcome, InboxRequest
from daicho.schemas.wire.fields import Name

router = APIRouter(prefix="/v1", tags=["cluster"])


@router.get("/nodes")
def list_nodes(caller: WhoHere, node: Node) -> ClusterNodes:
    return node.cluster.nodes.list(caller)


@router.delete("/nodes/{id}")
def retire_node(id: Name, caller: WhoHere, node: Node) -> ClusterNode:
    """Declare a node's files gone, so that erasures no longer wait for it."""
    return node.cluster.nodes.retire(caller, id)


@router.post("/inboxes")
def create_inbox(request: InboxRequest, caller: WhoHere, node: Node) -> Inbox:
    return node.cluster.inboxes.create(caller, request)


@router.get("/inboxes")
def list_inboxes(caller: WhoHere, node: Node) -> Inboxes:
    return node.cluster.inboxes.list(caller)


@router.delete("/inboxes/{key_id}")
def delete_inbox(key_id: Name, caller: WhoHere, node: Node) -> Inbox:
    """Delete the topic, with any records that still wait in it."""
    return node.cluster.inboxes.delete(caller, key_id)


@router.get("/outcomes/{command_id:path}")
def get_outcome(
    command_id: Name,
    caller: WhoHere,
    node: Node,
    key_id: Annotated[Name | None, Query(description="Another key's inbox, for its owner or an operator")] = None,
) -> InboxOutcome:
    """What became of an event in the caller's inbox. It is a 404 until a node has handled the event."""
    return node.cluster.inbox.outcome(caller, command_id, key_id)
