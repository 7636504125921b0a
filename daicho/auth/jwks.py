"""Finds an OAuth issuer's public signing keys. PyJWT's client fetches and caches them."""

import time
from functools import cached_property
from urllib.parse import urlsplit

import httpx
from jwt import PyJWK, PyJWKClient, PyJWKClientConnectionError, PyJWKClientError, PyJWKSet, PyJWTError

from daicho.errors import Unavailable
from daicho.settings.oauth import is_safe_url

_USABLE_SECONDS = 3600.0  # for how long known keys outlast an issuer's outage
_SECONDS_BETWEEN_FETCHES = 2.0  # so that made-up key ids can't turn a node against its issuer
_TIMEOUT = 5.0


class SigningKeys:
    def __init__(self, issuer: str, url: str | None) -> None:
        self._issuer = issuer
        self._url = url
        self._last: tuple[PyJWKSet, float] | None = None

    def matching(self, id: str | None) -> list[PyJWK]:
        """The keys that could have signed a token with this key id. An unknown id may mean that they were rotated."""
        try:
            keys = [key for key in self._current() if id in (None, key.key_id) and key.public_key_use in (None, "sig")]
            return keys or self._rotated(id)
        except (PyJWTError, httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, LookupError, TypeError) as error:
            cause = str(error).partition("\n")[0]
            raise Unavailable(
                f"the OAuth issuer's signing keys can't be fetched ({cause}); check DAICHO_OAUTH_JWKS_URL"
            ) from None

    def _current(self) -> list[PyJWK]:
        try:
            keys = self._client.get_jwk_set()
        except PyJWKClientConnectionError:
            if not (self._last and self._client.jwk_set_cache) or time.monotonic() > self._last[1] + _USABLE_SECONDS:
                raise
            self._client.jwk_set_cache.put(keys := self._last[0])
        if not self._last or self._last[0] is not keys:
            self._last = keys, time.monotonic()
        return keys.keys

    def _rotated(self, id: str | None) -> list[PyJWK]:
        try:
            return [self._client.get_signing_key(id or "")]
        except PyJWKClientConnectionError:
            raise
        except PyJWKClientError:
            return []

    @cached_property
    def _client(self) -> PyJWKClient:
        return PyJWKClient(self._url or self._discover(), timeout=_TIMEOUT, cooldown_duration=_SECONDS_BETWEEN_FETCHES)

    def _discover(self) -> str:
        """By OpenID Connect's metadata, or else by that of RFC 8414."""
        base = urlsplit(self._issuer.rstrip("/"))
        with httpx.Client(timeout=_TIMEOUT) as http:
            reply = http.get(f"{base.geturl()}/.well-known/openid-configuration")
            if reply.is_client_error:
                reply = http.get(base._replace(path=f"/.well-known/oauth-authorization-server{base.path}").geturl())
        metadata = reply.raise_for_status().json()
        url: str = metadata["jwks_uri"]
        if metadata["issuer"] != self._issuer or not is_safe_url(url):
            raise ValueError("the metadata is not this issuer's")
        return url
