"""A shard's vectors. One counts only if its record holds an item's current text.

They gather in the shard's DuckDB file, and move to its LanceDB table in large batches. Small appends would slow that
table's reads, and importing LanceDB takes longer than all else that a command does to start.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from daicho.errors import DaichoError, Damaged, Unavailable
from daicho.projections.store.files.shard_file import ShardFile, Where
from daicho.projections.store.vectors import Vectors

_TABLE = "vectors"
_NUMBERS = Vectors._fields[1:-1]
_COLUMNS = ["subject", *_NUMBERS, "checksum", "vector"]
_MOST_RECENT_BYTES = 12 << 20
_BATCH = 4096


class VectorStore:
    """Append-only, with the newest in memory until `flush`. Storing an item twice is harmless."""

    def __init__(self, file: ShardFile, on_damage: Callable[[], None]) -> None:
        self._file = file
        self._folder = file.path.with_name("vectors")
        self._on_damage = on_damage
        self._unflushed: list[Vectors] = []
        self._recent_rows: int | None = None
        self._opened: Any = None
        self._lock = threading.Lock()
        self._flushing = threading.Lock()

    @property
    def has_table(self) -> bool:
        """Whether any are in LanceDB. A crash while the table was being created leaves a folder with no manifest."""
        return self._opened is not None or any((self._folder / f"{_TABLE}.lance" / "_versions").glob("*.manifest"))

    @property
    def unflushed(self) -> int:
        return sum(each.rows for each in self._unflushed)

    def add(self, vectors: Vectors) -> None:
        if vectors.rows:
            with self._lock:
                self._unflushed = [*self._unflushed, vectors]

    def flush(self) -> None:
        with self._flushing:
            if not (waiting := self._unflushed):
                return
            vectors = Vectors.joined(waiting)
            self._file.create()
            if self._recent_rows is None:
                [(self._recent_rows,)] = self._file.query("SELECT count(*) FROM recent_vectors")
            rows = (self._recent_rows or 0) + vectors.rows
            if rows * vectors.matrix[0].nbytes < _MOST_RECENT_BYTES:
                self._file.append("recent_vectors", _as_table(vectors, as_bytes=True))
                self._recent_rows = rows
            else:
                self._append_to_table(Vectors.joined([*self._recent(None), vectors]))
                self._file.query("TRUNCATE recent_vectors")
                self._recent_rows = 0
            with self._lock:
                self._unflushed = self._unflushed[len(waiting) :]

    def read(self, subject: str | None = None) -> Iterator[Vectors]:
        """The intact vectors of one subject, or of all, streamed. Damaged ones are reported and left out.

        The places are read in the order in which a vector passes through them, so a flush meanwhile hides none.
        """
        yield from (each.belonging_to([subject]) if subject else each for each in self._unflushed)
        yield from self._recent(subject)
        if self.has_table:
            yield from self._whole_items(self._batches(subject))

    def _recent(self, subject: str | None) -> list[Vectors]:
        if not self._file.exists:
            return []
        where = Where("subject = ?", (subject,)) if subject else Where("true")
        table = self._file.table(f"SELECT {', '.join(_COLUMNS)} FROM recent_vectors WHERE {where.sql}", where.values)
        with self._translated():
            return list(
                self._whole_items(map(self._checked, table.combine_chunks().to_batches() if len(table) else ()))
            )

    def _append_to_table(self, vectors: Vectors) -> None:
        with self._translated():
            if self.has_table:
                self._table().add(_as_table(vectors))
            else:
                self._opened = connect(self._folder).create_table(_TABLE, _as_table(vectors), mode="overwrite")

    def _batches(self, subject: str | None) -> Iterator[Vectors]:
        with self._translated():
            query = self._table().search()
            query = query.where(f"subject = '{_plain(subject)}'") if subject else query
            yield from (self._checked(batch) for batch in query.limit(None).to_batches(_BATCH) if batch.num_rows)

    def _checked(self, batch: pa.RecordBatch) -> Vectors:
        if pa.types.is_binary((column := batch["vector"]).type):
            numbers = np.frombuffer(b"".join(column.to_numpy(zero_copy_only=False)), np.float32)
        else:
            numbers = column.flatten().to_numpy()
        matrix = numbers.reshape(batch.num_rows, -1)
        vectors = Vectors._make([batch["subject"], *(batch[name].to_numpy() for name in _NUMBERS), matrix])
        if not (intact := vectors.checksums() == batch["checksum"].to_numpy()).all():
            self._on_damage()
        return vectors.where(intact)

    @staticmethod
    def _whole_items(batches: Iterable[Vectors]) -> Iterator[Vectors]:
        """Holds back an item that goes on in the next batch, and drops one that has lost a row."""
        rest: Vectors | None = None
        for batch in batches:
            batch = Vectors.joined([rest, batch]) if rest and rest.rows else batch
            if batch.rows:
                item = np.cumsum((batch.passage == 0) | (np.diff(batch.log_offset, prepend=-1) != 0))
                whole = np.bincount(item)[item] == batch.passages
                rest = batch.where(~whole & (item == item[-1]))
                yield batch.where(whole)

    def _table(self) -> Any:
        with self._lock:
            if self._opened is None:
                self._opened = connect(self._folder).open_table(_TABLE)
            return self._opened

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except DaichoError:
            raise
        except Exception as error:  # LanceDB's failures arrive as RuntimeError, ValueError, OSError and Arrow's own
            if "No space left" in str(error) or "File too large" in str(error):
                raise Unavailable("the disk that holds the vectors is full") from None
            self._on_damage()
            raise Damaged(f"the vector files can't be used ({type(error).__name__}) and are being rebuilt") from error


def _as_table(vectors: Vectors, *, as_bytes: bool = False) -> pa.Table:
    """DuckDB stores bytes much faster than lists of numbers."""
    if as_bytes:
        column = pa.array([row.tobytes() for row in vectors.matrix], pa.binary())
    else:
        column = pa.FixedSizeListArray.from_arrays(vectors.matrix.ravel(), vectors.matrix.shape[1])
    return pa.table([*vectors[:-1], vectors.checksums(), column], _COLUMNS)


def connect(folder: Path) -> Any:
    lancedb, session = load_lancedb()
    return lancedb.connect(folder, session=session)


@cache
def load_lancedb() -> tuple[Any, Any]:
    """The module, whose import is slow enough to wait for a need, and the caches that all tables share."""
    os.environ.setdefault("LANCEDB_LOG", "error")  # or it warns of each table that it creates
    import lancedb

    return lancedb, lancedb.Session(8 << 20, 32 << 20)


def _plain(subject: str) -> str:
    """LanceDB's filters take no parameters. Subjects are ids of our own making, and this holds them to that."""
    if not subject.replace("_", "").isalnum():
        raise ValueError("not a subject id")
    return subject
