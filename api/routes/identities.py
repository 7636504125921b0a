"""The identities that a credential may act as."""

from typing import Annotated

from fastapi import APIRouter, Query

from daicho.api.dependencies import Anyone, Node
from daicho.schemas.wire.identities import IdentityPage, ListIdentitiesRequest

router = APIRouter(prefix="/v1", tags=["identities"])


@router.get("/identities")
def list_identities(request: Annotated[ListIdentitiesRequest, Query()], caller: Anyone, node: Node) -> IdentityPage:
    """The identities that the credential may act as, and that hold something in the domains that it may use."""
    return node.identities.page(caller, request)
