"""API keys and grants, for operators."""

from typing import Annotated

from fastapi import APIRouter, Query

from daicho.api.dependencies import Node, Who
from daicho.schemas.wire.fields import Name
from daicho.schemas.wire.keys import Grant, Grants, IssuedKey, Key, KeyRequest, Keys

router = APIRouter(prefix="/v1", tags=["keys"])


@router.post("/keys")
def create_key(request: KeyRequest, caller: Who, node: Node) -> IssuedKey:
    return node.keys.create(caller, request)


@router.get("/keys")
def list_keys(caller: Who, node: Node) -> Keys:
    return node.keys.list(caller)


@router.delete("/keys/{id}")
def revoke_key(id: Name, caller: Who, node: Node) -> Key:
    return node.keys.revoke(caller, id)


@router.post("/grants")
def give_grant(grant: Grant, caller: Who, node: Node) -> Grant:
    return node.keys.grant(caller, grant)


@router.get("/grants")
def list_grants(caller: Who, node: Node) -> Grants:
    return node.keys.grants(caller)


@router.delete("/grants")
def withdraw_grant(grant: Annotated[Grant, Query()], caller: Who, node: Node) -> Grant:
    return node.keys.withdraw(caller, grant)
