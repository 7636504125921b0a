"""Turns a bearer token into a `Caller`, and issues API keys."""

import base64
import hashlib
import hmac
import secrets
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import cast

from daicho.auth.callers import ROLES, Caller, Refused
from daicho.errors import Unauthenticated
from daicho.ledger.keys.store import Credential, KeyStore
from daicho.schemas.ids import new_id
from daicho.schemas.wire.keys import KeyRequest
from daicho.schemas.words import Role

_KEY_PREFIX = "daicho_"
_LOCAL_PREFIX = "local."


def _hash(secret: str) -> bytes:
    # The secret has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).digest()


class Authenticator:
    """Checks every token against the key store, so that a revocation holds on all nodes at once."""

    def __init__(self, store: KeyStore) -> None:
        self._store = store
        self.subject_of = lru_cache(maxsize=100_000)(self._claim_subject)
        self.local_secret = secrets.token_hex(32)
        """Whoever can read this from the data directory could read its keys too, so it opens every identity."""
        self.other_tokens: Callable[[str], Caller] | None = None
        """Checks the tokens that are not Daicho's own, such as an OAuth issuer's."""

    def issue(self, request: KeyRequest, now: datetime) -> tuple[Credential, str]:
        """Store a new credential, and return it with its key, which is never shown again."""
        number, secret = secrets.token_hex(6), secrets.token_hex(32)
        domains = None if request.domains is None else tuple(request.domains)
        credential = Credential(
            f"key_{number}", _hash(secret), request.holder, request.role, domains, request.label or "", now
        )
        self._store.add_credential(credential)
        return credential, f"{_KEY_PREFIX}{number}_{secret}"

    def authenticate(self, token: str) -> Caller:
        if token.startswith(_KEY_PREFIX):
            number, _, secret = token.removeprefix(_KEY_PREFIX).partition("_")
            credential = self._store.credential(f"key_{number}") if number.isascii() and number.isalnum() else None
            if credential and hmac.compare_digest(credential.secret_hash, _hash(secret)):
                return self.caller_of(credential)
        elif token.startswith(_LOCAL_PREFIX):
            if caller := self._local(token):
                return caller
        elif self.other_tokens:
            return self.other_tokens(token)
        raise Unauthenticated("the key is not known here")

    def caller_of(self, credential: Credential) -> Caller:
        """The caller behind a credential that has been proved."""
        if credential.revoked_at:
            raise Unauthenticated("the key has been revoked")
        return Caller(
            identity=credential.identity,
            subject=self.subject_of(credential.identity),
            role=cast(Role, credential.role),
            actor=credential.id,
            author=credential.label or credential.identity,
            domains=None if credential.domains is None else frozenset(credential.domains),
        )

    def act_as(self, caller: Caller, identity: str | None) -> Caller:
        """Move to the identity that a request names, with the lesser of the caller's role and the grant's."""
        if identity is None or identity == caller.identity:
            return caller
        grant = self._store.grant(caller.identity, identity) if identity.isprintable() else None
        if grant is None:
            raise Refused("identity: the credential has no grant for the identity named", "identity", identity)
        role = min(caller.role, cast(Role, grant.role), key=ROLES.index)
        return replace(caller, identity=identity, subject=self.subject_of(identity), role=role)

    def _claim_subject(self, identity: str) -> str:
        return self._store.subject(identity) or self._store.claim_subject(identity, new_id("sub"))

    def _local(self, token: str) -> Caller | None:
        """A local token is `local.SECRET.ROLE.IDENTITY`, with the identity in base64."""
        try:
            _, secret, role, name = token.split(".")
            identity = base64.urlsafe_b64decode(name).decode()
        except ValueError:
            return None
        if not hmac.compare_digest(_hash(secret), _hash(self.local_secret)) or role not in ROLES:
            return None
        return Caller(identity, self.subject_of(identity), role, actor="local", author=identity)
