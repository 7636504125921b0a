"""One DuckDB instance, to which a generation's shard files are attached. They share its memory limit."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from daicho.errors import Damaged, Unavailable

Connection = duckdb.DuckDBPyConnection

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "memory_limit": "192MB",
    "threads": 1,
    "python_enable_replacements": False,
    "allocator_bulk_deallocation_flush_threshold": "16MB",
}
# A checkpoint writes the last row group again, and a fetch scans the groups that it touches, so they are small.
_FILE_OPTIONS = "BLOCK_SIZE 32768, ROW_GROUP_SIZE 4096, STORAGE_VERSION 'latest'"
_DISK_FULL = ("No space left", "Disk quota", "File too large")


class UnreadableStore(Damaged):
    """DuckDB can't open or read the file."""


class Database:
    """A failed checkpoint leaves a file unusable, and some failures the whole instance. Files then attach again."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._config = _CONFIG | {"temp_directory": str(scratch)}
        self._lock = threading.RLock()
        self._instance: Connection | None = None
        self._names: dict[Path, str] = {}
        self._idle: dict[Path, list[Connection]] = {}
        self._recoveries = 0

    @contextmanager
    def connected(self, path: Path) -> Iterator[Connection]:
        """A connection on which plain names mean this file's tables. Its failures become Daicho's errors."""
        instance, recoveries = None, self._recoveries
        try:
            with self._lock:
                instance = self._instance = self._instance or duckdb.connect(config=self._config)
                idle = self._idle.setdefault(path, [])
                db = idle.pop() if idle else self._connect(instance, path)
            try:
                yield db
            except BaseException:
                db.close()  # which rolls back
                raise
            idle.append(db)
        except (duckdb.Error, UnicodeDecodeError) as error:
            with self._lock:
                if recoveries != self._recoveries:  # another thread has taken the file away, which is no damage
                    raise Unavailable("the read models were being opened again; it is safe to retry") from None
                if isinstance(error, duckdb.FatalException | duckdb.InternalException):
                    self._recoveries += 1
                    self._discard(instance)
                elif "been invalidated" in str(error):
                    self._recoveries += 1
                    self.detach(path)
            raise _translated(error) from None

    def name_of(self, path: Path) -> str:
        """The name by which a statement on another file's connection can reach this one."""
        with self.connected(path), self._lock:
            return self._names[path]

    def detach(self, path: Path) -> None:
        with self._lock, suppress(duckdb.Error):  # what can't be checkpointed stays in the write-ahead log
            for db in self._idle.pop(path, ()):
                db.close()
            if self._instance and (name := self._names.pop(path, None)):
                self._instance.execute(f"DETACH {name}")

    def clear_scratch(self) -> None:
        """Rows that did not fit in memory were put in scratch files, which keep them until they are empty."""
        if self._has_spilled():
            for path in list(self._names):
                with self._lock, suppress(UnreadableStore):
                    if path in self._names:
                        with self.connected(path) as db:
                            db.execute("CHECKPOINT")
            if self._has_spilled():
                raise Unavailable("DuckDB's scratch files are still in use")

    def close(self) -> None:
        self._discard(self._instance)

    def _has_spilled(self) -> bool:
        """DuckDB also leaves an empty file there, to say whose the folder is."""
        return any(not path.name.endswith("_owner") for path in self._scratch.glob("*"))

    def _connect(self, instance: Connection, path: Path) -> Connection:
        if path not in self._names:
            name, quoted = f"shard_{secrets.token_hex(6)}", str(path).replace("'", "''")
            instance.execute(f"ATTACH '{quoted}' AS {name} ({_FILE_OPTIONS})")
            self._names[path] = name
        return instance.cursor().execute(f"USE {self._names[path]}")

    def _discard(self, instance: Connection | None) -> None:
        with self._lock, suppress(duckdb.Error):
            if instance and instance is self._instance:
                self._instance, self._names, self._idle = None, {}, {}
                instance.close()


def _translated(error: Exception) -> Exception:
    """DuckDB's messages can quote values, so only the kind of failure goes on."""
    kind = type(error).__name__
    if any(words in str(error) for words in _DISK_FULL):
        return Unavailable("the disk that holds the read models is full")
    if isinstance(error, duckdb.OutOfMemoryException | duckdb.ConnectionException) or "been invalidated" in str(error):
        return Unavailable(f"the read models did not answer ({kind}); it is safe to retry")
    is_busy = isinstance(error, duckdb.TransactionException) and "CHECKPOINT" in str(error)
    if is_busy or "Unique file handle conflict" in str(error):  # a query still has the file as it was attached before
        return Unavailable("the read models are busy; it is safe to retry")
    if isinstance(error, duckdb.ParserException | duckdb.BinderException):
        return error
    return UnreadableStore(f"the read models can't be read ({kind}) and are being rebuilt")
