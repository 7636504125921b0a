"""The state tables, as files."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from daicho.api.dependencies import Anyone, Node
from daicho.schemas.wire.tables import MEDIA_TYPES, TableName, TableRequest

router = APIRouter(prefix="/v1", tags=["tables"])

_FILES: dict[str, Any] = {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}


@router.get("/tables/{name}", response_class=StreamingResponse, responses={200: _FILES})
def get_table(
    name: TableName, request: Annotated[TableRequest, Query()], caller: Anyone, node: Node
) -> StreamingResponse:
    """One table, limited to what the caller may read, and streamed. `events` and `recalls` need an owner."""
    return StreamingResponse(
        node.tables.export(caller, name, request),
        media_type=MEDIA_TYPES[request.format],
        headers={"Content-Disposition": f'attachment; filename="{name}.{request.format}"', "Cache-Control": "no-store"},
    )
