"""Migration, to another generation or from another system. It is this node's, and needs an operator."""

from fastapi import APIRouter

from daicho.api.dependencies import Node, WhoHere
from daicho.schemas.wire.migration import (
    CandidateRequest,
    CutOverRequest,
    Diff,
    Force,
    Migration,
    Probed,
    SourceRequest,
    SyncRequest,
)

router = APIRouter(prefix="/v1/migration", tags=["migration"])


@router.get("")
def get_migration(caller: WhoHere, node: Node) -> Migration:
    """The generations, and how far any migration has got."""
    return node.migrations.status(caller)


@router.get("/diff")
def get_diff(caller: WhoHere, node: Node) -> Diff:
    """How the two sides' recalls differ. It is a 409 when no migration is under way."""
    return node.migrations.diff(caller)


@router.post("/generation")
def begin_generation(request: CandidateRequest, caller: WhoHere, node: Node) -> Migration:
    """Start to build a generation with another embedder, tokenizer or ranking beside the live one."""
    return node.migrations.begin_generation(caller, request)


@router.post("/source")
def begin_source(request: SourceRequest, caller: WhoHere, node: Node) -> Migration:
    """Start the backfill from the system that DAICHO_MIGRATE_SOURCE names, and then the dual write."""
    return node.migrations.begin_source(caller, request)


@router.post("/probe")
def probe(caller: WhoHere, node: Node) -> Probed:
    """Compare identities that no recall has, by their own texts. Call it again while some remain."""
    return node.migrations.probe(caller)


@router.post("/sync")
def sync(request: SyncRequest, caller: WhoHere, node: Node) -> Migration:
    """Carry all writes between the ledger and the other system now."""
    return node.migrations.sync(caller, request)


@router.post("/cut-over")
def cut_over(request: CutOverRequest, caller: WhoHere, node: Node) -> Migration:
    """Let the new side answer. It is a 409 if that is behind, untried, or loses too much."""
    return node.migrations.cut_over(caller, request)


@router.post("/roll-back")
def roll_back(request: Force, caller: WhoHere, node: Node) -> Migration:
    """Let the old side answer again."""
    return node.migrations.roll_back(caller, request)


@router.post("/retire")
def retire(request: Force, caller: WhoHere, node: Node) -> Migration:
    """After the cut-over, let go of the old side for good."""
    return node.migrations.retire(caller, request)


@router.post("/abort")
def abort(request: Force, caller: WhoHere, node: Node) -> Migration:
    """Before the cut-over, give up."""
    return node.migrations.abort(caller, request)
