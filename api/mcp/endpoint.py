"""`/mcp`. It stands behind the middleware, and runs each tool as a request to its route, with the same caller."""

import logging
from dataclasses import replace
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

import httpx
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from daicho.api.client.calls import Call
from daicho.api.client.endpoint import failure_of
from daicho.api.services import Services
from daicho.auth.callers import Caller, Refused
from daicho.errors import DaichoError, Forbidden
from daicho.processors.worker import describe

logger = logging.getLogger(__name__)

PATH = "/mcp"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class McpEndpoint:
    """ASGI middleware. `?domain=` sets the tools' default domain, and `?identity=` is as on any route."""

    def __init__(self, app: ASGIApp, services: Services) -> None:
        self._app = app
        self._services = services
        self._loaded = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] not in (PATH, f"{PATH}/"):
            return await self._app(scope, receive, send)
        request = Request(scope)
        self._check_origin(request.headers.get("origin"))
        if request.method != "POST":  # a stateless server has no stream to open and no session to end
            return await Response(status_code=405, headers={"Allow": "POST"})(scope, receive, send)
        caller: Caller = request.state.caller
        if identity := request.query_params.get("identity"):
            caller = await run_in_threadpool(self._act_as, caller, identity)
        if not self._loaded:
            await run_in_threadpool(import_module, "daicho.api.mcp.server")  # a second, in which others are served
            self._loaded = True
        from daicho.api.mcp.server import serve_request

        async def send_call(call: Call[Any]) -> BaseModel:
            return await self._route(scope, caller, call)

        domain, max_bytes = request.query_params.get("domain"), self._services.settings.max_request_bytes
        return await serve_request(send_call, domain, max_bytes, scope, receive, send)

    def _check_origin(self, origin: str | None) -> None:
        """Host is no guide, since a page that rebinds its name sends a Host to match its Origin."""
        if origin is None or origin.lower() in self._services.settings.allowed_mcp_origins():
            return
        try:
            if urlsplit(origin).hostname in _LOOPBACK:
                return
        except ValueError:
            pass
        raise Forbidden("Origin: pages from there may not call /mcp; DAICHO_MCP_ORIGINS lists those that may")

    def _act_as(self, caller: Caller, identity: str) -> Caller:
        try:
            return self._services.authenticator.act_as(caller, identity)
        except Refused as refusal:
            self._services.refusals.record(caller, refusal)
            raise

    async def _route(self, outer: Scope, caller: Caller, call: Call[Any]) -> BaseModel:
        """The route checks, refuses and records just as it does for any other request."""
        caller = replace(caller, idempotency_key=caller.idempotency_key or call.idempotency_key)

        async def admitted(scope: Scope, receive: Receive, send: Send) -> None:
            await self._app({**scope, "app": outer["app"], "state": outer["state"] | {"caller": caller}}, receive, send)

        in_query = call.method in ("GET", "DELETE")
        request = httpx.Request(
            call.method,
            f"http://daicho{call.path}",
            params={**call.query, **(call.fields if in_query else {})},
            content=None if in_query else to_json(call.fields),
            headers={"content-type": "application/json"},
        )
        try:
            response = await httpx.ASGITransport(admitted).handle_async_request(request)
        except Exception as error:
            logger.error("tool call failed: %s", describe(error), extra={"request_id": caller.request_id})
            raise DaichoError(f"internal error; see {caller.request_id} in the log") from None
        response.request = request
        await response.aread()
        if not response.is_success:
            raise failure_of(response)
        reply: BaseModel = call.reply.model_validate_json(response.content)
        return reply
