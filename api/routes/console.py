"""The console's page and files, which hold no data and so need no key."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from daicho.api.console.files import respond

router = APIRouter(include_in_schema=False)


# All addresses are relative, here and in the page, so that a proxy may serve the node under a prefix.
@router.get("/")
async def home() -> Response:
    return RedirectResponse("console")


@router.get("/console/")
async def console_folder() -> Response:
    return RedirectResponse("../console")


@router.api_route("/console", methods=["GET", "HEAD"])
async def console(request: Request) -> Response:
    return respond("index.html", request.headers)


@router.get("/console/{name:path}")
async def console_file(name: str, request: Request) -> Response:
    return respond(name, request.headers)
