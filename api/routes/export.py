"""Export and import."""

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from daicho.api.dependencies import Node, Who, WhoByQuery
from daicho.schemas.wire.transfer import Imported, ImportRequest

router = APIRouter(prefix="/v1", tags=["export"])


class JsonLines(StreamingResponse):
    media_type = "application/x-ndjson"


@router.get("/export", response_class=JsonLines)
def export(caller: WhoByQuery, node: Node) -> JsonLines:
    """All that the identity holds: memories with their history, documents and raw messages."""
    return JsonLines(node.exporter.lines(caller))


@router.post("/import")
def import_lines(request: ImportRequest, caller: Who, node: Node) -> Imported:
    """Take in lines of an export, as an owner, or statements, as an agent. Each gets a verdict of its own."""
    return node.imports.take_in(caller, request)
