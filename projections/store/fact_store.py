"""The DuckDB file of a generation.

Facts are staged in memory and committed in batches, and every query commits what is staged first. A crash loses only
what the ledger will give again, because the cursors are committed with the facts.
"""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, get_args

import duckdb
import pyarrow as pa

from daicho.errors import Damaged, Unavailable
from daicho.ledger.log.chain import FIRST_LINK
from daicho.projections.fold.admission import Head
from daicho.projections.fold.fact import DamagedRow, Fact, Row, from_row, is_intact, to_row
from daicho.projections.store.jobs import Job, Task, jobs_closed, jobs_opened
from daicho.schemas.events import ErasureRequested

_TABLES = Path(__file__).with_name("tables.sql")
_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "memory_limit": "256MB",
    "threads": 2,
    "python_enable_replacements": False,
}
_COLUMNS = ", ".join(Row._fields)
_PAGE = 2000


class UnreadableStore(Damaged):
    """DuckDB can't open or read the file."""


class Cursor(NamedTuple):
    """How far a partition has been folded, and the hash chain there."""

    next_offset: int = 0
    link: bytes = FIRST_LINK


@dataclass(slots=True)
class _Staged:
    facts: list[tuple[int, Fact]] = field(default_factory=list)
    heads: dict[str, Head] = field(default_factory=dict)


class FactStore:
    """Safe to share among threads, of which one at a time may `stage`."""

    def __init__(self, path: Path) -> None:
        self.on_damage: Callable[[Damaged], None] = lambda damage: None
        """Told of each damaged page that a read meets, before the read fails."""
        self.stand_in: Callable[[int, Row], Row] = _no_stand_in
        """Given a row that fails its checksum, with its number, returns the true one or raises DamagedRow."""
        self._staged = _Staged()
        self._staging = threading.Lock()
        self._committing = threading.Lock()
        with self._translated():
            self._db = duckdb.connect(str(path), config=_CONFIG)
            try:
                self._db.execute(_TABLES.read_text())
                self.last_seq: int = self._db.execute("SELECT coalesce(max(seq), 0) FROM facts").fetchall()[0][0]
            except duckdb.Error:
                self._db.close()
                raise

    @property
    def staged(self) -> int:
        return len(self._staged.facts)

    def stage(self, facts: Sequence[Fact], heads: dict[str, Head]) -> None:
        with self._staging:
            self._staged.facts += enumerate(facts, self.last_seq + 1)
            self._staged.heads |= heads
            self.last_seq += len(facts)

    def commit(self) -> None:
        """Write the staged facts, with the heads, cursors and outbox that follow from them, in one transaction."""
        with self._committing:
            with self._staging:
                facts, heads = list(self._staged.facts), dict(self._staged.heads)
            if not facts:
                return
            with self._translated(), self._db.cursor() as db:
                db.begin()
                _write(db, facts, heads)
                db.commit()
            with self._staging:
                newer = {subject: head for subject, head in self._staged.heads.items() if heads.get(subject) != head}
                self._staged = _Staged(self._staged.facts[len(facts) :], newer)

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        self.commit()
        with self._translated(), self._db.cursor() as db:
            return db.execute(sql, parameters).fetchall()

    def change(self, sql: str, parameters: Sequence[object] = ()) -> None:
        """Run a statement that writes, clear of any commit."""
        self.commit()
        with self._committing, self._translated(), self._db.cursor() as db:
            db.execute(sql, parameters)

    def rows(self, where: str, parameters: Sequence[object] = ()) -> Iterator[tuple[int, Row]]:
        """The rows that meet an SQL condition, unchecked, with their numbers, streamed in the order folded."""
        self.commit()
        with self._translated(), self._db.cursor() as db:
            # DuckDB keeps the order of insertion, so no sort has to hold the whole result.
            db.execute(f"SELECT seq, {_COLUMNS} FROM facts WHERE {where}", parameters)
            while page := db.fetchmany(_PAGE):
                yield from ((values[0], Row._make(values[1:])) for values in page)

    def facts(self, where: str, parameters: Sequence[object] = ()) -> Iterator[Fact]:
        """The facts that meet an SQL condition. Each is checked against its checksum."""
        for seq, row in self.rows(where, parameters):
            yield from_row(row if is_intact(row) else self.stand_in(seq, row))

    def applied(self, subject: str, through: int | None = None) -> Iterator[Fact]:
        """An identity's history, up to and including row `through`."""
        last = self.last_seq if through is None else through
        return self.facts("subject = ? AND outcome = 'applied' AND seq <= ?", [subject, last])

    def mentioning(self, subject: str, id: str) -> Iterator[Fact]:
        """The history of one item or recall."""
        return self.facts("subject = ? AND outcome = 'applied' AND contains(mentions, ?)", [subject, id])

    def applied_among(self, command_ids: Collection[str]) -> set[tuple[str, str]]:
        """The (subject, command id) pairs that have been applied, of those with these ids."""
        self.commit()
        with self._translated(), self._db.cursor() as db:
            db.register("asked", pa.table({"id": list(command_ids)}))
            found = db.execute("SELECT seq FROM facts WHERE command_hash IN (SELECT md5_number_lower(id) FROM asked)")
            seqs = [seq for (seq,) in found.fetchall()]
        return {(fact.subject, fact.command_id) for fact in self.numbered(seqs) if fact.outcome == "applied"}

    def numbered(self, seqs: Collection[int]) -> list[Fact]:
        """The facts in these rows."""
        return list(self.facts(f"seq IN ({_numbers(seqs)})")) if seqs else []

    def heads(self) -> dict[str, Head]:
        return {subject: Head(*head) for subject, *head in self.query("SELECT * FROM heads")}

    def cursors(self) -> dict[int, Cursor]:
        return {partition: Cursor(*cursor) for partition, *cursor in self.query("SELECT * FROM cursors")}

    def jobs(self, task: Task, limit: int, skip: Collection[int] = (), subject: str | None = None) -> list[Job]:
        """The oldest open jobs, less those of the rows in `skip`. For 'embed', the newest: they will be asked for."""
        where = f"task = $1 AND ($2 IS NULL OR subject = $2) AND seq NOT IN ({_numbers([0, *skip])})"
        order = "DESC" if task == "embed" else "ASC"
        found = self.query(f"SELECT * FROM outbox WHERE {where} ORDER BY seq {order} LIMIT $3", [task, subject, limit])
        return [Job(*job) for job in found]

    def jobs_named(self, task: Task, names: Collection[str]) -> list[Job]:
        """The open jobs among these."""
        self.commit()
        with self._translated(), self._db.cursor() as db:
            db.register("asked", pa.table({"name": pa.array(list(names), pa.string())}))
            found = db.execute("SELECT * FROM outbox WHERE task = ? AND name IN (FROM asked)", [task]).fetchall()
        return [Job(*job) for job in found]

    def backlog(self, task: Task) -> dict[str, int]:
        """How many jobs each subject has open."""
        return self.backlogs()[task]

    def backlogs(self) -> dict[Task, dict[str, int]]:
        """The backlog of every task, at one moment."""
        found: dict[Task, dict[str, int]] = {task: {} for task in get_args(Task)}
        for task, subject, count in self.query("SELECT task, subject, count(*) FROM outbox GROUP BY task, subject"):
            found[task][subject] = count
        return found

    def finish(self, jobs: Sequence[Job]) -> None:
        """Close jobs, all of one task, that no event closes."""
        if jobs:
            seqs = _numbers([job.seq for job in jobs])
            self.change(f"DELETE FROM outbox WHERE task = ? AND seq IN ({seqs})", [jobs[0].task])

    def needs_purge(self) -> bool:
        """Whether the files may still hold erased text."""
        return bool(self.query("SELECT 1 FROM unpurged LIMIT 1"))

    def close(self) -> None:
        try:
            self.commit()
        finally:
            self._db.close()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        """DuckDB's messages can quote values, so only the kind of failure goes on."""
        try:
            yield
        except (duckdb.Error, UnicodeDecodeError) as error:
            if "No space left" in str(error) or "Disk quota" in str(error):
                raise Unavailable("the disk that holds the read models is full") from None
            if isinstance(error, duckdb.OutOfMemoryException | duckdb.ConnectionException):
                raise Unavailable(f"the read models did not answer ({type(error).__name__})") from None
            if isinstance(error, duckdb.ParserException | duckdb.BinderException | duckdb.TransactionException):
                raise
            damage = UnreadableStore(f"the read models can't be read ({type(error).__name__}) and are being rebuilt")
            self.on_damage(damage)
            raise damage from None


def _no_stand_in(seq: int, row: Row) -> Row:
    raise DamagedRow(seq)


def _numbers(values: Collection[int]) -> str:
    return ", ".join(f"{value:d}" for value in values)


def _insert(db: duckdb.DuckDBPyConnection, sql: str, rows: Sequence[tuple[object, ...]]) -> None:
    """Run `sql` with the rows as the table `incoming`, whose columns are c0, c1 and so on."""
    if rows:
        db.register("incoming", pa.table({f"c{n}": column for n, column in enumerate(zip(*rows, strict=True))}))
        db.execute(sql)


def _write(db: duckdb.DuckDBPyConnection, facts: list[tuple[int, Fact]], heads: dict[str, Head]) -> None:
    applied = [(seq, fact) for seq, fact in facts if fact.outcome == "applied"]
    cursors = {fact.position.partition: (fact.position.offset + 1, fact.link) for _, fact in facts}
    command_id = f"c{1 + Row._fields.index('command_id')}"
    _insert(
        db,
        f"INSERT INTO facts SELECT *, md5_number_lower({command_id}) FROM incoming",
        [(seq, *to_row(fact)) for seq, fact in facts],
    )
    _insert(db, "INSERT OR REPLACE INTO heads FROM incoming", [(subject, *head) for subject, head in heads.items()])
    _insert(db, "INSERT OR REPLACE INTO cursors FROM incoming", [(p, *cursor) for p, cursor in cursors.items()])
    _insert(db, "INSERT INTO outbox FROM incoming", [job for seq, fact in applied for job in jobs_opened(fact, seq)])
    _insert(
        db,
        "DELETE FROM outbox USING incoming WHERE task = c0 AND name = c1 AND seq <= c2",
        [(*job, seq) for seq, fact in applied for job in jobs_closed(fact)],
    )
    for seq, fact in applied:
        for event in fact.events:
            if isinstance(event, ErasureRequested):
                _blank(db, seq, fact.subject, event)


def _blank(db: duckdb.DuckDBPyConnection, seq: int, subject: str, erasure: ErasureRequested) -> None:
    """Leave the erased rows as a replay would write them, with no payload."""
    erased = "subject = $1 AND seq <= $2 AND ($3 OR item_id IN (SELECT unnest($4::VARCHAR[])))"
    parameters = [subject, seq, erasure.scope == "identity", list(erasure.item_ids)]
    db.execute(f"DELETE FROM outbox WHERE task != 'erase' AND {erased}", parameters)
    blanking = "UPDATE facts SET payload_type = NULL, payload = NULL, payload_checksum = 0"
    if db.execute(f"{blanking} WHERE payload_type IS NOT NULL AND {erased}", parameters).fetchall()[0][0]:
        db.execute("INSERT INTO unpurged VALUES (?)", [erasure.erasure_id])
