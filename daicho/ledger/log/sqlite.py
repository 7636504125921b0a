"""The embedded log: one partition in one SQLite file."""

import threading
import time
import zlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from daicho.errors import Damaged, Misconfigured
from daicho.ledger.log import Entry, LogReader, Position
from daicho.ledger.log.record_size import check_sizes
from daicho.ledger.sqlite_file import SqliteFile

FORMAT = 1
POLL_SECONDS = 0.5  # Another process's append sends no signal, until somebody here asks where the log ends.
BATCH_BYTES = 16 << 20

# SQLite notices a broken page but not a flipped byte in a value, so each record has a checksum, as in Kafka.
TABLE = "CREATE TABLE records (position INTEGER PRIMARY KEY, key TEXT NOT NULL, value BLOB NOT NULL, crc INTEGER)"
END = "SELECT coalesce(max(position) + 1, 0) FROM records"
APPEND = "INSERT INTO records VALUES (?, ?, ?, ?)"
READ = "SELECT position, key, value, crc FROM records WHERE position >= ? ORDER BY position LIMIT ?"


class SqliteLog:
    """A log whose offsets run from 0 with no gaps. Several processes may open one file."""

    def __init__(self, path: Path) -> None:
        self._file = SqliteFile(path, "ledger")
        self._appends = _Appends()
        try:
            self._create_table()
        except BaseException:
            self._file.close()
            raise

    @property
    def partitions(self) -> int:
        return 1

    def partition_of(self, key: str) -> int:
        return 0

    def append(self, records: Sequence[tuple[str, bytes]]) -> list[Position]:
        check_sizes(records)
        if not records:
            return []
        with self._file.transaction() as connection:
            (start,) = connection.execute(END).fetchone()
            rows = [(offset, key, value, _checksum(key, value)) for offset, (key, value) in enumerate(records, start)]
            connection.executemany(APPEND, rows)
        self._appends.announce(start + len(records))
        return [Position(0, offset) for offset in range(start, start + len(records))]

    def end(self, partition: int) -> int:
        end = int(self._file.query(END)[0][0]) if partition == 0 else 0
        if end > self._appends.end:
            self._appends.announce(end)
        return end

    def reader(self, offsets: Mapping[int, int], only: Collection[int] | None = None) -> LogReader:
        self._file.drop_cached_pages()  # so that a check of the ledger reads what is on the disk now
        return _Reader(self._file, self._appends, offsets.get(0, 0))

    def close(self) -> None:
        self._file.close()
        self._appends.announce()

    def _create_table(self) -> None:
        with self._file.transaction() as connection:
            (found,) = connection.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise Misconfigured(f"{self._file.name} has format {found}, newer than {FORMAT}: upgrade Daicho")
            if found == 0:
                connection.execute(TABLE)
                connection.execute(f"PRAGMA user_version = {FORMAT}")


class _Appends:
    """Counts the appends that this process knows of, so that a reader misses none between its query and its wait."""

    def __init__(self) -> None:
        self.count = self.end = 0
        self._changed = threading.Condition()

    def announce(self, end: int = 0) -> None:
        with self._changed:
            self.count, self.end = self.count + 1, max(end, self.end)
            self._changed.notify_all()

    def wait_past(self, count: int, timeout: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.count > count, timeout)


class _Reader:
    def __init__(self, file: SqliteFile, appends: _Appends, offset: int) -> None:
        self._file = file
        self._appends = appends
        self._next = offset
        self._seen = -1
        self._poll_at = 0.0
        self._interrupted = False

    def read(self, limit: int, timeout: float) -> list[Entry]:
        deadline = time.monotonic() + timeout
        while True:
            is_due = time.monotonic() >= self._poll_at
            if is_due or self._seen != self._appends.count or self._next < self._appends.end:
                seen = self._appends.count
                entries = self._fetch(limit)
                if not entries and (end := self._file.query(END)[0][0]) < self._next:
                    raise Damaged(
                        f"{self._file.name} ends at offset {end}, before offset {self._next}: records are lost"
                    )
                self._seen, self._next = seen, self._next + len(entries)
                if entries:
                    return entries
                self._poll_at = time.monotonic() + POLL_SECONDS
            if (now := time.monotonic()) >= deadline or self._interrupted:
                return []
            self._appends.wait_past(self._seen, min(deadline, self._poll_at) - now)

    def interrupt(self) -> None:
        self._interrupted = True
        self._appends.announce()

    def close(self) -> None:
        """A reader holds nothing between reads."""

    def _fetch(self, limit: int) -> list[Entry]:
        """The intact records from the cursor on. Damage is raised only once those before it have been read."""
        entries: list[Entry] = []
        size = 0
        try:
            with self._file.rows(READ, (self._next, limit)) as rows:
                for expected, (offset, key, value, crc) in enumerate(rows, self._next):
                    typed = isinstance(key, str) and isinstance(value, bytes)
                    if offset != expected or not typed or crc != _checksum(key, value):
                        fault = "missing from" if offset != expected else "corrupt in"
                        raise Damaged(f"record 0-{expected} is {fault} {self._file.name}: restore it from a backup")
                    entries.append(Entry(Position(0, offset), key, value))
                    size += len(value)
                    if size >= BATCH_BYTES:
                        break
        except Damaged:
            if not entries:
                raise
        return entries


def _checksum(key: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key.encode()))
