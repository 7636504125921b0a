"""What a route is given: the node's services, and the caller."""

from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.concurrency import run_in_threadpool

from daicho.api.forwarding import keep_here
from daicho.api.services import Services
from daicho.auth.callers import Caller
from daicho.errors import Invalid
from daicho.schemas.wire.fields import IdentityName

_IdentityInQuery = Annotated[IdentityName | None, Query(description="Another identity, for which there is a grant")]


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def _named(request: Request) -> Caller:
    """The credential's caller, moved to the identity that the query or the body names, if it has a grant."""
    caller: Caller = request.state.caller
    body = await request.json() if request.method in ("POST", "PUT", "PATCH") and await request.body() else None
    named = set(request.query_params.getlist("identity"))
    if isinstance(body, dict) and isinstance(body.get("identity"), str):
        named.add(body["identity"])
    if len(named) > 1:
        raise Invalid("identity: the request names more than one")
    if not named:
        return caller
    return await run_in_threadpool((await _services(request)).authenticator.act_as, caller, named.pop())


async def _caller_here(request: Request) -> Caller:
    """The same, but a credential that must name an identity is refused if the request names none."""
    return (await _services(request)).authenticator.act_as(await _named(request), None)


async def _caller(request: Request) -> Caller:
    """The same, but in a replica set the request goes on to a node that holds the identity."""
    caller = await _caller_here(request)
    keep_here(request, (await _services(request)).member, caller.subject)
    return caller


async def _one_or_several(request: Request) -> Caller:
    """A request about several identities stays on this node, which gathers the parts."""
    caller = await _named(request)
    body = await request.json() if await request.body() else None
    if not (caller.requires_identity or (isinstance(body, dict) and body.get("identities"))):
        keep_here(request, (await _services(request)).member, caller.subject)
    return caller


async def _named_by_query(request: Request, identity: _IdentityInQuery = None) -> Caller:
    return await _named(request)


async def _caller_by_query(request: Request, identity: _IdentityInQuery = None) -> Caller:
    return await _caller(request)


Node = Annotated[Services, Depends(_services)]
Who = Annotated[Caller, Depends(_caller)]
"""For a route whose request model has the field `identity`."""
WhoByQuery = Annotated[Caller, Depends(_caller_by_query)]
"""For any other route: it documents `identity` as a query parameter."""
WhoHere = Annotated[Caller, Depends(_caller_here)]
"""`Who`, for a route that is about this node or the whole ledger, and so is never forwarded."""
WhoOrSeveral = Annotated[Caller, Depends(_one_or_several)]
"""`Who`, for a route whose request model also has the field `identities`."""
Anyone = Annotated[Caller, Depends(_named)]
"""`Who`, for a route that is about no single identity, and so is open to a key that must name one."""
AnyoneByQuery = Annotated[Caller, Depends(_named_by_query)]
