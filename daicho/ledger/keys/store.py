"""What the rest of Daicho knows of the key store: wrapped keys, identity names and credentials."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Protocol

from daicho.ledger.keys.links import LinkTable

NODE_SETTINGS = "node."
"""What starts the names of the settings in which the nodes describe themselves. No backup keeps them."""


class StoredKey(NamedTuple):
    """A wrapped key, or the tombstone that names the erasure which destroyed it."""

    id: str
    subject: str
    epoch: int
    wrapped: bytes | None
    erased_by: str | None = None


@dataclass(frozen=True, slots=True)
class Credential:
    """An API key, less its secret. `domains` is None where it may use them all."""

    id: str
    secret_hash: bytes
    identity: str
    role: str
    domains: tuple[str, ...] | None
    label: str
    created_at: datetime
    revoked_at: datetime | None = None
    requires_identity: bool = False


@dataclass(frozen=True, slots=True)
class Grant:
    """Lets the credentials of `holder` act as `identity`, with no more than `role`."""

    holder: str
    identity: str
    role: str


@dataclass(frozen=True, slots=True)
class PrefixGrant:
    """A grant for every identity whose name starts with `prefix`. `id` stands for it where no name may."""

    holder: str
    prefix: str
    role: str
    id: str


class KeyStore(Protocol):
    """Safe to share among threads and processes. A write is durable on return; outages raise Unavailable."""

    @property
    def links(self) -> LinkTable: ...

    def setting(self, name: str) -> bytes | None: ...

    def claim(self, name: str, value: bytes) -> bytes:
        """Store a setting unless it has a value, and return the value that stands."""

    def swap_setting(self, name: str, expected: bytes | None, value: bytes | None) -> bool:
        """Set `value` if the setting is `expected`, where None means absent, and say whether it is now `value`.

        So a repeat is also true. Where only one caller may win, each must offer a value of its own.
        """

    def settings(self, prefix: str = "") -> dict[str, bytes]:
        """Those whose names start with `prefix`."""

    def subject(self, identity: str) -> str | None: ...

    def claim_subject(self, identity: str, subject: str) -> str:
        """Give an identity its opaque id unless it has one, and return the id that stands."""

    def subjects(self) -> dict[str, str]:
        """Every identity's subject, by name."""

    def subjects_from(self, first: str) -> Iterator[tuple[str, str]]:
        """The names from `first` on, each with its subject, streamed in order of code points."""

    def names(self, subjects: Collection[str]) -> dict[str, str]:
        """The name of each of these subjects that has one."""

    def add_keys(self, keys: Sequence[StoredKey]) -> None:
        """Store keys in one transaction. An id that is taken, even by a tombstone, keeps what it has."""

    def keys(self, ids: Collection[str]) -> dict[str, StoredKey]:
        """The keys and tombstones among `ids`."""

    def all_keys(self) -> Iterator[StoredKey]:
        """Every key and tombstone, streamed."""

    def destroy(self, ids: Collection[str], erasure_id: str) -> None:
        """Replace keys with tombstones, leaving no copy that the back end lets us reach. Old tombstones stay."""

    def destroy_epochs(self, subject: str, through: int, erasure_id: str) -> None:
        """Destroy every key of a subject whose epoch is `through` or earlier."""

    def add_credential(self, credential: Credential) -> None:
        """Store a credential unless its id is taken."""

    def credential(self, id: str) -> Credential | None: ...

    def credentials(self) -> list[Credential]: ...

    def revoke(self, id: str, at: datetime) -> bool:
        """Revoke a credential, keeping the first time if it already was. False if there is none."""

    def put_grant(self, grant: Grant) -> None: ...

    def grant(self, holder: str, identity: str) -> Grant | None: ...

    def grants(self, holder: str | None = None) -> list[Grant]: ...

    def remove_grant(self, holder: str, identity: str) -> bool: ...

    def put_prefix_grant(self, grant: PrefixGrant) -> None:
        """Store a grant. One that the holder already has for the prefix takes the new role and keeps its id."""

    def prefix_grants(self, holder: str | None = None) -> list[PrefixGrant]: ...

    def remove_prefix_grant(self, holder: str, prefix: str) -> bool: ...

    def close(self) -> None: ...
