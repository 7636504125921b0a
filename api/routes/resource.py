"""OAuth protected resource metadata, which needs no credential."""

from fastapi import APIRouter, Request

from daicho.api.dependencies import Node
from daicho.api.mcp.resource import METADATA_PATH, ResourceMetadata, metadata

router = APIRouter(prefix=METADATA_PATH, tags=["mcp"])


@router.get("", response_model_exclude_none=True)
async def resource_metadata(request: Request, node: Node) -> ResourceMetadata:
    """Who issues tokens for this node."""
    return metadata(request, node.settings, "")


@router.get("/mcp", response_model_exclude_none=True)
async def mcp_resource_metadata(request: Request, node: Node) -> ResourceMetadata:
    """Who issues tokens for `/mcp`."""
    return metadata(request, node.settings, "/mcp")
