"""mem0's `get_all()` and `history()` rows. Of each memory only the last text is taken, and none if it was deleted."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import count
from typing import Any

from daicho.producers.importing.readers import times
from daicho.producers.importing.readers.items import Hints, Item, Memory, Notice, Skipped, Unreadable
from daicho.producers.importing.readers.records import Record, each, object_of, records, text_of
from daicho.producers.importing.readers.sources import Source

_PAGE = 20
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_SCOPES = ("user_id", "agent_id", "run_id", "app_id", "actor_id", "categories")


def recognises(fields: dict[str, Any]) -> bool:
    return isinstance(fields.get("memory"), str) or ("memory_id" in fields and "event" in fields)


def read(source: Source, hints: Hints) -> Iterator[Item]:
    deleted: set[str] = set()
    latest: dict[str, tuple[float, int]] = {}
    users: set[str] = set()
    listed = 0
    pages: list[dict[str, Any]] = []
    for number, row in enumerate(record.fields for record in records(source, pages) if isinstance(record, Record)):
        if memory_id := _id(row):
            if _is_deletion(row):
                deleted.add(memory_id)
            latest[memory_id] = max(latest.get(memory_id, (0, 0)), (_age(row, hints), number))
        users.add(text_of(row.get("user_id")))
        listed += "memory" in row and "event" not in row
    numbers = count()

    def read_row(record: Record) -> Iterator[Item]:
        row, number = record.fields, next(numbers)
        if _is_deletion(row) or _id(row) in deleted:
            yield Skipped("deleted in mem0")
        elif _id(row) in latest and latest[_id(row)][1] != number:
            yield Skipped("earlier version in mem0")
        else:
            yield _memory(record, hints)

    yield from each(records(source), read_row)
    total = max((page["count"] for page in pages if type(page.get("count")) is int), default=0)
    if total > listed > 0:
        yield Notice(f"the file has {listed:,} of the {total:,} memories in mem0: import the other pages too")
    elif not total and pages and pages[-1].get("next"):
        yield Notice("mem0 has a further page of memories: import the other pages too")
    elif not total and listed == _PAGE:
        yield Notice(
            f"the file has exactly {_PAGE} memories, which is where get_all() stops unless given a higher limit"
        )
    if len(users := users - {""}) > 1:
        yield Notice(
            f"the file has memories of {len(users)} users; all go to one identity, with user_id as an attribute"
        )


def _memory(record: Record, hints: Hints) -> Memory:
    row = record.fields
    if "relationship" in row:
        start, end = text_of(row.get("source")), text_of(row.get("target") or row.get("destination"))
        content = start and end and f"{start} {text_of(row['relationship']).replace('_', ' ')} {end}"
    else:
        content = text_of(row.get("memory") or row.get("new_memory"))
    if not content:
        raise Unreadable("the row has no memory text")
    return Memory(
        content,
        attributes=object_of(row.get("metadata")) | {name: row[name] for name in _SCOPES if row.get(name)},
        occurred_at=times.stamp(row.get("updated_at") or row.get("created_at"), hints),
        expires_at=_expiry(row.get("expiration_date"), hints),
        line=record.line,
    )


def _expiry(value: object, hints: Hints) -> datetime | None:
    """mem0 still serves a memory on the day that it names."""
    moment = times.stamp(value, hints)
    return moment + timedelta(days=1) if moment and _DAY.fullmatch(text_of(value)) else moment


def _id(row: dict[str, Any]) -> str:
    return text_of(row.get("memory_id") or row.get("id"))


def _is_deletion(row: dict[str, Any]) -> bool:
    return text_of(row.get("event")).upper() == "DELETE" or row.get("is_deleted") in (1, "1", "true", "True")


def _age(row: dict[str, Any], hints: Hints) -> float:
    with suppress(Unreadable):
        if moment := times.stamp(row.get("updated_at") or row.get("created_at"), hints):
            return max(moment.timestamp(), 0)
    return 0
