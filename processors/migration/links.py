"""The one file of a migration from another system: its plan, and which row is which memory. It holds no text."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel

from daicho.ledger.sqlite_file import SqliteFile
from daicho.schemas.wire.migration import SourceRequest
from daicho.schemas.words import Verdict

_TABLES = (
    "CREATE TABLE IF NOT EXISTS plan (only INTEGER PRIMARY KEY, json TEXT NOT NULL)",
    """CREATE TABLE IF NOT EXISTS links (
        key TEXT PRIMARY KEY, subject TEXT NOT NULL, item_id TEXT, digest TEXT NOT NULL, verdict TEXT NOT NULL,
        reasons TEXT NOT NULL, version INTEGER NOT NULL, seen INTEGER NOT NULL
    )""",
    "CREATE INDEX IF NOT EXISTS links_by_item ON links (subject, item_id)",
    "CREATE INDEX IF NOT EXISTS links_by_verdict ON links (verdict, reasons)",
    "CREATE TABLE IF NOT EXISTS cleared (subject TEXT PRIMARY KEY, epoch INTEGER NOT NULL)",
)
_AMONG = "IN (SELECT value FROM json_each(?))"
_OF_ROWS = "verdict NOT IN ('sending', 'gone')"

Standing = Verdict | Literal["invalid", "written", "proposing", "sending", "gone"]
"""The gate's verdict on a row, `invalid` if it never got there, or `written` if the row was made from a memory.

The rest are saved before the step that they name, so that a crash in it loses nothing and doubles nothing:
`proposing` a row to the ledger, `sending` a memory to the other system, and forgetting the memory of a row `gone`.
"""


class Plan(BaseModel):
    mapping: dict[str, object]
    source: str
    started_at: datetime
    backfilled: bool = False
    cut_over: bool = False
    passes: int = 0
    rows: int = 0
    unowned: int = 0
    failed_writes: int = 0

    @property
    def request(self) -> SourceRequest:
        return SourceRequest.model_validate(self.mapping)


class Link(NamedTuple):
    """`digest` is a keyed one of the row, and `version` the memory's, as they were when the two last agreed."""

    key: str
    subject: str
    item_id: str | None
    digest: str
    verdict: Standing
    reasons: str = ""
    version: int = 1

    @property
    def has_row(self) -> bool:
        return self.verdict not in ("sending", "gone")


class Links:
    """Any thread may read. One at a time may change it."""

    def __init__(self, path: Path, plan: Plan | None = None) -> None:
        """Open the file, or begin it with a plan. One with no plan, which a crash left, raises LookupError."""
        self._path = path
        self._file = SqliteFile(path, "migration's file")
        with self._file.transaction() as db:
            for table in _TABLES:
                db.execute(table)
            if plan:
                _save(db, plan)
        if not (found := self._file.query("SELECT json FROM plan")):
            self.delete()
            raise LookupError
        self.plan = Plan.model_validate_json(found[0][0])

    def replan(self, **changes: object) -> None:
        with self._file.transaction() as db:
            _save(db, plan := self.plan.model_copy(update=changes))
            self.plan = plan

    def change(self, put: Iterable[Link] = (), drop: Iterable[str] = (), seen: Collection[str] = ()) -> None:
        """In one transaction. What is put counts as seen in the present pass."""
        with self._file.transaction() as db:
            db.executemany("DELETE FROM links WHERE key = ?", [(key,) for key in drop])
            rows = [(*link, self.plan.passes) for link in put]
            db.executemany("INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
            db.execute(f"UPDATE links SET seen = ? WHERE key {_AMONG}", [self.plan.passes, json.dumps(list(seen))])

    def of_keys(self, keys: Collection[str]) -> dict[str, Link]:
        return {link.key: link for link in self._select(f"key {_AMONG}", json.dumps(list(keys)))}

    def of_items(self, subject: str, ids: Collection[str] | None) -> list[Link]:
        """With no `ids`, all of a subject's."""
        if ids is None:
            return self._select("subject = ?", subject)
        return self._select(f"subject = ? AND item_id {_AMONG}", subject, json.dumps(list(ids)))

    def standing(self, *verdicts: Standing, limit: int = -1) -> list[Link]:
        return self._select(f"verdict {_AMONG} LIMIT ?", json.dumps(verdicts), limit)

    def unseen(self) -> list[Link]:
        """Those that were neither met nor made in the present pass."""
        return self._select("seen < ? AND verdict != 'gone'", self.plan.passes)

    def subjects(self) -> set[str]:
        return {subject for (subject,) in self._file.query("SELECT DISTINCT subject FROM links")}

    def counts(self) -> tuple[Counter[str], Counter[str]]:
        """How many rows have each verdict, and each reason."""
        verdicts: Counter[str] = Counter()
        reasons: Counter[str] = Counter()
        grouped = f"SELECT verdict, reasons, count(*) FROM links WHERE {_OF_ROWS} GROUP BY verdict, reasons"
        for verdict, named, count in self._file.query(grouped):
            verdicts[verdict] += count
            reasons.update(dict.fromkeys(named.splitlines(), count))
        return verdicts, reasons

    def cleared(self, subject: str) -> int:
        """The epoch to which a subject's rows belong, if an erasure of it has been carried over; otherwise 0."""
        return int(self._file.query("SELECT coalesce(max(epoch), 0) FROM cleared WHERE subject = ?", [subject])[0][0])

    def clear(self, subject: str, epoch: int) -> None:
        with self._file.transaction() as db:
            db.execute("DELETE FROM links WHERE subject = ?", [subject])
            db.execute("INSERT OR REPLACE INTO cleared VALUES (?, ?)", [subject, epoch])

    def shred(self) -> None:
        """Leave no copy of dropped links, whose digests could confirm a guess at erased text."""
        self._file.truncate_wal()

    def close(self) -> None:
        self._file.close()

    def delete(self) -> None:
        self.close()
        for file in sorted(self._path.parent.glob(f"{self._path.name}*")):
            file.unlink(missing_ok=True)

    def _select(self, where: str, *values: object) -> list[Link]:
        found = self._file.query(f"SELECT {', '.join(Link._fields)} FROM links WHERE {where}", values)
        return [Link(*each) for each in found]


def _save(db: sqlite3.Connection, plan: Plan) -> None:
    db.execute("INSERT OR REPLACE INTO plan VALUES (1, ?)", [plan.model_dump_json()])
