"""Domains."""

from typing import Annotated

from fastapi import APIRouter, Query

from daicho.api.dependencies import Node, Who, WhoByQuery
from daicho.projections.queries.domains import domains_of
from daicho.projections.queries.recall.moments import moments_of
from daicho.schemas.wire.domains import DomainSummaries, Moments, MomentsRequest

router = APIRouter(prefix="/v1", tags=["memories"])


@router.get("/domains")
def list_domains(caller: WhoByQuery, node: Node) -> DomainSummaries:
    """The domains that hold anything, each with its numbers of current memories, messages and documents."""
    return domains_of(node.read_models, caller)


@router.get("/moments")
def list_moments(request: Annotated[MomentsRequest, Query()], caller: Who, node: Node) -> Moments:
    """Times at which something was said, became true or ended: the values of `as_of` that are worth trying."""
    return moments_of(node.read_models, caller, request)
