"""Recall."""

from fastapi import APIRouter

from daicho.api.dependencies import Node, Who
from daicho.schemas.wire.recall import Recalled, RecallRequest

router = APIRouter(prefix="/v1", tags=["recall"])


@router.post("/recall")
def recall(request: RecallRequest, caller: Who, node: Node) -> Recalled:
    """Find the memories, messages and documents that bear on a query."""
    return node.recalls.recall(caller, request)
