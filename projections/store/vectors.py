"""A shard's LanceDB table. DuckDB is the authority: a vector counts only if its record holds an item's current text."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daicho.errors import DaichoError, Damaged, Unavailable

_TABLE = "vectors"
_APPENDS_PER_COMPACTION = 64
# By default each compaction would rewrite up to a million rows, which is the whole table.
_COMPACTION = {"target_rows_per_fragment": 16_384, "num_threads": 1, "batch_size": 2048, "io_buffer_size": 16 << 20}
_READERS_GRACE = timedelta(minutes=10)
_BATCH = 4096
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Vectors(NamedTuple):
    """The vectors of whole items, as columns with a row for each passage. An item's rows are consecutive."""

    subject: pa.Array
    log_offset: NDArray[np.int64]
    passage: NDArray[np.int32]
    passages: NDArray[np.int32]
    matrix: NDArray[np.float32]

    @classmethod
    def of(cls, items: Sequence[tuple[str, int, NDArray[np.float32]]]) -> "Vectors":
        """From each item's subject, its record's offset, and its matrix."""
        subjects, offsets, matrices = zip(*items, strict=True)
        counts = np.array([len(matrix) for matrix in matrices], np.int32)
        owner = np.repeat(np.arange(len(items)), counts)
        passage = (np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]).astype(np.int32)
        matrix = np.concatenate(matrices, dtype=np.float32)
        return cls(pa.array(subjects).take(owner), np.array(offsets, np.int64)[owner], passage, counts[owner], matrix)

    @classmethod
    def joined(cls, parts: Sequence["Vectors"]) -> "Vectors":
        subjects, *columns = zip(*parts, strict=True)
        return cls(pa.concat_arrays(subjects), *map(np.concatenate, columns))

    @property
    def rows(self) -> int:
        return len(self.log_offset)

    def where(self, mask: NDArray[np.bool_]) -> "Vectors":
        if mask.all():
            return self
        return Vectors._make([self.subject.filter(mask), *(column[mask] for column in self[1:])])

    def belonging_to(self, subjects: Iterable[str]) -> "Vectors":
        wanted, coded = set(subjects), self.subject.dictionary_encode()
        return self.where(
            np.array([each in wanted for each in coded.dictionary.to_pylist()], np.bool_)[coded.indices.to_numpy()]
        )

    def checksums(self) -> NDArray[np.int64]:
        sums = self.matrix.view(np.uint32).sum(axis=1, dtype=np.uint64)
        for column in (self.log_offset, self.passage, self.passages):
            sums = sums * _ODD + column.astype(np.uint64)
        return np.asarray(sums.view(np.int64))


class VectorStore:
    """Append-only, with the newest in memory until `flush`. Storing an item twice is harmless."""

    def __init__(self, folder: Path, on_damage: Callable[[], None]) -> None:
        self._folder = folder
        self._on_damage = on_damage
        self._unflushed: list[Vectors] = []
        self._opened: Any = None
        self._lock = threading.Lock()
        self._flushing = threading.Lock()

    @property
    def exists(self) -> bool:
        """A crash while the table was being created leaves a folder with no manifest."""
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
            column = pa.FixedSizeListArray.from_arrays(vectors.matrix.ravel(), vectors.matrix.shape[1])
            data = pa.table([*vectors[:-1], vectors.checksums(), column], [*Vectors._fields[:-1], "checksum", "vector"])
            with self._translated():
                if not self.exists:
                    self._opened = connect(self._folder).create_table(_TABLE, data, mode="overwrite")
                else:
                    (table := self._table()).add(data)
                    if table.version % _APPENDS_PER_COMPACTION == 0:
                        table.optimize(cleanup_older_than=_READERS_GRACE, compaction_options=_COMPACTION)
            with self._lock:
                self._unflushed = self._unflushed[len(waiting) :]

    def read(self, subject: str | None = None) -> Iterator[Vectors]:
        """The intact vectors of one subject, or of all, streamed. Damaged ones are reported and left out."""
        unflushed = self._unflushed
        if self.exists:
            yield from self._whole_items(self._batches(subject))
        yield from (each.belonging_to([subject]) if subject else each for each in unflushed)

    def _batches(self, subject: str | None) -> Iterator[Vectors]:
        with self._translated():
            query = self._table().search()
            query = query.where(f"subject = '{_plain(subject)}'") if subject else query
            for batch in query.limit(None).to_batches(_BATCH):
                if batch.num_rows:
                    matrix = batch["vector"].flatten().to_numpy().reshape(batch.num_rows, -1)
                    numbers = (batch[name].to_numpy() for name in Vectors._fields[1:-1])
                    vectors = Vectors._make([batch["subject"], *numbers, matrix])
                    if not (intact := vectors.checksums() == batch["checksum"].to_numpy()).all():
                        self._on_damage()
                    yield vectors.where(intact)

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
