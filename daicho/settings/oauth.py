"""Whose OAuth access tokens a node accepts beside its own API keys."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, field_validator, model_validator

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def is_safe_url(url: str) -> bool:
    """Whoever can change the signing keys in transit can be anyone, so plain HTTP is for loopback alone."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return bool(parts.hostname) and (
        parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK)
    )


class OAuthSettings(BaseModel):
    oauth_issuer: str | None = Field(
        default=None, description="Accept JWT access tokens whose `iss` is exactly this. Their `sub` is the identity."
    )
    oauth_audience: str | None = Field(
        default=None,
        description="The value that a token's `aud` must include or, if it has no `aud`, that its `client_id` must be.",
    )
    oauth_jwks_url: str | None = Field(
        default=None,
        description="The URL of the issuer's signing keys. If unset, it is read from the issuer's metadata.",
    )
    oauth_role: Literal["reader", "agent", "owner"] = Field(
        default="agent", description="The role of a token. The scope `daicho:reader` or `daicho:agent` lowers it."
    )
    oauth_scopes: str | None = Field(
        default=None,
        pattern=r"^[ !#-\[\]-~]+$",
        description="The scopes that clients are told to ask for, with spaces between. The default is `daicho:ROLE`.",
    )

    def scopes_to_ask_for(self) -> list[str]:
        return (self.oauth_scopes or f"daicho:{self.oauth_role}").split() if self.oauth_issuer else []

    @field_validator("oauth_jwks_url")
    @classmethod
    def _keys_come_safely(cls, url: str | None) -> str | None:
        if url is not None and not is_safe_url(url):
            raise ValueError("must be an https URL, or an http one on loopback")
        return url

    @model_validator(mode="after")
    def _oauth_is_whole(self) -> Self:
        if (self.oauth_audience or self.oauth_jwks_url) and not self.oauth_issuer:
            raise ValueError("OAuth needs DAICHO_OAUTH_ISSUER")
        if self.oauth_issuer and not self.oauth_audience:
            raise ValueError("OAuth needs DAICHO_OAUTH_AUDIENCE, or tokens meant for other services would be accepted")
        if self.oauth_issuer and not self.oauth_jwks_url and not is_safe_url(self.oauth_issuer):
            raise ValueError("DAICHO_OAUTH_ISSUER is not an https URL, so set DAICHO_OAUTH_JWKS_URL")
        return self
