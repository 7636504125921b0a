"""Handoffs, decisions, verification results and the briefing."""

from typing import Annotated

from fastapi import APIRouter, Query

from daicho.api.dependencies import Node, Who
from daicho.schemas.wire import continuity as wire

router = APIRouter(prefix="/v1", tags=["continuity"])

Listing = Annotated[wire.RecordsRequest, Query()]


@router.get("/briefing")
def briefing(request: Annotated[wire.BriefingRequest, Query()], caller: Who, node: Node) -> wire.Briefing:
    """Standing instructions, the last handoff, decisions, open tasks and an index of the rest, within a budget."""
    return node.briefings.briefing(caller, request)


@router.post("/handoffs")
def hand_off(request: wire.HandoffRequest, caller: Who, node: Node) -> wire.HandoffRecorded:
    """Record where the work stands. The branch's earlier handoffs stay as this document's versions."""
    return node.continuity.hand_off(caller, request)


@router.get("/handoffs")
def list_handoffs(request: Listing, caller: Who, node: Node) -> wire.HandoffPage:
    """The last handoff of each branch, newest first."""
    return node.continuity.handoffs(caller, request)


@router.post("/decisions")
def record_decision(request: wire.DecisionRequest, caller: Who, node: Node) -> wire.DecisionRecorded:
    return node.continuity.decide(caller, request)


@router.get("/decisions")
def list_decisions(request: Listing, caller: Who, node: Node) -> wire.DecisionPage:
    """Newest first."""
    return node.continuity.decisions(caller, request)


@router.post("/verifications")
def record_verification(request: wire.VerificationRequest, caller: Who, node: Node) -> wire.VerificationRecorded:
    """Record which checks passed and failed at a commit."""
    return node.continuity.verify(caller, request)


@router.get("/verifications")
def list_verifications(request: Listing, caller: Who, node: Node) -> wire.VerificationPage:
    """Newest first."""
    return node.continuity.verifications(caller, request)
