"""API keys and grants, for operators."""

from typing import Annotated

from fastapi import APIRouter, Query

from daicho.api.dependencies import Node, WhoHere
from daicho.schemas.wire.fields import Name
from daicho.schemas.wire.keys import Grant, Grants, IssuedKey, Key, KeyRequest, Keys, PrefixGrant, PrefixGrants

router = APIRouter(prefix="/v1", tags=["keys"])


@router.post("/keys")
def create_key(request: KeyRequest, caller: WhoHere, node: Node) -> IssuedKey:
    return node.keys.create(caller, request)


@router.get("/keys")
def list_keys(caller: WhoHere, node: Node) -> Keys:
    return node.keys.list(caller)


@router.delete("/keys/{id}")
def revoke_key(id: Name, caller: WhoHere, node: Node) -> Key:
    return node.keys.revoke(caller, id)


@router.post("/grants")
def give_grant(grant: Grant, caller: WhoHere, node: Node) -> Grant:
    return node.keys.grant(caller, grant)


@router.get("/grants")
def list_grants(caller: WhoHere, node: Node) -> Grants:
    return node.keys.grants(caller)


@router.delete("/grants")
def withdraw_grant(grant: Annotated[Grant, Query()], caller: WhoHere, node: Node) -> Grant:
    return node.keys.withdraw(caller, grant)


@router.post("/prefix-grants")
def give_prefix_grant(grant: PrefixGrant, caller: WhoHere, node: Node) -> PrefixGrant:
    """Let a holder act as every identity whose name starts with a prefix, whether or not it exists yet."""
    return node.keys.grant_prefix(caller, grant)


@router.get("/prefix-grants")
def list_prefix_grants(
    caller: WhoHere, node: Node, holder: Name | None = None, prefix: Name | None = None
) -> PrefixGrants:
    """All of them, or those of one holder or with one prefix."""
    return node.keys.prefix_grants(caller, holder, prefix)


@router.delete("/prefix-grants")
def withdraw_prefix_grant(grant: Annotated[PrefixGrant, Query()], caller: WhoHere, node: Node) -> PrefixGrant:
    return node.keys.withdraw_prefix(caller, grant)
