"""What every request passes before its route: authentication, the rate limits and the size limit.

All paths are closed except those listed here, so a new route can't be left open by mistake.
"""

import logging
from contextlib import ExitStack
from dataclasses import replace
from urllib.parse import unquote

from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from daicho.api.bodies import most_bytes, read_body
from daicho.api.client.calls import ONLY_DOMAIN_HEADER
from daicho.api.forwarding import Calls, target_of
from daicho.api.mcp.resource import challenge
from daicho.api.problems import problem
from daicho.api.services import Services
from daicho.api.throttle import Throttle
from daicho.auth.callers import Caller
from daicho.errors import DaichoError, Invalid, Unauthenticated
from daicho.processors.cluster.signatures import SCHEME, Pass
from daicho.processors.worker import describe
from daicho.schemas.ids import new_id

logger = logging.getLogger(__name__)

OPEN_PATHS = ("/", "/healthz", "/readyz", "/docs", "/openapi.json", "/console")
OPEN_FOLDERS = ("/console/", "/.well-known/")
_LONGEST_IDEMPOTENCY_KEY = 255


class AccessMiddleware:
    """ASGI middleware. It leaves `caller`, `request_id`, `is_forwarded` and `in_use` in the request's state.

    `in_use` is an ExitStack, which is closed once the reply has been sent.
    """

    def __init__(self, app: ASGIApp, services: Services, throttle: Throttle) -> None:
        self._app = app
        self._services = services
        self._throttle = throttle
        self._calls = Calls(services.member) if services.member else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request_id = scope.setdefault("state", {})["request_id"] = new_id("req")
        started = False

        async def send_labelled(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                message["headers"] = [*message.get("headers", []), (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            if scope["path"] in OPEN_PATHS or scope["path"].startswith(OPEN_FOLDERS):
                return await self._app(scope, receive, send_labelled)
            headers, settings = Headers(scope=scope), self._services.settings
            signed = self._signed_by_a_node(headers, scope)
            if signed and self._calls and signed.caller is None:
                return await self._calls(signed, scope, receive, send_labelled)
            with self._throttle.admitting(), ExitStack() as in_use:
                caller = (signed and signed.caller) or await self._authenticate(headers, request_id)
                request_id = caller.request_id
                scope["state"].update(caller=caller, request_id=request_id, is_forwarded=bool(signed), in_use=in_use)
                with self._throttle.serving(caller, most_bytes(headers, settings)):
                    receive = await read_body(scope, receive, settings, signed.check_body if signed else None)
                    await self._app(scope, receive, send_labelled)
        except ClientDisconnect:
            await problem(Invalid("the client hung up before its request was read"))(scope, receive, send_labelled)
        except Exception as error:
            if started or not isinstance(error, DaichoError):
                logger.error("request failed: %s", describe(error), extra={"request_id": request_id})
            if not started:  # otherwise the server cuts the connection, and the client sees that the reply is short
                await self._refusal(error, scope)(scope, receive, send_labelled)

    def _refusal(self, error: Exception, scope: Scope) -> Response:
        if not isinstance(error, DaichoError):
            return problem(DaichoError(f"internal error; see {scope['state']['request_id']} in the log"))
        response = problem(error)
        if isinstance(error, Unauthenticated):
            response.headers["WWW-Authenticate"] = challenge(HTTPConnection(scope), self._services.settings)
        return response

    def _signed_by_a_node(self, headers: Headers, scope: Scope) -> Pass | None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme != SCHEME or (member := self._services.member) is None:
            return None
        return member.peers.signatures.check(token, scope["method"], target_of(scope))

    async def _authenticate(self, headers: Headers, request_id: str) -> Caller:
        token, authenticator = bearer_token(headers), self._services.authenticator
        if self._services.settings.keystore is None and authenticator.other_tokens is None:
            caller = authenticator.authenticate(token)  # one read of a local file costs less than a thread
        else:
            caller = await run_in_threadpool(authenticator.authenticate, token)
        key = headers.get("idempotency-key") or None
        if key and len(key) > _LONGEST_IDEMPOTENCY_KEY:
            raise Invalid(f"Idempotency-Key: over the limit of {_LONGEST_IDEMPOTENCY_KEY} characters")
        if (only := headers.get(ONLY_DOMAIN_HEADER)) is not None:
            caller = caller.limited_to(unquote(only))
        return replace(caller, request_id=request_id, idempotency_key=key)


def bearer_token(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise Unauthenticated("send a key as `Authorization: Bearer KEY`; `daicho key create` makes one")
    return token.strip()
