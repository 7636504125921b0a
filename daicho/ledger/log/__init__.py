"""What the rest of Daicho knows of the log: ordered partitions of opaque records."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from daicho.errors import Invalid

MAX_RECORD_BYTES = 1_000_000


class Position(NamedTuple):
    """A record's place. Offsets rise within a partition, and may have gaps."""

    partition: int
    offset: int

    def __str__(self) -> str:
        return f"{self.partition}-{self.offset}"

    @classmethod
    def parse(cls, token: str) -> "Position":
        """Read the form that `str` gives."""
        parts = token.split("-")
        if len(parts) != 2 or not all(part.isascii() and part.isdigit() and len(part) < 19 for part in parts):
            raise Invalid("after: not a position that a write returned")
        return cls(int(parts[0]), int(parts[1]))


class Entry(NamedTuple):
    """A record as the log holds it. The key is the subject id."""

    position: Position
    key: str
    value: bytes


class LogReader(Protocol):
    """A cursor over the partitions, for one thread."""

    def read(self, limit: int, timeout: float) -> list[Entry]:
        """The next entries, as soon as there are any; none once `timeout` seconds have passed.

        Raises Damaged if the log no longer holds the offset to be read, or holds it in a corrupt form.
        """

    def interrupt(self) -> None:
        """Ask, from any thread, that reads wait no longer. It is a hint: one under way may wait out its time-out."""

    def close(self) -> None: ...


class Log(Protocol):
    """An append-only log, safe to share among threads. Calls raise Unavailable when it can't be reached."""

    @property
    def partitions(self) -> int: ...

    def partition_of(self, key: str) -> int: ...

    def append(self, records: Sequence[tuple[str, bytes]]) -> list[Position]:
        """Durably append (key, value) pairs, keeping the order within a key. After a failure any may have landed."""

    def end(self, partition: int) -> int:
        """One past the last acknowledged offset, whoever wrote it; 0 if the partition is empty."""

    def reader(self, offsets: Mapping[int, int], only: Collection[int] | None = None) -> LogReader:
        """Read each partition, or `only` some, from the given offset, or from 0 where none is given."""

    def close(self) -> None: ...
