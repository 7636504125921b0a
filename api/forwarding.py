"""In a replica set, passes a request on to a node that holds its identity, and answers what other nodes ask."""

import secrets
from contextlib import ExitStack
from dataclasses import replace

from anyio import CapacityLimiter, to_thread
from fastapi.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from daicho.auth.callers import Caller
from daicho.errors import NotFound
from daicho.processors.cluster import peers
from daicho.processors.cluster.member import Member
from daicho.processors.cluster.signatures import Misdirected, Pass
from daicho.projections.store.holders import Elsewhere

_NOT_PASSED_ON = ("authorization", "cookie", "host", "expect", "connection", "content-length", "transfer-encoding")
_NOT_PASSED_BACK = ("connection", "content-length", "date", "transfer-encoding", "x-request-id")
_MOST_CALLS = 256


def keep_here(request: Request, member: Member | None, subject: str) -> None:
    """Raise Elsewhere unless this node is to answer for a subject. If it is, its files stay until the reply ends."""
    if member:
        partition = member.holders.partition_of(subject)
        if not (request.state.is_forwarded or member.holders.answers_best(partition)):
            raise Elsewhere(partition)
        in_use: ExitStack = request.state.in_use
        in_use.enter_context(member.served.using(partition))


async def forward(request: Request, member: Member, moved: Elsewhere) -> Response:
    """A request goes one step and no further. It gets an idempotency key, so that a second holder can be tried."""
    if request.state.is_forwarded:
        raise Misdirected(str(moved))
    caller: Caller = request.state.caller
    caller = replace(caller, idempotency_key=caller.idempotency_key or secrets.token_hex(16))
    headers = {name: value for name, value in request.headers.items() if name not in _NOT_PASSED_ON}
    passed = peers.Request(request.method, target_of(request.scope), await request.body(), caller, headers)
    reply = await run_in_threadpool(member.peers.send, moved.partition, passed)
    headers = {name: value for name, value in reply.headers.items() if name not in _NOT_PASSED_BACK}
    if reply.rest:
        return StreamingResponse(reply.rest, reply.status, headers)
    return Response(reply.body, reply.status, headers)


def target_of(scope: Scope) -> str:
    """The path and the query, as they were sent."""
    query: bytes = scope["query_string"]
    path: bytes = scope["raw_path"].partition(b"?")[0]
    return (path + b"?" + query if query else path).decode("latin-1")


class Calls:
    """Runs the functions that other nodes call, on threads of their own, since requests may be waiting for them."""

    def __init__(self, member: Member) -> None:
        self._member = member
        self._threads = CapacityLimiter(_MOST_CALLS)

    async def __call__(self, signed: Pass, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope["path"].startswith(peers.PATH):
            raise NotFound("nodes call nothing at this path")
        signed.check_body(body := await Request(scope, receive).body())
        status, result = 200, b"null"
        if name := scope["path"].removeprefix(peers.PATH):
            status, result = await to_thread.run_sync(self._member.holders.answer, name, body, limiter=self._threads)
        await Response(result, status, media_type="application/json")(scope, receive, send)
