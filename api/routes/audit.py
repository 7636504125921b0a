"""The audit trail, and a memory's provenance."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse

from daicho.api.dependencies import Node, WhoByQuery
from daicho.errors import Invalid
from daicho.projections.queries.audit.formats import FORMATS
from daicho.schemas.wire.audit import AuditRequest, Provenance, SigningKey
from daicho.schemas.wire.fields import Name, PageSize

router = APIRouter(prefix="/v1", tags=["audit"])

_ZIP = "application/zip"
_FILES: dict[str, Any] = {"content": {name: {} for name in [*(each.media_type for each in FORMATS.values()), _ZIP]}}


@router.get("/audit", response_class=StreamingResponse, responses={200: _FILES})
def audit(request: Annotated[AuditRequest, Query()], http: Request, node: Node) -> StreamingResponse:
    """An owner's events, or anyone's for an operator, streamed. An operator sees only its own identity's content."""
    if len(set(http.query_params.getlist("identity"))) > 1:
        raise Invalid("identity: the request names more than one")
    name = "audit.zip" if request.manifest else f"audit.{request.format}"
    return StreamingResponse(
        node.audits.export(http.state.caller, request),
        media_type=_ZIP if request.manifest else FORMATS[request.format].media_type,
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


@router.get("/memories/{id}/provenance")
def provenance(id: Name, caller: WhoByQuery, node: Node, limit: PageSize = 100) -> Provenance:
    """Where a memory came from, and the newest `limit` recalls that returned it."""
    return node.audits.provenance(caller, id, limit)


@router.get("/signing-key")
def signing_key(node: Node) -> SigningKey:
    """The public key that checks this ledger's checkpoints, journals and audit manifests."""
    return node.audits.signing_key()
