"""Turns an OAuth access token, a JWT signed by the issuer, into a `Caller`."""

from collections.abc import Callable
from typing import Any

import jwt

from daicho.auth.callers import ROLES, Caller
from daicho.auth.jwks import SigningKeys
from daicho.errors import Invalid, Unauthenticated
from daicho.ledger.keys.vault import Vault
from daicho.schemas.wire.fields import Request, parse
from daicho.schemas.words import Role
from daicho.settings.oauth import OAuthSettings

# No HMAC: its secret would be the public key, which anyone has.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_CLOCK_SKEW_SECONDS = 5
_CAUSES: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "the token has expired",
    jwt.ImmatureSignatureError: "the token is not valid yet",
    jwt.InvalidAudienceError: "the token is meant for another audience",
    jwt.InvalidIssuerError: "the token is from another issuer",
    jwt.MissingRequiredClaimError: "the token lacks one of the claims iss, aud, exp and sub",
}


class OAuthTokens:
    def __init__(self, settings: OAuthSettings, vault: Vault, subject_of: Callable[[str], str]) -> None:
        assert settings.oauth_issuer
        self._settings = settings
        self._vault = vault
        self._subject_of = subject_of
        self._keys = SigningKeys(settings.oauth_issuer, settings.oauth_jwks_url)

    def authenticate(self, token: str) -> Caller:
        claims = self._verified(token)
        try:
            identity = parse(Request, {"identity": claims["sub"]}).identity
        except Invalid:
            identity = None
        if identity is None:
            raise Unauthenticated("the token's subject must be 1 to 200 printable characters")
        # The actor stands in clear text, and a subject may be an e-mail address.
        actor = "oauth_" + self._vault.command_id("oauth", claims["iss"], identity)[:24]
        return Caller(identity, self._subject_of(identity), self._role(claims), actor=actor, author=identity)

    def _verified(self, token: str) -> dict[str, Any]:
        try:
            header = jwt.get_unverified_header(token)
        except (jwt.PyJWTError, ValueError, RecursionError):
            raise Unauthenticated("this is neither a key that is known here nor a JWT") from None
        if (algorithm := header.get("alg")) not in _ALGORITHMS:
            raise Unauthenticated("the token must be signed with an RSA, ECDSA or EdDSA key")
        for key in self._keys.matching(header.get("kid"), algorithm):
            try:
                return jwt.decode(
                    token,
                    key,
                    [algorithm],
                    issuer=[self._settings.oauth_issuer or ""],
                    audience=self._settings.oauth_audience,
                    leeway=_CLOCK_SKEW_SECONDS,
                    options={"require": ["iss", "aud", "exp", "sub"]},
                )
            except (jwt.InvalidSignatureError, jwt.InvalidKeyError):
                continue
            except (jwt.PyJWTError, ValueError, TypeError, OverflowError) as error:
                raise Unauthenticated(_CAUSES.get(type(error), "the token is malformed")) from None
        raise Unauthenticated("the token is not signed by any of the issuer's keys")

    def _role(self, claims: dict[str, Any]) -> Role:
        """The highest role that the scopes name, but never more than the setting allows."""
        scopes = claims.get("scope") or claims.get("scp")
        scopes = scopes.split() if isinstance(scopes, str) else scopes if isinstance(scopes, list) else []
        most: Role = self._settings.oauth_role
        named = [role for role in ROLES if f"daicho:{role}" in scopes]
        return min(named[-1], most, key=ROLES.index) if named else most
