"""Gives each identity's name the opaque id, its subject, under which the ledger files its records."""

from collections.abc import Callable

from daicho.errors import Unavailable
from daicho.ledger.keys.store import KeyStore

_MOST_CACHED = 100_000


class Subjects:
    """A new name's subject is a keyed hash of it. So every node agrees on it, and a read has nothing to store."""

    def __init__(self, store: KeyStore, keyed_hash: Callable[..., str]) -> None:
        self._store = store
        self._keyed_hash = keyed_hash
        self._registered: dict[str, str] = {}

    def find(self, identity: str) -> tuple[str, bool]:
        """The identity's subject, and whether its name is still absent from the key store."""
        if subject := self._registered.get(identity):
            return subject, False
        if subject := self._store.subject(identity):
            return self._cached(identity, subject), False
        return f"sub_{self._keyed_hash('subject', identity)[:24]}", True

    def register(self, identity: str, expected: str | None = None) -> str:
        """Store the name unless it is there, and return its subject."""
        subject, is_new = self.find(identity)
        if is_new:
            subject = self._cached(identity, self._store.claim_subject(identity, subject))
        if expected not in (None, subject):  # a node of an earlier release draws its subjects at random
            raise Unavailable("another node created this identity at the same moment; send the request again")
        return subject

    def _cached(self, identity: str, subject: str) -> str:
        if len(self._registered) >= _MOST_CACHED:
            self._registered.clear()
        self._registered[identity] = subject
        return subject
