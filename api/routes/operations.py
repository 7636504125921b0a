"""An operator's checks, replays and backups."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from daicho.api.dependencies import Node, WhoHere
from daicho.schemas.wire.operations import (
    BackupRequest,
    Journal,
    QuarantineReport,
    Replayed,
    ReplayRequest,
    RunningOperations,
    Verified,
    VerifyRequest,
)
from daicho.schemas.wire.signed import Checkpoint

router = APIRouter(prefix="/v1", tags=["operations"])


class Binary(StreamingResponse):
    media_type = "application/octet-stream"


@router.post("/verify")
def verify(caller: WhoHere, node: Node, request: VerifyRequest | None = None) -> Verified:
    """Check the ledger against its checkpoints, and every key, row and vector against the ledger."""
    return node.operations.verify(caller, request or VerifyRequest())


@router.post("/replay")
def replay(caller: WhoHere, node: Node, request: ReplayRequest | None = None) -> Replayed:
    """Replay the ledger, or one identity, and compare the result with what was being served."""
    return node.operations.replay(caller, request or ReplayRequest())


@router.get("/backup", response_class=Binary)
def backup(request: Annotated[BackupRequest, Query()], caller: WhoHere, node: Node) -> Binary:
    """The ledger and the key store as one file, for `daicho restore`."""
    return Binary(node.operations.backup(caller, request), headers={"Cache-Control": "no-store"})


@router.post("/checkpoints")
def checkpoint(caller: WhoHere, node: Node) -> Checkpoint:
    """Sign for the ledger as it stands. Keep the reply elsewhere, for a later verify."""
    return node.operations.checkpoint(caller)


@router.get("/journal")
def journal(caller: WhoHere, node: Node) -> Journal:
    """Every erasure and revocation, as signed ids."""
    return node.operations.journal(caller)


@router.get("/quarantine")
def quarantine(caller: WhoHere, node: Node) -> QuarantineReport:
    """The damage that has been found in read models, and whether this node is still repairing any."""
    return node.operations.quarantined(caller)


@router.get("/operations")
def running_operations(caller: WhoHere, node: Node) -> RunningOperations:
    """The progress of each verify, replay, backup and audit: the caller's, or all for an operator."""
    return node.operations.long_requests.list(caller)
