"""Turns a bearer token into a `Caller`, and issues API keys."""

import base64
import hashlib
import hmac
import secrets
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import cast

from daicho.auth.callers import ROLES, Caller, Refused, command
from daicho.auth.grants import covers, granted_role
from daicho.auth.subjects import Subjects
from daicho.errors import Invalid, Unauthenticated
from daicho.ledger.actions import LOCAL_ACTOR
from daicho.ledger.keys.store import Credential, KeyStore
from daicho.schemas.wire.fields import Request, parse
from daicho.schemas.wire.keys import KeyRequest
from daicho.schemas.words import Role

_KEY_PREFIX = "daicho_"
_LOCAL_PREFIX = "local."


def _hash(secret: str) -> bytes:
    # The secret has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def issue_key(store: KeyStore, request: KeyRequest, now: datetime) -> tuple[Credential, str]:
    """Store a new credential, and return it with its key, which is never shown again."""
    number, secret = secrets.token_hex(6), secrets.token_hex(32)
    credential = Credential(
        id=f"key_{number}",
        secret_hash=_hash(secret),
        identity=request.holder,
        role=request.role,
        domains=None if request.domains is None else tuple(request.domains),
        label=request.label or "",
        created_at=now,
        requires_identity=request.requires_identity,
    )
    store.add_credential(credential)
    return credential, f"{_KEY_PREFIX}{number}_{secret}"


class Authenticator:
    """Checks every token against the key store, so that a revocation holds on all nodes at once."""

    def __init__(self, store: KeyStore, subjects: Subjects, other_tokens: Callable[[str], Caller] | None) -> None:
        self._store = store
        self._subjects = subjects
        self.local_secret = secrets.token_hex(32)
        """Whoever can read this from the data directory could read its keys too, so it opens every identity."""
        self.other_tokens = other_tokens
        """Checks the tokens that are not Daicho's own, such as an OAuth issuer's."""

    def issue(self, request: KeyRequest, now: datetime) -> tuple[Credential, str]:
        return issue_key(self._store, request, now)

    def subject_of(self, identity: str) -> str:
        """The identity's subject. This stores its name, so it is not for reads."""
        return self._subjects.register(identity)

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
            requires_identity=credential.requires_identity,
        )

    def act_as(self, caller: Caller, identity: str | None) -> Caller:
        """Move to the identity that a request names, with the lesser of the caller's role and the grant's."""
        if identity is None:
            if caller.requires_identity:
                raise Invalid("identity: this key must name the identity that it acts as, such as one user's")
            return caller
        if identity == caller.identity:
            return replace(caller, requires_identity=False)
        holder = replace(caller.holder, requires_identity=False, idempotency_key=caller.idempotency_key)
        if identity == holder.identity:
            return holder
        parse(Request, {"identity": identity})
        if (granted := granted_role(self._store, holder, identity)) is None:
            raise _ungranted(holder, identity)
        subject, is_new = self._subjects.find(identity)
        role = min(holder.role, granted, key=ROLES.index)
        return replace(holder, identity=identity, subject=subject, role=role, is_new=is_new, granted_to=holder)

    def allow_reading(self, caller: Caller, prefix: str | None, role: Role = "reader") -> None:
        """Refuse unless the grants as they stand now give a role over the caller's identity, or over a whole prefix."""
        if prefix is None:
            self.act_as(caller.holder, caller.identity if caller.granted_to else None).require(role)
            return
        if caller.granted_to:
            raise Invalid("prefix: give either this or `identity`, and not both")
        caller.require(role)
        if not caller.is_local and not covers(self._store, caller, prefix, role):
            way = command("grant add", caller.identity, prefix or "PREFIX", "--prefix", "--role", role)
            lack = f"no prefix grant gives the role {role} over all the names that start so"
            raise Refused(f"prefix: {lack}; an operator can give one with {way}", "identity", prefix)

    def _local(self, token: str) -> Caller | None:
        """A local token is `local.SECRET.ROLE.IDENTITY`, with the identity in base64."""
        try:
            _, secret, role, name = token.split(".")
            identity = base64.urlsafe_b64decode(name).decode()
        except ValueError:
            return None
        if not hmac.compare_digest(_hash(secret), _hash(self.local_secret)) or role not in ROLES:
            return None
        subject, is_new = self._subjects.find(identity)
        return Caller(identity, subject, role, actor=LOCAL_ACTOR, author=identity, is_new=is_new)


def _ungranted(holder: Caller, identity: str) -> Refused:
    role = ["--role", min(holder.role, "owner", key=ROLES.index)]
    one, many = (
        command("grant add", holder.identity, *shares, *role) for shares in ([identity], ["PREFIX", "--prefix"])
    )
    advice = f"an operator can give one with {one}, or for all names that start alike with {many}"
    return Refused(f"identity: the credential has no grant for the identity named; {advice}", "identity", identity)
