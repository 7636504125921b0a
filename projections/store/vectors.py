"""The LanceDB table of a generation. DuckDB is the authority: a vector counts only if its revision is current."""

import math
import os
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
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
_SUGGESTIONS = 200
_PROBES = 32
_FEWEST_TO_INDEX = 1000
_READERS_GRACE = timedelta(minutes=1)


class Vectors(NamedTuple):
    """The embedding of one version of an item: a row for each passage."""

    subject: str
    item_id: str
    revision: str
    matrix: NDArray[np.float32]


def _checksum(subject: str, item_id: str, revision: str, matrix: NDArray[np.float32]) -> int:
    return zlib.crc32(matrix.tobytes(), zlib.crc32(f"{subject}/{item_id}/{revision}".encode()))


class VectorStore:
    """Append-only. Writing a revision twice is harmless, which makes the step from the outbox idempotent."""

    def __init__(self, folder: Path) -> None:
        self.on_damage: Callable[[Damaged], None] = lambda damage: None
        self._folder = folder
        self._wants_index = self._has_index = False
        self._opened: Any = None
        self._opening = threading.Lock()
        self._writing = threading.Lock()

    def add(self, items: Sequence[Vectors]) -> None:
        if not items:
            return
        matrix = np.concatenate([item.matrix for item in items])
        rows = [
            {"subject": item.subject, "item_id": item.item_id, "revision": item.revision, "checksum": checksum}
            | {"passage": passage, "passages": len(item.matrix)}
            for item in items
            for checksum in [_checksum(*item)]
            for passage in range(len(item.matrix))
        ]
        vectors = pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])
        data = pa.Table.from_pylist(rows).append_column("vector", vectors)
        with self._writing, self._translated():
            table = self._table(create_like=data)
            table.add(data)
            if table.version % _APPENDS_PER_COMPACTION == 0:
                table.optimize(cleanup_older_than=_READERS_GRACE, compaction_options=_COMPACTION)

    def of(self, subject: str | None) -> Iterator[Vectors]:
        """The intact vectors of one subject, or of all, streamed. Damaged ones are reported and left out."""
        partial: dict[str, dict[int, NDArray[np.float32]]] = {}
        with self._translated():
            if (table := self._table()) is None:
                return
            query = table.search() if subject is None else table.search().where(f"subject = '{_plain(subject)}'")
            for batch in query.limit(None).to_batches(4096):
                if not batch.num_rows:
                    continue
                matrix = batch["vector"].flatten().to_numpy().reshape(batch.num_rows, -1)
                names = ("subject", "item_id", "revision", "checksum", "passage", "passages")
                columns = zip(*(batch[name].to_pylist() for name in names), matrix, strict=True)
                for owner, item_id, revision, checksum, passage, passages, vector in columns:
                    found = partial.setdefault(revision, {})
                    found[passage] = vector
                    if len(found) == passages:
                        item = Vectors(owner, item_id, revision, np.array([found[n] for n in sorted(found)]))
                        del partial[revision]
                        if _checksum(*item) == checksum:
                            yield item
                        else:
                            self.on_damage(Damaged("a vector does not match its checksum"))

    def nearest(self, subject: str, vector: NDArray[np.float32]) -> list[tuple[str, str, float]]:
        """The item id, revision and cosine of a subject's nearest passages. A scan, until `build_index` has run."""
        self._wants_index = True
        with self._translated():
            if (table := self._table()) is None:
                return []
            search = table.search(vector).distance_type("cosine").nprobes(_PROBES).limit(_SUGGESTIONS)
            search = search.where(f"subject = '{_plain(subject)}'", prefilter=True)
            found = search.select(["item_id", "revision", "_distance"]).to_arrow().to_pylist()
        return [(row["item_id"], row["revision"], 1 - row["_distance"]) for row in found]

    def build_index(self) -> None:
        """Build the ANN index, if `nearest` has been used and there is none. Compaction keeps it up to date."""
        if self._has_index or not self._wants_index:
            return
        with self._writing, self._translated():
            if (table := self._table()) is None or (rows := table.count_rows()) < _FEWEST_TO_INDEX:
                return
            from lancedb.index import Bitmap, IvfSq

            indexed = {column for index in table.list_indices() for column in index.columns}
            if "subject" not in indexed:
                table.create_index("subject", config=Bitmap())
            if "vector" not in indexed:
                table.create_index("vector", config=IvfSq(distance_type="cosine", num_partitions=math.isqrt(rows) // 2))
            self._has_index = True

    def warm_up(self) -> None:
        """Pay for the import now, and not on a request."""
        _lancedb()

    def _table(self, create_like: pa.Table | None = None) -> Any:
        """None until there is one. Importing LanceDB takes two seconds, so it waits for a need."""
        with self._opening:
            exists = (self._folder / f"{_TABLE}.lance").exists()
            if self._opened is None and (exists or create_like is not None):
                lancedb = _lancedb()
                database = lancedb.connect(self._folder, session=lancedb.Session(64 << 20, 32 << 20))
                if create_like is not None and not (exists and _has_version(self._folder)):
                    self._opened = database.create_table(_TABLE, schema=create_like.schema, mode="overwrite")
                elif _has_version(self._folder):
                    self._opened = database.open_table(_TABLE)
            return self._opened

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except DaichoError:
            raise
        except Exception as error:  # LanceDB's failures arrive as RuntimeError, ValueError, OSError and Arrow's own
            if "No space left" in str(error):
                raise Unavailable("the disk that holds the vectors is full") from None
            damage = Damaged(f"the vector files can't be used ({type(error).__name__}) and are being rebuilt")
            self.on_damage(damage)
            raise damage from error


def _lancedb() -> Any:
    os.environ.setdefault("LANCEDB_LOG", "error")  # or it warns of each table that it creates
    import lancedb

    return lancedb


def _has_version(folder: Path) -> bool:
    """A crash while the table was being created leaves a folder with no manifest."""
    return any((folder / f"{_TABLE}.lance" / "_versions").glob("*.manifest"))


def _plain(subject: str) -> str:
    """LanceDB's filters take no parameters. Subjects are ids of our own making, and this holds them to that."""
    if not subject.replace("_", "").isalnum():
        raise ValueError("not a subject id")
    return subject
