"""The HTTP application: the middleware, and behind it the `router` of every module in `api/routes`."""

import importlib
import pkgutil
import threading
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

import anyio.to_thread
from fastapi import APIRouter, FastAPI
from fastapi.routing import APIRoute

from daicho.api import routes
from daicho.api.mcp.endpoint import McpEndpoint
from daicho.api.middleware import OPEN_FOLDERS, OPEN_PATHS, AccessMiddleware
from daicho.api.problems import MEDIA_TYPE, Problem, answer_failures
from daicho.api.request_metrics import RequestMetrics
from daicho.api.services import Services
from daicho.api.shared_looks import SharedLooks
from daicho.api.throttle import Throttle

_BUSIEST = {"recall": -2, "memories": -1}  # routers are tried in turn

# FastAPI silences this warning about its own fields, but our models are built on first use, after it has stopped.
warnings.filterwarnings("ignore", message="The '(validation_|serialization_)?alias' attribute", module="pydantic")


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The middleware and the failure handlers are outside the routes, so the spec learns of them here."""
        spec = super().openapi()
        components = spec["components"]
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        components["schemas"]["Problem"] = Problem.model_json_schema()
        for unused in ("HTTPValidationError", "ValidationError"):
            components["schemas"].pop(unused, None)
        failure = {
            "description": "A problem",
            "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
        }
        for path, operations in spec["paths"].items():
            for operation in operations.values():
                operation["responses"].pop("422", None)
                operation["responses"] |= {"4XX": failure, "5XX": failure}
                if path not in OPEN_PATHS and not path.startswith(OPEN_FOLDERS):
                    operation["security"] = [{"key": []}]
        return spec


def routers() -> list[APIRouter]:
    modules = sorted(pkgutil.iter_modules(routes.__path__), key=lambda module: _BUSIEST.get(module.name, 0))
    return [importlib.import_module(f"{routes.__name__}.{module.name}").router for module in modules]


def create_app(services: Services) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        # A thread for each request that the middleware admits, or one identity's waiting writes could take them all.
        anyio.to_thread.current_default_thread_limiter().total_tokens = services.settings.max_concurrent_requests + 8
        yield

    app = _App(
        title="Daicho",
        summary="Long-term memory for LLM agents. Writes honour the header Idempotency-Key.",
        version=version("daicho"),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # it could send requests' text to a collector
    )
    app.state.services = services
    app.state.throttle = Throttle(services.settings)
    app.state.looks = SharedLooks()
    app.state.stopping = threading.Event()  # set before the server stops, which would wait for the long polls
    for router in routers():
        for route in router.routes:
            assert isinstance(route, APIRoute)
            route.operation_id = route.name
            app.router.routes.append(route)  # `include_router` would build each again, and add a layer to every request
    answer_failures(app, services)
    app.add_middleware(McpEndpoint, services=services)
    app.add_middleware(AccessMiddleware, services=services, throttle=app.state.throttle)
    app.add_middleware(RequestMetrics, metrics=services.metrics)
    return app
