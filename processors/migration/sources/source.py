"""Another memory system, seen as rows of text that each belong to one identity and one domain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

from daicho.errors import Conflict


class WriteRefused(Conflict):
    """The other system answered that it did not write. After any other failure, it may have."""


@dataclass(frozen=True, slots=True)
class Row:
    """`key` names it in its system, and must not give its text away. It is not checked until it meets the gate."""

    key: str
    identity: str | None
    domain: str
    content: str
    attributes: dict[str, Any] = field(default_factory=dict)
    at: datetime | str | None = None


class Source(Protocol):
    """Safe to share among threads. Its failures are Daicho's own errors, and quote no row, address or password."""

    name: str

    def check(self) -> None:
        """Raise unless it can be read, searched and written as it is mapped."""

    def holds(self, identity: str, domain: str | None = None) -> bool:
        """Whether it has a place for this identity's rows."""

    def count(self) -> int:
        """About how many rows it has."""

    def pages(self) -> Iterator[Sequence[Row]]:
        """All its rows. Each page is read when it is asked for."""

    def get(self, keys: Sequence[str]) -> list[Row]:
        """Those of these rows that it still has."""

    def search(self, identity: str, domains: frozenset[str] | None, query: str, limit: int) -> list[Row]:
        """What its own search finds, best first."""

    def insert(self, row: Row) -> Row:
        """Add a row, and return it as `pages` will."""

    def rewrite(self, row: Row, content: str) -> Row:
        """Give a row other text, and return it as `pages` will. Its key may change."""

    def delete(self, keys: Sequence[str]) -> None: ...

    def clear(self, identity: str) -> None:
        """Delete all of an identity's rows."""

    def close(self) -> None: ...
