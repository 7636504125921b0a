"""Times and logs each request by its route's template, since a path or a query can hold a user's text."""

import logging
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from daicho.processors.cluster import peers
from daicho.processors.monitoring.metrics import Metrics

logger = logging.getLogger("daicho.requests")

_METHODS = frozenset(["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"])
_PROBES = frozenset(["/healthz", "/readyz", "/metrics", "/v1/status", peers.PATH])


class RequestMetrics:
    """It stands outside `AccessMiddleware`, so it also sees what that turns away, as the route `other`."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def send_watched(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
            await send(message)

        try:
            await self._app(scope, receive, send_watched)
        finally:
            self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in _METHODS else "OTHER"
        route = getattr(scope.get("route"), "path", None) or _unrouted(scope["path"])
        self._metrics.time_request(method, route, status, seconds)
        level = logging.DEBUG if route in _PROBES and status < 400 else logging.INFO
        if logger.isEnabledFor(level):
            state = scope.get("state", {})
            fields = {
                "request_id": state.get("request_id"),
                "actor": getattr(state.get("caller"), "actor", None),
                "method": method,
                "route": route,
                "status": status,
                "ms": round(1000 * seconds, 1),
            }
            logger.log(level, "request", extra=fields)


def _unrouted(path: str) -> str:
    return path if path == "/mcp" else peers.PATH if path.startswith(peers.PATH) else "other"
