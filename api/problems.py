"""Every failure leaves as an RFC 9457 problem document."""

import math
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from daicho.api.forwarding import forward
from daicho.api.services import Services
from daicho.auth.callers import Refused
from daicho.errors import DaichoError, Invalid, Unauthenticated, Unavailable
from daicho.projections.store.holders import Elsewhere
from daicho.schemas.wire.fields import explain

MEDIA_TYPE = "application/problem+json"


class Problem(BaseModel):
    type: str
    title: str
    status: int
    detail: str


def problem(error: DaichoError) -> JSONResponse:
    headers = {}
    if isinstance(error, Unauthenticated):
        headers["WWW-Authenticate"] = "Bearer"
    if error.status in (429, 503):
        headers["Retry-After"] = str(math.ceil(error.retry_after) if isinstance(error, Unavailable) else 5)
    return _response(error.status, error.code, str(error), headers)


def _response(status: int, code: str, detail: str, headers: dict[str, str]) -> JSONResponse:
    body = Problem(type=f"urn:daicho:problem:{code}", title=HTTPStatus(status).phrase, status=status, detail=detail)
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


def answer_failures(app: FastAPI, services: Services) -> None:
    @app.exception_handler(DaichoError)
    async def expected(request: Request, error: DaichoError) -> JSONResponse:
        if isinstance(error, Refused):
            await run_in_threadpool(services.refusals.record, request.state.caller, error)
        return problem(error)

    @app.exception_handler(Elsewhere)
    async def elsewhere(request: Request, moved: Elsewhere) -> Response:
        assert services.member
        try:
            reply = await forward(request, services.member, moved)
        except DaichoError as error:
            return problem(error)
        services.metrics.forwarded.inc()
        return reply

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        if error.errors()[0]["type"] == "json_invalid":
            return problem(Invalid(f"body: not valid JSON, at character {error.errors()[0]['loc'][-1]}"))
        return problem(Invalid(explain(error.errors())))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> JSONResponse:
        if error.status_code == HTTPStatus.BAD_REQUEST:
            return problem(Invalid("body: not valid JSON in UTF-8, or nested too deeply"))
        code = HTTPStatus(error.status_code).phrase.lower().replace(" ", "-")
        return _response(error.status_code, code, error.detail, dict(error.headers or {}))
