"""Feedback, health, consolidation and promotion."""

from typing import Annotated

from fastapi import APIRouter, Query

from daicho.api.dependencies import Node, Who, WhoByQuery, WhoHere
from daicho.projections.queries.audit.recall_history import recalls_using
from daicho.projections.queries.prompts.promotion import promotions
from daicho.schemas.wire.fields import Name, Written
from daicho.schemas.wire.lifecycle import (
    Consolidated,
    ConsolidateRequest,
    ConsolidationPage,
    FeedbackRequest,
    FeedbackTaken,
    Health,
    HealthRequest,
    ListConsolidationsRequest,
    ListRecallsRequest,
    OverallHealth,
    PromotionRequest,
    Promotions,
    RecallUses,
    WithdrawFeedbackRequest,
)

router = APIRouter(prefix="/v1", tags=["lifecycle"])


@router.post("/feedback")
def feedback(request: FeedbackRequest, caller: Who, node: Node) -> FeedbackTaken:
    """Report that a recall, or some memories, helped or were wrong."""
    return node.feedback.give(caller, request)


@router.delete("/memories/{id}/feedback")
def withdraw_feedback(
    id: Name, request: Annotated[WithdrawFeedbackRequest, Query()], caller: Who, node: Node
) -> Written:
    """Take back what a report did to this memory's rating."""
    return node.feedback.withdraw(caller, id, request.position)


@router.get("/memories/{id}/recalls")
def list_recalls(id: Name, request: Annotated[ListRecallsRequest, Query()], caller: Who, node: Node) -> RecallUses:
    """The recalls that returned a memory."""
    node.lifecycle.recall_log.flush_if_possible(caller.subject)
    return recalls_using(node.read_models, caller, id, request.limit)


@router.get("/health")
def get_health(request: Annotated[HealthRequest, Query()], caller: Who, node: Node) -> Health:
    """The identity's health figures, now and by day."""
    node.lifecycle.recall_log.flush_if_possible(caller.subject)
    return node.lifecycle.health_counts.health(caller, request.days)


@router.get("/health/overall")
def get_overall_health(request: Annotated[HealthRequest, Query()], caller: WhoHere, node: Node) -> OverallHealth:
    """For operators: the same figures over all identities."""
    return node.lifecycle.health_counts.overall(caller, request.days)


@router.post("/consolidations")
def consolidate(caller: Who, node: Node, request: ConsolidateRequest | None = None) -> Consolidated:
    """Merge repeats and, if the node has a small LLM, sum up old related memories."""
    return node.lifecycle.consolidator.consolidate(caller, request or ConsolidateRequest())


@router.get("/consolidations")
def list_consolidations(
    request: Annotated[ListConsolidationsRequest, Query()], caller: Who, node: Node
) -> ConsolidationPage:
    """The merges and summaries that are in force, newest first."""
    return node.lifecycle.consolidator.in_force(caller, request)


@router.delete("/consolidations/{id}")
def undo_consolidation(id: Name, caller: WhoByQuery, node: Node) -> Written:
    """Bring back the memories that this one stands in for. They are not consolidated again."""
    return node.lifecycle.consolidator.undo(caller, id)


@router.get("/promotions")
def list_promotions(request: Annotated[PromotionRequest, Query()], caller: Who, node: Node) -> Promotions:
    """Stable, well-rated memories, with Markdown for a static prompt."""
    return promotions(node.read_models, caller, request)
