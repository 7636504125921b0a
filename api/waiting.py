"""What answers on a node's port while the node waits for Kafka or PostgreSQL."""

from starlette.responses import JSONResponse, Response
from starlette.routing import Router
from starlette.types import Receive, Scope, Send

from daicho.api.problems import problem
from daicho.errors import Unavailable


class Waiting:
    """An ASGI application that is alive and not ready, and gives `reason` to every other request."""

    def __init__(self) -> None:
        self.reason = "connecting to the ledger and the key store"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await Router().lifespan(scope, receive, send)
        response: Response = JSONResponse({"status": "alive"})
        if scope["path"] != "/healthz":
            response = problem(Unavailable(f"the node has not started: {self.reason}"))
        return await response(scope, receive, send)
