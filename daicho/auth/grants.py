"""Which identities a credential may act as, and with what role."""

import heapq
from collections.abc import Iterator
from itertools import groupby, takewhile
from typing import cast

from daicho.auth.callers import ROLES, Caller
from daicho.ledger.keys.store import KeyStore
from daicho.schemas.words import Role


def granted_role(store: KeyStore, holder: Caller, identity: str) -> Role | None:
    """The highest role that any grant gives over the identity. None if no grant covers it."""
    if holder.is_local:
        return holder.role
    roles = [grant.role for grant in store.prefix_grants(holder.identity) if identity.startswith(grant.prefix)]
    if grant := store.grant(holder.identity, identity):
        roles.append(grant.role)
    return max(cast(list[Role], roles), key=ROLES.index, default=None)


def covers(store: KeyStore, holder: Caller, prefix: str, role: Role) -> bool:
    """Whether a prefix grant gives the role over every name that starts so, including those yet to be used."""
    enough = ROLES[ROLES.index(role) :]
    return any(prefix.startswith(each.prefix) and each.role in enough for each in store.prefix_grants(holder.identity))


def reachable(store: KeyStore, holder: Caller, prefix: str = "", after: str = "") -> Iterator[tuple[str, str]]:
    """The name and subject of each registered identity that the holder may act as, in order of name."""
    covered = [""] if holder.is_local else [grant.prefix for grant in store.prefix_grants(holder.identity)]
    starts = {max(each, prefix, key=len) for each in covered if each.startswith(prefix) or prefix.startswith(each)}
    named = sorted({holder.identity, *(grant.identity for grant in store.grants(holder.identity))})
    singles = (
        (name, subject)
        for name in named
        if name > after and name.startswith(prefix) and (subject := store.subject(name))
    )
    ranges = (_starting(store, start, after) for start in starts)
    return (pair for pair, _ in groupby(heapq.merge(singles, *ranges)) if pair[0] != after)


def _starting(store: KeyStore, prefix: str, after: str) -> Iterator[tuple[str, str]]:
    return takewhile(lambda pair: pair[0].startswith(prefix), store.subjects_from(max(prefix, after)))
