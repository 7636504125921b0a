"""Export."""

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from daicho.api.dependencies import Node, WhoByQuery

router = APIRouter(prefix="/v1", tags=["export"])


class JsonLines(StreamingResponse):
    media_type = "application/x-ndjson"


@router.get("/export", response_class=JsonLines)
def export(caller: WhoByQuery, node: Node) -> JsonLines:
    """All that the identity holds: memories with their history, documents and raw messages."""
    return JsonLines(node.exporter.lines(caller))
