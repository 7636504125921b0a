"""CSV and TSV as spreadsheets save them: a memory to a row, under a header that may not be the first line."""

import csv
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from daicho.errors import Invalid
from daicho.producers.importing.readers import times
from daicho.producers.importing.readers.decoding import UNDECODABLE, UNDECODABLE_REASON, lines, tidy
from daicho.producers.importing.readers.items import (
    BadLine,
    Hints,
    Item,
    Memory,
    MemoryType,
    Notice,
    Skipped,
    Unreadable,
)
from daicho.producers.importing.readers.sources import Source

# Where two columns could serve, the name listed first wins and the other becomes an attribute.
_COLUMNS = {
    "text": "content text memory memories statement note notes memo body description message"
    " 内容 本文 テキスト 記憶 メモ 説明 備考",
    "key": "key topickey キー",
    "type": "type memorytype kind 種類 種別 タイプ 区分",
    "domain": "domain namespace ドメイン 名前空間",
    "date": "occurredat date datetime timestamp when createdat created time"
    " 日付 日時 発生日 年月日 作成日 作成日時 登録日",
    "status": "status done closed 状態 ステータス 完了",
}
_TYPES: dict[MemoryType, str] = {
    "fact": "fact facts 事実",
    "event": "event events 出来事 イベント",
    "instruction": "instruction instructions rule 指示 ルール",
    "task": "task tasks todo タスク やること",
}
_DONE = {"done", "closed", "complete", "completed", "true", "yes", "x", "1", "完了", "済", "済み"}
_HEADER_SEARCH_LINES = 50


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]
    columns: dict[str, int]


def find_header(source: Source, hints: Hints) -> Header | None:
    """The line and delimiter that show the most known columns, one of which is the text."""
    with source.text() as text:
        head = [line[:65_536] for line in islice(lines(text), _HEADER_SEARCH_LINES)]
    return max(
        (header for delimiter in ",\t;|" for header in _headers(head, delimiter, hints)), key=_merit, default=None
    )


def _headers(head: list[str], delimiter: str, hints: Hints) -> Iterator[Header]:
    """A lone known name may be a cell of data, so it counts only in a row wider than any above it."""
    widest = 0
    for line, cells in _rows(head, delimiter):
        width, columns = sum(map(bool, cells or [])), _columns(cells or [], hints)
        if cells and "text" in columns and (len(columns) > 1 or width > widest or width == 1 or hints.text_column):
            yield Header(line, delimiter, cells, columns)
        widest = max(widest, width)


def _merit(header: Header) -> tuple[int, int, int, int]:
    name, known = _plain(header.names[header.columns["text"]]), _COLUMNS["text"].split()
    rank = known.index(name) if name in known else 0
    return len(header.columns), sum(map(bool, header.names)), -rank, -header.line


def read(source: Source, hints: Hints) -> Iterator[Item]:
    header = find_header(source, hints)
    if header is None:
        if hints.text_column:
            raise Invalid(f"no column is named {hints.text_column} in the first {_HEADER_SEARCH_LINES} lines")
        raise Invalid("no column has a header such as content, text, note or 内容: name one with --text-column")
    if "date" in header.columns and hints.date_order is None:
        hints = _settle_dates(source, header, hints)
    for line, cells in _body(source, header):
        try:
            yield _memory(line, cells, header, hints)
        except Unreadable as error:
            yield BadLine(line, str(error))
    if header.line > 1:
        yield Notice(f"line {header.line} was taken as the header, and what is above it was left out")


def _memory(line: int, cells: list[str] | None, header: Header, hints: Hints) -> Item:
    if cells is None:
        raise Unreadable("a quotation mark that is not closed, or a cell that is too long")
    if any(UNDECODABLE in cell for cell in cells):
        raise Unreadable(UNDECODABLE_REASON)
    if any(cells[len(header.names) :]):
        raise Unreadable("more cells than the header has: put quotation marks round text that holds the delimiter")
    cell = {role: cells[index] for role, index in header.columns.items() if index < len(cells) and cells[index]}
    if "text" not in cell:
        return Skipped("row with no text")
    kind = next((kind for kind, names in _TYPES.items() if _plain(cell.get("type", "")) in names.split()), None)
    used = {index for role, index in header.columns.items() if role != "status" and (role != "type" or kind)}
    named = zip(header.names, cells, strict=False)
    return Memory(
        cell["text"],
        kind or "fact",
        cell.get("key"),
        cell.get("domain"),
        {name.lower(): value for index, (name, value) in enumerate(named) if name and value and index not in used},
        times.parse(cell.get("date"), hints),
        closed=kind == "task" and _plain(cell.get("status", "")) in _DONE,
        line=line,
    )


def _settle_dates(source: Source, header: Header, hints: Hints) -> Hints:
    """Find the order of day, month and year that fits every row, before any row is imported."""
    orders = set(times.ORDERS)
    doubtful: dict[frozenset[str], tuple[int, str]] = {}
    for line, cells in _body(source, header):
        with suppress(Unreadable, IndexError):
            value = (cells or [])[header.columns["date"]]
            if found := times.readings(value, hints.zone):
                orders &= found.keys()
            for one in found:
                for other in found:
                    if found[one] != found[other]:
                        doubtful.setdefault(frozenset((one, other)), (line, value))
    # With no order left the rows contradict each other, and settle nothing.
    if open_cases := [case for pair, case in doubtful.items() if pair <= orders or not orders]:
        line, value = min(open_cases)
        options = " or ".join(f"--date-order {order}" for order in times.readings(value, hints.zone))
        raise Invalid(f"line {line}: the date {value} can be read in more than one way: pass {options}")
    return replace(hints, date_order=min(orders, default=None))


def _body(source: Source, header: Header) -> Iterator[tuple[int, list[str] | None]]:
    with source.text() as text:
        # With one column there is no delimiter, so a comma is part of the text.
        delimiter = header.delimiter if len(header.names) > 1 else "\x1f"
        for line, cells in _rows(islice(lines(text), header.line - 1, None), delimiter):
            if line > 1 and cells not in (header.names, ["```"]) and (cells is None or any(cells)):
                yield line + header.line - 1, cells


def _rows(text: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str] | None]]:
    """Each row with its first line, or None for a broken one. An open quote does not swallow the rows after it."""
    fresh = enumerate(text, 1)
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        while numbered := (again.popleft() if again else next(fresh, None)):
            taken.append(numbered)
            yield numbered[1]

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True):
                yield taken[0][0], [tidy(cell).strip() for cell in cells]
                taken.clear()
            return
        except csv.Error:
            yield taken[0][0], _loose_row(taken[0][1], delimiter)
            again.extendleft(reversed(taken[1:]))
            taken.clear()


def _loose_row(line: str, delimiter: str) -> list[str] | None:
    """A hand-typed row, with spaces after a closing quote. Where words follow one, the quotes are part of the text."""
    between = re.escape(delimiter)
    quotation = re.search(rf'(?:^|{between}) *"(?>(?:[^"]|"")*)" *+[^\n{between}]', line)
    with suppress(csv.Error):
        rows = csv.reader([line], delimiter=delimiter, skipinitialspace=True, quotechar=None if quotation else '"')
        return None if line.count('"') % 2 else [cell.strip() for cell in next(rows)]
    return None


def _columns(cells: list[str], hints: Hints) -> dict[str, int]:
    names = [_plain(cell) for cell in cells]
    columns: dict[str, int] = {}
    for role, known in _COLUMNS.items():
        wanted = [_plain(hints.text_column)] if role == "text" and hints.text_column else known.split()
        indexes = (names.index(name) for name in wanted if name in names)
        if (index := next((index for index in indexes if index not in columns.values()), None)) is not None:
            columns[role] = index
    return columns


def _plain(name: str) -> str:
    return re.sub(r"\([^()]*\)|[\s_*:#.-]", "", unicodedata.normalize("NFKC", name).casefold())
