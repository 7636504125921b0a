"""The statements that read and write one shard's DuckDB file. What is read back is not checked here."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daicho.errors import Unavailable
from daicho.projections.store.files.database import Connection, Database, UnreadableStore
from daicho.projections.store.files.records import Row
from daicho.projections.store.files.versions import Version
from daicho.projections.store.manifest import write_whole

FILE_NAME = "shard.duckdb"

_TABLES = Path(__file__).parents[1] / "tables.sql"
_RECORD = ", ".join(Row._fields)
_ENVELOPE = ", ".join(Row._fields[: Row._fields.index("payload_type") + 1])
_VERSION = ", ".join(Version._fields)
_PAGE_ROWS = 2000
_PAGE_BYTES = 8 << 20
_MOST_LITERALS = 200
_HASHES = {"id_hash", "command_hash"}

Table = tuple[Sequence[str], Sequence[Sequence[object]]]
"""Column names, and rows."""


@dataclass(frozen=True)
class Where:
    """An SQL condition and the values of its placeholders."""

    sql: str
    values: tuple[object, ...] = ()

    def __and__(self, other: "Where") -> "Where":
        return Where(f"({self.sql}) AND ({other.sql})", self.values + other.values)


def among(column: str, numbers: Collection[int]) -> Where:
    """The bounds let DuckDB pass over most row groups."""
    if not len(numbers):
        return Where("false")
    bounds = f"{column} BETWEEN {min(numbers):d} AND {max(numbers):d}"
    listed = ", ".join(map("{:d}".format, numbers))
    if len(numbers) <= _MOST_LITERALS:
        return Where(f"{bounds} AND {column} IN ({listed})")
    kind = "UBIGINT" if column in _HASHES else "BIGINT"
    return Where(f"{bounds} AND {column} IN (SELECT unnest(?::VARCHAR::{kind}[]))", (f"[{listed}]",))


def page_of(sizes: Mapping[int, int], *, newest_first: bool = False) -> list[int]:
    """The offsets of as many records as are safe to read at once."""
    offsets = sorted(sizes, reverse=newest_first)[:_PAGE_ROWS]
    return offsets[: 1 + int(np.searchsorted(np.cumsum([sizes[offset] for offset in offsets]), _PAGE_BYTES))]


def is_last_page(page: Sequence[int], sizes: Mapping[int, int]) -> bool:
    return len(page) == len(sizes) < _PAGE_ROWS


class ShardFile:
    """The file is made by the first write. `on_damage` is told when DuckDB can't read it, before the read fails."""

    def __init__(self, database: Database, folder: Path, on_damage: Callable[[], None]) -> None:
        self.path = folder / FILE_NAME
        self.exists = self.path.exists()
        self.was_found = self.exists
        """Whether an earlier process may have written to it, and so have left part of a commit behind."""
        self._database = database
        self._on_damage = on_damage

    @contextmanager
    def connected(self) -> Iterator[Connection]:
        try:
            with self._database.connected(self.path) as db:
                yield db
        except UnreadableStore:
            self._on_damage()
            raise

    @property
    def name(self) -> str:
        """What another file's statements call this one."""
        return self._database.name_of(self.path)

    def create(self) -> None:
        if not self.exists:
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                write_whole(self.path, _empty_file())
            except OSError as error:
                raise Unavailable(f"the read models can't be written: {error.strerror}") from None
            self.exists = True

    def close(self) -> None:
        self._database.detach(self.path)

    def query(self, sql: str, values: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        if not self.exists:
            return []
        with self.connected() as db:
            return db.execute(sql, values).fetchall()

    def table(self, sql: str, values: Sequence[object] = ()) -> pa.Table:
        with self.connected() as db:
            return db.sql(sql, params=values).to_arrow_table()

    def write(self, tables: Mapping[str, Table], closed_jobs: Sequence[tuple[str, Sequence[Sequence[object]]]]) -> None:
        """In one transaction, delete the jobs that each condition joins to its rows `c`, and then append."""
        self.create()
        with self.connected() as db:
            db.begin()
            for condition, rows in closed_jobs:
                names = [f"c{number}" for number in range(len(rows[0]))]
                _execute_on(db, f"DELETE FROM jobs USING incoming WHERE {condition}", names, rows)
            for table, (columns, rows) in tables.items():
                if rows:
                    _execute_on(db, f"INSERT INTO {table} BY NAME FROM incoming", columns, rows)
            db.commit()

    def append(self, table: str, rows: pa.Table) -> None:
        with self.connected() as db:
            db.from_arrow(rows).insert_into(table)

    def extent(self) -> tuple[int, int]:
        """One past the last record's offset, and how many rows the file has."""
        found = self.query(
            "SELECT coalesce(max(log_offset) + 1, 0), count(*) + (SELECT count(*) FROM versions) FROM records"
        )
        return found[0] if found else (0, 0)

    def read_through(self) -> None:
        """Have DuckDB check each block of the tables against its checksum."""
        for table in ("records", "versions", "jobs"):
            self.query(f"SELECT bit_xor(hash(COLUMNS(*))) FROM {table}")

    def key_hashes(self) -> NDArray[np.uint64]:
        """Those of every command and id."""
        if not self.exists:
            return np.zeros(0, np.uint64)
        sql = "SELECT command_hash FROM records WHERE part = 0 UNION ALL SELECT id_hash FROM versions"
        return np.asarray(self.table(sql)[0].to_numpy(), np.uint64)

    def records(self, where: Where, *, payloads: bool = True) -> list[Row]:
        """Whole records, in order. The condition must be one that all the parts of a record meet alike."""
        columns = _RECORD if payloads else _ENVELOPE
        found = self.query(f"SELECT log_offset, part, {columns} FROM records WHERE {where.sql}", where.values)
        found.sort(key=itemgetter(0, 1))
        return [Row.joined([Row(*part[2:]) for part in parts]) for _, parts in groupby(found, itemgetter(0))]

    def sizes(self, where: Where, *, newest_first: bool = False) -> dict[int, int]:
        """By offset, those of the first records that have a part which meets a condition. Give them to `page_of`."""
        order = "DESC" if newest_first else "ASC"
        sql = f"SELECT DISTINCT log_offset, size FROM records WHERE {where.sql} ORDER BY log_offset {order}"
        return dict(self.query(f"{sql} LIMIT {_PAGE_ROWS}", where.values))

    def pages(self, where: Where) -> Iterator[list[Row]]:
        """All the records that meet a condition, in order."""
        last = -1
        while page := page_of(self.sizes(where & Where("log_offset > ?", (last,)))):
            yield self.records(among("log_offset", page))
            last = page[-1]

    def versions(self, where: Where) -> list[Version]:
        return list(map(Version._make, self.query(f"SELECT {_VERSION} FROM versions WHERE {where.sql}", where.values)))

    def newest_versions(self, id_hashes: Collection[int]) -> list[Version]:
        """The last version of each item, of any kind, that has one of these ids."""
        where = among("id_hash", id_hashes)
        newest = f"SELECT arg_max(rowid, log_offset) FROM versions WHERE {where.sql} GROUP BY id_hash, kind"
        rows = [row for (row,) in self.query(newest, where.values)] if id_hashes else []
        return self.versions(among("rowid", rows)) if rows else []


@cache
def _empty_file() -> bytes:
    """Copying it takes a tenth of the time that defining the views does."""
    with TemporaryDirectory() as folder, closing(Database(Path(folder, "scratch"))) as database:
        with database.connected(path := Path(folder, FILE_NAME)) as db:
            db.execute(f"BEGIN; {_TABLES.read_text()} COMMIT; CHECKPOINT")
        database.detach(path)
        return path.read_bytes()


def _execute_on(db: Connection, sql: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Run a statement with these rows as the table `incoming`."""
    values = zip(columns, zip(*rows, strict=True), strict=True)
    db.register(
        "incoming", pa.table({name: pa.array(each, pa.uint64() if name in _HASHES else None) for name, each in values})
    )
    db.execute(sql)
    db.unregister("incoming")
