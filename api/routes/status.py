"""Whether the node is alive, ready and caught up."""

from fastapi import APIRouter

from daicho.api.dependencies import AnyoneByQuery, Node
from daicho.schemas.wire.status import Status

router = APIRouter(tags=["status"])


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    return {"status": "alive"}


@router.get("/readyz")
def readyz(node: Node) -> dict[str, str]:
    """200 while reads are served."""
    node.cluster.check_ready()
    return {"status": "ready"}


@router.get("/v1/status")
def get_status(caller: AnyoneByQuery, node: Node) -> Status:
    return node.board.status(caller)
