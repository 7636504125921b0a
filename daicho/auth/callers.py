"""Who is asking. Only authentication makes a `Caller`, and every command and query takes one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import get_args

from daicho.errors import Forbidden
from daicho.schemas.ids import new_id
from daicho.schemas.words import ALL_DOMAINS, Role

ROLES: tuple[Role, ...] = get_args(Role)
"""Each role may do all that the ones before it may."""


class Refused(Forbidden):
    """A refusal of access, for the audit trail: `cause` is `role`, `domain` or `identity`."""

    def __init__(self, message: str, cause: str, asked_for: str) -> None:
        super().__init__(message)
        self.cause = cause
        self.asked_for = asked_for


@dataclass(frozen=True, slots=True)
class Caller:
    """An authenticated request. `actor` is an opaque id for the envelope; `author` is a name, and is sealed."""

    identity: str
    subject: str
    role: Role
    actor: str
    author: str
    domains: frozenset[str] | None = None
    request_id: str = field(default_factory=lambda: new_id("req"))
    idempotency_key: str | None = None

    def has(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def sees(self, domain: str) -> bool:
        return self.domains is None or domain in self.domains

    def require(self, role: Role, domain: str | None = None) -> None:
        """Refuse unless the caller has the role and may use the domain, where `*` means all of them."""
        if not self.has(role):
            raise Refused(f"this needs the role {role}, and the credential has {self.role}", "role", role)
        if domain is not None and not self.sees(domain):
            raise Refused("domain: the credential is limited to other domains", "domain", domain)

    def readable(self, domain: str | Sequence[str]) -> frozenset[str] | None:
        """The domains that a read names; None for all there are. `*` means all that the caller may use."""
        named = frozenset([domain] if isinstance(domain, str) else domain)
        if ALL_DOMAINS in named:
            return self.domains
        for name in named:
            self.require("reader", name)
        return named


def processor(name: str, subject: str) -> Caller:
    """The node itself, working on one identity's behalf."""
    return Caller(identity="", subject=subject, role="operator", actor=name, author=name)
