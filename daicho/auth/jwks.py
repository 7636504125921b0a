"""An OAuth issuer's public signing keys, fetched when needed and kept for a while."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx
from jwt import PyJWK, PyJWTError

from daicho.errors import Unavailable
from daicho.settings.oauth import is_safe_url

_FRESH_SECONDS = 300.0
_USABLE_SECONDS = 3600.0  # for how long known keys outlast an issuer's outage
_SECONDS_BETWEEN_FETCHES = 2.0  # so that made-up key ids can't turn a node against its issuer
_TIMEOUT = 5.0


class SigningKeys:
    """Safe to share among threads. An unknown key id causes a new fetch, since issuers rotate their keys."""

    def __init__(self, issuer: str, url: str | None, timer: Callable[[], float] = time.monotonic) -> None:
        self._issuer = issuer
        self._url = url
        self._timer = timer
        self._keys: list[dict[str, Any]] = []
        self._fetched = self._tried = -math.inf
        self._failure: str | None = None
        self._fetching = threading.Lock()

    def matching(self, id: str | None, algorithm: str) -> list[PyJWK]:
        """The keys that could have signed a token with this header."""
        known = self._named(id) if self._age() < _USABLE_SECONDS else []
        if not known or self._age() > _FRESH_SECONDS:
            self._refresh(wait=not known)
            known = self._named(id) if self._age() < _USABLE_SECONDS else []
            if not known and self._failure:
                raise Unavailable(f"the OAuth issuer's signing keys can't be fetched ({self._failure})")
        keys = []
        for key in known:
            if key.get("alg", algorithm) == algorithm:
                with suppress(PyJWTError, ValueError, TypeError):  # a key of another type
                    keys.append(PyJWK(key, algorithm))
        return keys

    def _age(self) -> float:
        return self._timer() - self._fetched

    def _named(self, id: str | None) -> list[dict[str, Any]]:
        return [key for key in self._keys if id in (None, key.get("kid"))]

    def _refresh(self, wait: bool) -> None:
        if not self._fetching.acquire(blocking=wait):
            return
        try:
            if self._timer() - self._tried >= _SECONDS_BETWEEN_FETCHES:
                self._fetch()
                self._tried = self._timer()
        finally:
            self._fetching.release()

    def _fetch(self) -> None:
        try:
            with httpx.Client(timeout=_TIMEOUT) as http:
                self._url = self._url or self._discover(http)
                listed = http.get(self._url).raise_for_status().json()["keys"]
            self._keys = [key for key in listed if key.get("use", "sig") == "sig"]
            self._fetched, self._failure = self._timer(), None
        except httpx.HTTPStatusError as error:
            self._failure = f"status {error.response.status_code}"
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            self._failure = type(error).__name__
        except (ValueError, LookupError, TypeError, AttributeError):
            self._failure = "no key set was found: check DAICHO_OAUTH_JWKS_URL"

    def _discover(self, http: httpx.Client) -> str:
        """By OpenID Connect's metadata, or else by that of RFC 8414."""
        base = urlsplit(self._issuer.rstrip("/"))
        reply = http.get(f"{base.geturl()}/.well-known/openid-configuration")
        if reply.is_client_error:
            reply = http.get(base._replace(path=f"/.well-known/oauth-authorization-server{base.path}").geturl())
        metadata = reply.raise_for_status().json()
        url: str = metadata["jwks_uri"]
        if metadata["issuer"] != self._issuer or not is_safe_url(url):
            raise ValueError("the metadata is not this issuer's")
        return url
