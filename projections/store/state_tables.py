"""Reads the views of tables.sql for some of a shard's identities, a bounded page at a time.

A view joins all of a shard's text. So each page runs the views' own definitions over only the rows that it needs.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import cache
from importlib.resources import files
from itertools import accumulate
from typing import NamedTuple

import duckdb
import pyarrow as pa

from daicho.projections.store.files.records import Row
from daicho.projections.store.files.shard_file import Where, among, is_last_page, page_of
from daicho.projections.store.files.versions import Version
from daicho.projections.store.shard import Shard
from daicho.schemas.wire.tables import TableName

_SCHEMA = files("daicho.projections.store").joinpath("tables.sql").read_text(encoding="utf-8")
_VIEWS: dict[str, str] = dict(re.findall(r"CREATE VIEW (\w+) AS\s(.*?);$", _SCHEMA, re.S | re.M))
_ITEM_VIEWS = ("epochs", "current_items")
_NONE = Where("false")
_KINDS = {"memories": "memory", "messages": "message", "documents": "document"}
# A message or document that is hidden is in no list. A memory is, with its state.
_SELECTS: dict[TableName, str] = {
    "memories": "SELECT * EXCLUDE arrival FROM memories ORDER BY arrival",
    "messages": "SELECT * EXCLUDE (arrival, state) FROM messages WHERE state = 'current' ORDER BY arrival",
    "documents": "SELECT * EXCLUDE (arrival, state) FROM documents WHERE state = 'current' ORDER BY arrival",
    "sessions": "SELECT * FROM sessions ORDER BY first_at",
    "events": "SELECT * FROM events ORDER BY log_offset, number",
    "recalls": "SELECT * FROM recalls ORDER BY log_offset",
}
_PAGE_ITEMS = 10_000
_PAGE_BYTES = 8 << 20


class Page(NamedTuple):
    rows: pa.Table | None
    after: int | None
    """Where the next page starts, or None after the last."""


@cache
def empty(name: TableName) -> pa.Table:
    with duckdb.connect() as db:
        return db.execute(f"SET TimeZone = 'UTC'; {_SCHEMA}").sql(_SELECTS[name]).to_arrow_table()


def read_page(
    shard: Shard, name: TableName, subjects: Sequence[str], domains: Collection[str] | None, clock: datetime, after: int
) -> Page:
    """Items come in order of arrival, so one that changes during an export is given once. Start with `after` at -1."""
    theirs, in_domains = _committed(shard, subjects), _in(domains)
    if not shard.file.exists:
        return Page(None, None)
    now = max([clock, *(summary.latest for summary in shard.summaries(subjects).values())])

    def rows(records: Where, where: Where) -> pa.Table:
        sql, values = _over(theirs, records, _VIEWS, f"FROM ({_SELECTS[name]})", where)
        return shard.file.table(sql.replace("now()", f"TIMESTAMPTZ '{now.isoformat()}'"), values)

    if name == "sessions":
        return Page(rows(_NONE, in_domains), None)
    if name in _KINDS:
        wanted = Where("kind = ? AND arrival > ?", (_KINDS[name], after)) & in_domains
        listing = "SELECT size, arrival, payload_offset, log_offset FROM current_items"
        sql, values = _over(theirs, _NONE, _ITEM_VIEWS, listing, wanted)
        items = shard.file.query(f"{sql} ORDER BY arrival LIMIT {_PAGE_ITEMS}", values)
        page = items[: 1 + bisect_right(list(accumulate(size for size, *_ in items)), _PAGE_BYTES)]
        offsets = [offset for _, _, offset, _ in page]
        last = None if len(page) == len(items) < _PAGE_ITEMS else page[-1][1]
        _check(shard, shard.file.versions(among("log_offset", {offset for *_, offset in page})))
    else:
        typed = Where("contains(types, 'RecallServed')" if name == "recalls" else "true")
        sizes = shard.file.sizes(theirs & typed & Where("log_offset > ?", (after,)))
        offsets = page_of(sizes)
        last = None if is_last_page(offsets, sizes) else offsets[-1]
    if not offsets:
        return Page(None, None)
    _check(shard, shard.file.records(among("log_offset", offsets)))
    return Page(rows(among("log_offset", offsets), Where("true")), last)


def holding_anything(shard: Shard, subjects: Sequence[str], domains: Collection[str] | None) -> list[str]:
    """Those that have an item in the domains, even one that is hidden or waits for consent."""
    kept = "kind IN ('memory', 'message', 'document') OR (standing ->> '$.answer.verdict') = 'needs_consent'"
    select = "SELECT DISTINCT subject FROM current_items"
    sql, values = _over(_committed(shard, subjects), _NONE, _ITEM_VIEWS, select, Where(kept) & _in(domains))
    return [subject for (subject,) in shard.file.query(sql, values)]


def _committed(shard: Shard, subjects: Sequence[str]) -> Where:
    """Their rows as they stand now. Every statement that is given this sees the same."""
    shard.commit()
    return Where(
        "subject IN (SELECT unnest(string_split(?, ' '))) AND log_offset < ?", (" ".join(subjects), shard.committed)
    )


def _in(domains: Collection[str] | None) -> Where:
    return Where("true") if domains is None else Where("list_contains(?::VARCHAR[], domain)", (list(domains),))


def _over(versions: Where, records: Where, views: Iterable[str], select: str, where: Where) -> tuple[str, list[object]]:
    """A statement and its values, with some views defined over only a part of the two tables."""
    tables = (
        f"versions AS (FROM main.versions WHERE {versions.sql}), records AS (FROM main.records WHERE {records.sql})"
    )
    defined = ", ".join(f"{name} AS ({_VIEWS[name]})" for name in views)
    return f"WITH {tables}, {defined} {select} WHERE {where.sql}", [*versions.values, *records.values, *where.values]


def _check(shard: Shard, rows: Iterable[Row | Version]) -> None:
    """The views know nothing of checksums."""
    for row in rows:
        if not row.is_intact():
            raise shard.damaged(row.log_offset)
