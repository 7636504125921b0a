"""The profile."""

from typing import Annotated

from fastapi import APIRouter, Query

from daicho.api.dependencies import Node, Who
from daicho.schemas.wire.profile import Profile, ProfileRequest

router = APIRouter(prefix="/v1", tags=["recall"])


@router.get("/profile")
def profile(request: Annotated[ProfileRequest, Query()], caller: Who, node: Node) -> Profile:
    """What is currently true of the person or project, with dates, within a budget."""
    return node.profiles.profile(caller, request)
