"""Domains."""

from fastapi import APIRouter

from daicho.api.dependencies import Node, WhoByQuery
from daicho.projections.queries.domains import domains_of
from daicho.schemas.wire.domains import DomainSummaries

router = APIRouter(prefix="/v1", tags=["memories"])


@router.get("/domains")
def list_domains(caller: WhoByQuery, node: Node) -> DomainSummaries:
    """The domains that hold anything, each with its number of current memories."""
    return domains_of(node.read_models, caller)
