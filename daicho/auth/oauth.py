"""Turns an OAuth access token, a JWT signed by the issuer, into a `Caller`."""

import re
from typing import Any

import jwt

from daicho.auth.callers import OAUTH_ACTOR, ROLES, Caller
from daicho.auth.jwks import SigningKeys
from daicho.auth.subjects import Subjects
from daicho.errors import Invalid, Unauthenticated
from daicho.ledger.keys.vault import Vault
from daicho.schemas.wire.fields import Request, parse
from daicho.schemas.words import Role
from daicho.settings.oauth import OAuthSettings

# No HMAC: its secret would be the public key, which anyone has.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_KEY_TYPES = {"RS": "RSA", "PS": "RSA", "ES": "EC", "Ed": "OKP"}
# Issuers put a resource in front of a scope, as in `https://api.example.com/daicho:reader` and `daicho/reader`.
_ROLE_NAME = re.compile(rf"(?:.*/)??(?P<ours>daicho[:./])?(?P<role>{'|'.join(ROLES)})")
_CLOCK_SKEW_SECONDS = 5
_CAUSES: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "the token has expired",
    jwt.ImmatureSignatureError: "the token is not valid yet",
    jwt.InvalidIssuerError: "the token is from another issuer",
    jwt.MissingRequiredClaimError: "the token lacks one of the claims iss, exp and sub",
}


class OAuthTokens:
    def __init__(self, settings: OAuthSettings, vault: Vault, subjects: Subjects) -> None:
        assert settings.oauth_issuer
        self._settings = settings
        self._vault = vault
        self._subjects = subjects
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
        actor = OAUTH_ACTOR + self._vault.command_id("oauth", claims["iss"], identity)[:24]
        subject, is_new = self._subjects.find(identity)
        return Caller(identity, subject, self._role(claims), actor=actor, author=identity, is_new=is_new)

    def _verified(self, token: str) -> dict[str, Any]:
        try:
            header = jwt.get_unverified_header(token)
        except (jwt.PyJWTError, ValueError, RecursionError):
            raise Unauthenticated("this is neither a key that is known here nor a JWT") from None
        if (algorithm := header.get("alg")) not in _ALGORITHMS:
            raise Unauthenticated("the token must be signed with an RSA, ECDSA or EdDSA key")
        keys = [key for key in self._keys.matching(header.get("kid")) if key.key_type == _KEY_TYPES[algorithm[:2]]]
        for key in keys:
            try:
                claims = jwt.decode(
                    token,
                    key.key,
                    [algorithm],
                    issuer=[self._settings.oauth_issuer or ""],
                    leeway=_CLOCK_SKEW_SECONDS,
                    options={"require": ["iss", "exp", "sub"], "verify_aud": False},
                )
            except (jwt.InvalidSignatureError, jwt.InvalidKeyError):
                continue
            except (jwt.PyJWTError, ValueError, TypeError, OverflowError) as error:
                raise Unauthenticated(_CAUSES.get(type(error), "the token is malformed")) from None
            self._check_audience(claims)
            return claims
        raise Unauthenticated("the token is not signed by any of the issuer's keys")

    def _check_audience(self, claims: dict[str, Any]) -> None:
        """Amazon Cognito's access tokens have no `aud`, and name the app client in `client_id`."""
        audience = claims.get("aud", claims.get("client_id"))
        if audience is None:
            raise Unauthenticated("the token lacks the claim aud, and has no client_id in its place")
        if self._settings.oauth_audience not in (audience if isinstance(audience, list) else [audience]):
            raise Unauthenticated("the token is meant for another audience")

    def _role(self, claims: dict[str, Any]) -> Role:
        """The scopes, the `roles` claim and the setting each set a limit, and the lowest holds."""
        limits = [_highest_named(claims.get("scope") or claims.get("scp")), _highest_named(claims.get("roles"))]
        most: Role = self._settings.oauth_role
        return min([most, *filter(None, limits)], key=ROLES.index)


def _highest_named(claim: object) -> Role | None:
    """A role that does not mention Daicho counts only if none does, since it may be another service's."""
    names = claim.split() if isinstance(claim, str) else claim if isinstance(claim, list) else []
    found = [match for name in names if isinstance(name, str) and (match := _ROLE_NAME.fullmatch(name.lower()))]
    named = {match["role"] for match in [match for match in found if match["ours"]] or found}
    return next((role for role in reversed(ROLES) if role in named), None)
