"""A short cut for the busiest routes."""

from fastapi import Response
from pydantic import BaseModel


def as_json(reply: BaseModel) -> Response:
    """FastAPI would validate a returned model again, on another thread. The route declares `response_model`."""
    return Response(reply.model_dump_json(), media_type="application/json")
