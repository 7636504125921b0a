"""Re-extraction, for operators."""

from fastapi import APIRouter

from daicho.api.dependencies import Node, Who
from daicho.schemas.wire.extraction import Reextracting, ReextractRequest

router = APIRouter(prefix="/v1", tags=["operations"])


@router.post("/reextract")
def reextract(request: ReextractRequest, caller: Who, node: Node) -> Reextracting:
    """Have the node's small model read the messages that the rules or another model read before."""
    return node.extractor.reextract(caller, request)
