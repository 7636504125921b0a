"""A durable SQLite file shared by threads and processes, whose failures are Daicho's own errors."""

import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from daicho.errors import DaichoError, Damaged, Misconfigured, Unavailable

LOCK_TIMEOUT = 10.0


class SqliteFile:
    """One connection writes and a pool reads, so a read never waits behind a writer's sync."""

    def __init__(self, path: Path, what: str) -> None:
        self.name = f"the {what} at {path}"
        self._path = path.absolute()
        self._closed = False
        self._idle: deque[sqlite3.Connection] = deque()
        self._write_lock = threading.Lock()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Never open a file that exists: closing it would drop every lock that this process holds on it.
            with suppress(FileExistsError):
                path.touch(mode=0o600, exist_ok=False)
        except OSError as error:
            raise Misconfigured(
                f"cannot create {self.name} ({error.strerror}): use a writable folder with free space"
            ) from error
        with self._translated():
            self._writer = self._connect()
            try:
                self._prepare_writer()
            except sqlite3.Error:
                self._writer.close()
                raise

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """All the rows of one statement. It is on the path of every request, so it avoids context managers."""
        try:
            connection = self._borrow()
            try:
                return connection.execute(sql, parameters).fetchall()
            finally:
                self._give_back(connection)
        except sqlite3.Error as error:
            raise self._failure(error) from error

    @contextmanager
    def rows(self, sql: str, parameters: Sequence[object]) -> Iterator[sqlite3.Cursor]:
        """The rows of one statement, for a caller that may stop early."""
        with self._translated():
            connection = self._borrow()
            try:
                with closing(connection.execute(sql, parameters)) as cursor:
                    yield cursor
            finally:
                self._give_back(connection)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Hold the file's write lock. What was written is on disk when the block ends."""
        with self._write_lock, self._translated(), self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            yield self._writer

    def truncate_wal(self) -> None:
        """Overwrite the old pages and empty the write-ahead log, waiting for readers that still use them."""
        deadline = time.monotonic() + LOCK_TIMEOUT
        with self._write_lock, self._translated():
            # Another process's checkpoint makes this one give up at once, whatever the busy time-out.
            while self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    raise Unavailable(f"another program is holding a read open on {self.name}")
                time.sleep(0.01)

    def drop_cached_pages(self) -> None:
        """Each reading connection caches pages, and so would not see damage done to them on the disk."""
        self._close_idle()

    def close(self) -> None:
        self._closed = True
        self._close_idle()
        with self._write_lock:
            self._writer.close()

    def _connect(self) -> sqlite3.Connection:
        # With mode=rw, a file that was deleted under us is an error and not a new, empty database.
        uri = f"{self._path.as_uri()}?mode=rw"
        return sqlite3.connect(uri, uri=True, timeout=LOCK_TIMEOUT, isolation_level=None, check_same_thread=False)

    def _prepare_writer(self) -> None:
        deadline = time.monotonic() + LOCK_TIMEOUT
        while True:
            try:
                self._writer.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                # When two processes start together, this statement fails without waiting for the lock.
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        for pragma in ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON", "cache_size = -16384"):
            self._writer.execute(f"PRAGMA {pragma}")

    def _borrow(self) -> sqlite3.Connection:
        if self._closed:
            raise Unavailable(f"{self.name} is closed")
        try:
            return self._idle.pop()
        except IndexError:
            return self._connect()

    def _give_back(self, connection: sqlite3.Connection) -> None:
        self._idle.append(connection)
        if self._closed:
            self._close_idle()

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def _failure(self, error: sqlite3.Error) -> DaichoError:
        if self._closed:
            return Unavailable(f"{self.name} is closed")
        match _code(error):
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED | sqlite3.SQLITE_PROTOCOL:
                return Unavailable(f"{self.name} is locked by another process")
            case sqlite3.SQLITE_FULL:
                return Unavailable(f"the disk that holds {self.name} is full")
            case sqlite3.SQLITE_IOERR | sqlite3.SQLITE_NOMEM:
                return Unavailable(f"cannot use {self.name} ({error}): check the disk and its free space")
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                return Misconfigured(f"cannot write {self.name} ({error}): make the file and its folder writable")
            case None:  # Raised by the driver, for text that is not UTF-8; its message quotes that text.
                return Damaged(f"{self.name} holds an unreadable value: restore it from a backup")
            case _:
                return Damaged(f"{self.name} is damaged ({error}): restore it from a backup")


def _code(error: sqlite3.Error) -> int | None:
    """SQLite's primary result code, which is the low byte of the extended one."""
    code: int | None = getattr(error, "sqlite_errorcode", None)
    return None if code is None else code & 0xFF
