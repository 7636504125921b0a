"""Who is asking. Only authentication makes a `Caller`, and every command and query takes one."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import get_args

from daicho.errors import Forbidden
from daicho.ledger.actions import LOCAL_ACTOR
from daicho.schemas.ids import new_id
from daicho.schemas.words import ALL_DOMAINS, Role

ROLES: tuple[Role, ...] = get_args(Role)
"""Each role may do all that the ones before it may."""
OAUTH_ACTOR = "oauth_"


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
    is_new: bool = False
    """The identity has never held anything, and its name is stored nowhere."""
    requires_identity: bool = False
    """The credential's requests must name an identity, and this one has not yet."""
    granted_to: "Caller | None" = None
    """The credential's own caller, if this one acts as another identity."""

    @property
    def holder(self) -> "Caller":
        """The credential's own caller, whichever identity this one acts as."""
        return self.granted_to or self

    @property
    def is_local(self) -> bool:
        """Whether it has shown that it can read the data directory, which opens every identity."""
        return self.actor == LOCAL_ACTOR

    def has(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def sees(self, domain: str) -> bool:
        return self.domains is None or domain in self.domains

    def covers(self, domains: Iterable[str] | None) -> bool:
        """Whether a key with these domains, where None is all of them, reaches no further than this caller."""
        return all(map(self.sees, [ALL_DOMAINS] if domains is None else domains))

    def limited_to(self, domain: str) -> "Caller":
        """The same caller with one domain, or with none if it may not use that one."""
        return replace(self, domains=frozenset([domain] if domain != ALL_DOMAINS and self.sees(domain) else []))

    def require(self, role: Role, domain: str | None = None) -> None:
        """Refuse unless the caller has the role and may use the domain, where `*` means all of them."""
        if not self.has(role):
            lack = f"this needs the role {role}, and the credential has {self.role}"
            raise Refused(f"{lack}; {self._way_to(role)}", "role", role)
        if domain is not None and not self.sees(domain):
            limit = [] if domain == ALL_DOMAINS else ["--domain", domain if domain.isprintable() else "DOMAIN"]
            way = self._way_to_a_key(self.holder.role, *limit)
            # The refusal goes in the holder's trail, where another identity could not erase its domain's name.
            noted = "" if self.granted_to else domain
            raise Refused(f"domain: the credential is limited to other domains; {way}", "domain", noted)

    def readable(self, domain: str | Sequence[str]) -> frozenset[str] | None:
        """The domains that a read names; None for all there are. `*` means all that the caller may use."""
        named = frozenset([domain] if isinstance(domain, str) else domain)
        if ALL_DOMAINS in named:
            return self.domains
        for name in named:
            self.require("reader", name)
        return named

    def _way_to(self, role: Role) -> str:
        """A role is the lesser of the credential's and the grant's, so either may be what falls short."""
        holder = self.holder
        if holder.has(role) and role != "operator":
            return (
                f"an operator can allow it with {command('grant add', holder.identity, self.identity, '--role', role)}"
            )
        if holder.has(role):
            return "no grant gives that role, so leave `identity` out"
        if self.is_local:
            return f'open the directory with role="{role}"'
        if self.actor.startswith(OAUTH_ACTOR) and role != "operator":
            return f"ask for the scope daicho:{role}, which DAICHO_OAUTH_ROLE must allow, or {self._way_to_a_key(role)}"
        return self._way_to_a_key(role)

    def _way_to_a_key(self, role: Role, *options: str) -> str:
        create = command("key create", "--identity", self.holder.identity, "--role", role, *options)
        return f"an operator can make a suitable key with {create}"


def command(name: str, *arguments: str) -> str:
    """A command line for a message, quoted so that it is safe to paste into a shell."""
    return f"`daicho {name} {shlex.join(arguments)}`"


def processor(name: str, subject: str) -> Caller:
    """The node itself, working on one identity's behalf."""
    return Caller(identity="", subject=subject, role="operator", actor=name, author=name)
