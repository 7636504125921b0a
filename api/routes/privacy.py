"""Refused and held proposals, consent, and erasure."""

from typing import Annotated

from fastapi import APIRouter, Query

from daicho.api.dependencies import Node, Who, WhoByQuery
from daicho.api.known_options import known_options
from daicho.schemas.wire.fields import Name
from daicho.schemas.wire.privacy import (
    Consented,
    ConsentRequest,
    Erased,
    EraseRequest,
    ErasureReceipt,
    ErasureReceipts,
    ListProposalsRequest,
    ProposalPage,
    StandingConsent,
    StandingConsentRequest,
)

router = APIRouter(prefix="/v1", tags=["privacy"])


@router.get("/proposals")
def list_proposals(request: Annotated[ListProposalsRequest, Query()], caller: Who, node: Node) -> ProposalPage:
    """The writes that the gate refused or holds, newest first, with its reasons."""
    return node.queries.proposals(caller, request)


@router.post("/proposals/{id}/consent")
def consent(id: Name, request: ConsentRequest, caller: Who, node: Node) -> Consented:
    """As the owner, store a held item or erase it."""
    return node.consent.answer(caller, id, request)


@router.get("/consent")
def get_standing_consent(caller: WhoByQuery, node: Node) -> StandingConsent:
    return node.queries.standing_consent(caller)


@router.put("/consent")
def set_standing_consent(request: StandingConsentRequest, caller: Who, node: Node) -> StandingConsent:
    """As the owner, name the sensitive categories that need no asking."""
    return node.consent.set_standing(caller, request)


@router.post("/erasures", dependencies=[known_options()])
def erase(request: EraseRequest, caller: Who, node: Node) -> Erased:
    """As the owner, erase an item, a session, a domain or everything, for good. `dry_run` shows what would go."""
    return node.eraser.erase(caller, request)


@router.delete("/identity", dependencies=[known_options("dry_run", "now", "preview")])
def erase_identity(
    caller: WhoByQuery, node: Node, dry_run: bool = False, now: bool = False, preview: Name | None = None
) -> Erased:
    """As the owner, erase all that the identity holds, for good. Its keys go on working."""
    return node.eraser.erase(caller, EraseRequest(everything=True, dry_run=dry_run, now=now, preview=preview))


@router.get("/erasures")
def list_erasures(caller: WhoByQuery, node: Node) -> ErasureReceipts:
    return node.erasures.receipts(caller)


@router.get("/erasures/{id}")
def get_erasure(id: Name, caller: WhoByQuery, node: Node) -> ErasureReceipt:
    """The receipt, which shows when the text was gone from every node."""
    return node.erasures.receipt(caller, id)
