"""Memories that appear to have changed."""

from typing import Annotated

from fastapi import APIRouter, Query

from daicho.api.dependencies import Node, Who
from daicho.schemas.wire import possible_changes as wire
from daicho.schemas.wire.fields import Written

router = APIRouter(prefix="/v1/possible-changes", tags=["memories"])


@router.get("")
def list_possible_changes(
    request: Annotated[wire.ListPossibleChangesRequest, Query()], caller: Who, node: Node
) -> wire.PossibleChangePage:
    """The current memories that a later one appears to replace, each with that one. The latest come first."""
    return node.possible_changes.page(caller, request)


@router.post("/confirm")
def confirm_change(request: wire.PairRequest, caller: Who, node: Node) -> Written:
    """Say that the newer memory replaces the older. Restoring the older undoes it."""
    return node.memories.confirm_change(caller, request)


@router.post("/dismiss")
def dismiss_change(request: wire.PairRequest, caller: Who, node: Node) -> Written:
    """Say that both memories are true, so that the newer no longer marks the older as outdated."""
    return node.memories.dismiss_change(caller, request)
