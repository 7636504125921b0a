"""Recall."""

from fastapi import APIRouter, Response

from daicho.api.dependencies import Node, WhoOrSeveral
from daicho.api.replies import as_json
from daicho.schemas.wire.recall import Recalled, RecallRequest

router = APIRouter(prefix="/v1", tags=["recall"])


@router.post("/recall", response_model=Recalled)
def recall(request: RecallRequest, caller: WhoOrSeveral, node: Node) -> Response:
    """Find the memories, messages and documents that bear on a query."""
    return as_json(node.recalls.recall(caller, request))
