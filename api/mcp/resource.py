"""How a client finds out where to get a token: RFC 9728's metadata, and the challenge that points to it."""

import re

from pydantic import BaseModel
from starlette.requests import HTTPConnection

from daicho.settings.all import Settings

METADATA_PATH = "/.well-known/oauth-protected-resource"
_HOST = re.compile(r"[A-Za-z0-9._\[\]:-]{1,260}")


class ResourceMetadata(BaseModel):
    """With no issuer set there is no authorization server, and an API key is the bearer token."""

    resource: str
    resource_name: str = "Daicho"
    bearer_methods_supported: tuple[str, ...] = ("header",)
    authorization_servers: list[str] | None = None
    scopes_supported: list[str] | None = None


def metadata(request: HTTPConnection, settings: Settings, path: str) -> ResourceMetadata:
    issuers = [settings.oauth_issuer] if settings.oauth_issuer else None
    return ResourceMetadata(
        resource=_base_url(request, settings) + path,
        authorization_servers=issuers,
        scopes_supported=settings.scopes_to_ask_for() or None,
    )


def challenge(request: HTTPConnection, settings: Settings) -> str:
    """The value of WWW-Authenticate for a 401."""
    resource = "/mcp" if request.scope["path"].rstrip("/") == "/mcp" else ""
    refused = 'error="invalid_token", ' if "authorization" in request.headers else ""
    scope = f', scope="{" ".join(scopes)}"' if (scopes := settings.scopes_to_ask_for()) else ""
    return f'Bearer {refused}resource_metadata="{_base_url(request, settings)}{METADATA_PATH}{resource}"{scope}'


def _base_url(request: HTTPConnection, settings: Settings) -> str:
    if settings.public_url:
        return settings.public_url.rstrip("/")
    host = request.headers.get("host", "")
    return f"{request.scope['scheme']}://{host if _HOST.fullmatch(host) else 'localhost'}"
