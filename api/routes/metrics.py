"""Metrics, for Prometheus."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from daicho.api.dependencies import Node, WhoHere

router = APIRouter(tags=["status"])


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(caller: WhoHere, node: Node) -> PlainTextResponse:
    """For operators: this node's metrics in Prometheus's text format."""
    return PlainTextResponse(node.metrics.render(caller), media_type="text/plain; version=0.0.4")
