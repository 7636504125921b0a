"""Feedback, health, consolidation and promotion."""

from typing import Annotated

from fastapi import APIRouter, Query

from daicho.api.dependencies import Node, Who
from daicho.projections.recall_history import recalls_using
from daicho.schemas.wire.fields import Name
from daicho.schemas.wire.lifecycle import (
    FeedbackRequest,
    FeedbackTaken,
    Health,
    HealthRequest,
    ListRecallsRequest,
    OverallHealth,
    RecallUses,
)

router = APIRouter(prefix="/v1", tags=["lifecycle"])


@router.post("/feedback")
def feedback(request: FeedbackRequest, caller: Who, node: Node) -> FeedbackTaken:
    """Report that a recall, or some memories, helped or were wrong."""
    return node.feedback.give(caller, request)


@router.get("/memories/{id}/recalls")
def list_recalls(id: Name, request: Annotated[ListRecallsRequest, Query()], caller: Who, node: Node) -> RecallUses:
    """The recalls that returned a memory."""
    node.lifecycle.recall_log.flush_if_possible(caller.subject)
    return recalls_using(node.read_models, caller, id, request.limit)


@router.get("/health")
def get_health(request: Annotated[HealthRequest, Query()], caller: Who, node: Node) -> Health:
    """The identity's health figures, now and by day."""
    node.lifecycle.recall_log.flush_if_possible(caller.subject)
    return node.lifecycle.census.health(caller, request.days)


@router.get("/health/overall")
def get_overall_health(request: Annotated[HealthRequest, Query()], caller: Who, node: Node) -> OverallHealth:
    """For operators: the same figures over all identities."""
    return node.lifecycle.census.overall(caller, request.days)
