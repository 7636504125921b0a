"""The console's files, with the headers that keep stored text from ever running."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath
from typing import NamedTuple

from fastapi import Response

from daicho.errors import NotFound

# Not `mimetypes`, which on Windows asks the registry and may call a module plain text.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # with no policy allowed, the browser refuses every `innerHTML`
    "trusted-types 'none'",
)
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _File(NamedTuple):
    content: bytes
    media_type: str
    etag: str


def respond(name: str, request_headers: Mapping[str, str]) -> Response:
    """The name is looked up among the package's files, and never joined to a path."""
    if not (file := _files().get(name)):
        raise NotFound("the console has no such file")
    headers = _HEADERS | {"ETag": file.etag}
    if file.etag in request_headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(file.content, headers=headers, media_type=file.media_type)


@cache
def _files() -> dict[str, _File]:
    return dict(_files_in(files("daicho.api.console").joinpath("static"), ""))


def _files_in(folder: Traversable, prefix: str) -> Iterator[tuple[str, _File]]:
    for path in folder.iterdir():
        if path.is_dir():
            yield from _files_in(path, f"{prefix}{path.name}/")
        elif media_type := _MEDIA_TYPES.get(PurePath(path.name).suffix):
            content = path.read_bytes()
            yield prefix + path.name, _File(content, media_type, f'"{hashlib.sha256(content).hexdigest()[:20]}"')
