"""The index's table: a row for each passage, held as columns so that a query is a few array operations."""

import math
from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

from daicho.ledger.clock import BEGINNING
from daicho.projections.search.corpus.entry import Entry
from daicho.projections.search.query import Query

Mask = NDArray[np.bool_]
Scores = NDArray[np.float64]
RowNumbers = NDArray[np.intp]


class Labels:
    """Gives each distinct value a number, so that a column can hold it. None is 0."""

    def __init__(self) -> None:
        self.numbers: dict[Hashable, int] = {None: 0}

    def number(self, value: Hashable) -> int:
        return self.numbers.setdefault(value, len(self.numbers))

    def among(self, column: NDArray[np.int32], values: Iterable[Hashable]) -> Mask:
        """Which rows of the column hold one of the values."""
        found = np.zeros(len(column), dtype=np.bool_)
        for value in values:
            if value in self.numbers:
                found |= column == self.numbers[value]
        return found


class Rows:
    """Rows are appended, and marked dead on removal. Row 0 is always dead: links to no row point at it.

    An entry's rows are consecutive. The first rows of the messages of one session and domain are linked in order.
    """

    def __init__(self) -> None:
        self.entries: list[Entry | None] = [None]
        self.labels = Labels()
        self.speakers = Labels()
        self._last_turn: dict[int, int] = {}
        self.alive = np.zeros(1, np.bool_)
        self.first = np.zeros(1, np.intp)  # the first row of the same entry
        self.arrival = np.zeros(1, np.int64)
        self.length = np.zeros(1, np.float64)  # in terms
        self.traits = np.zeros(1, np.uint8)
        self.before = np.zeros(1, np.intp)
        self.after = np.zeros(1, np.intp)
        self.thread = np.zeros(1, np.int32)  # the session within its domain
        self.kind = np.zeros(1, np.int32)
        self.type = np.zeros(1, np.int32)
        self.domain = np.zeros(1, np.int32)
        self.session = np.zeros(1, np.int32)
        self.role = np.zeros(1, np.int32)
        self.speaker = np.zeros(1, np.int32)
        self.at = np.zeros(1, np.float64)
        self.since = np.zeros(1, np.float64)
        self.until = np.zeros(1, np.float64)
        self.weight = np.zeros(1, np.float64)

    def __len__(self) -> int:
        return len(self.entries)

    def append(self, entry: Entry, count: int, arrival: int) -> range:
        """Adds rows for an entry, as yet unlinked."""
        span = range(len(self.entries), len(self.entries) + count)
        if span.stop > len(self.alive):
            self._grow(span.stop + span.stop // 4 + 16)
        self.entries += [entry] * count
        for row in span:
            self.alive[row] = True
            self.first[row] = span.start
            self.arrival[row] = arrival
        self.describe(span, entry)
        return span

    def describe(self, span: range, entry: Entry) -> None:
        """Writes the columns that do not depend on the text."""
        number = self.labels.number
        rows = span.start if len(span) == 1 else slice(span.start, span.stop)
        self.entries[span.start : span.stop] = [entry] * len(span)
        self.thread[rows] = 0 if entry.session_id is None else number((entry.domain, entry.session_id))
        self.kind[rows] = number(entry.kind)
        self.type[rows] = number(entry.type)
        self.domain[rows] = number(entry.domain)
        self.session[rows] = number(entry.session_id)
        self.role[rows] = number(entry.role)
        self.speaker[rows] = self.speakers.number(entry.speaker)
        self.at[rows] = entry.at.timestamp()
        self.since[rows] = entry.since.timestamp() if entry.since else -math.inf
        self.until[rows] = entry.until.timestamp() if entry.until else math.inf
        self.weight[rows] = entry.weight

    def link(self, row: int) -> None:
        """Puts a message among the turns of its session, in order of arrival."""
        thread = int(self.thread[row])
        if not self._is_turn(row):
            return
        before, after = self._last_turn.get(thread, 0), 0
        while before and self.arrival[before] > self.arrival[row]:
            before, after = int(self.before[before]), before
        self._join(thread, before, row)
        self._join(thread, row, after)

    def remove(self, span: range) -> None:
        row = span.start
        if self._is_turn(row):
            self._join(int(self.thread[row]), int(self.before[row]), int(self.after[row]))
        self.before[row] = self.after[row] = 0
        self.alive[row : span.stop] = False
        self.entries[row : span.stop] = [None] * len(span)

    def visible(self, query: Query) -> Mask:
        """The rows that pass the query's filters, attributes aside."""
        size = len(self)
        moment = (query.as_of or query.now).timestamp()
        mask = self.alive[:size] & (self.until[:size] > (BEGINNING.timestamp() if query.ended else moment))
        if query.as_of:
            mask &= self.since[:size] <= moment
        if query.since:
            mask &= self.at[:size] >= query.since.timestamp()
        if query.until:
            mask &= self.at[:size] < query.until.timestamp()
        sessions = None if query.session_id is None else [query.session_id]
        for column, values in (
            (self.domain, query.domains),
            (self.type, query.types),
            (self.kind, query.kinds),
            (self.session, sessions),
        ):
            if values is not None:
                mask &= self.labels.among(column[:size], values)
        return mask

    def _is_turn(self, row: int) -> bool:
        entry = self.entries[row]
        return entry is not None and entry.kind == "message" and entry.session_id is not None

    def _join(self, thread: int, before: int, after: int) -> None:
        if before:
            self.after[before] = after
        if after:
            self.before[after] = before
        else:
            self._last_turn[thread] = before

    def _grow(self, capacity: int) -> None:
        for name, column in list(vars(self).items()):
            if isinstance(column, np.ndarray):
                setattr(self, name, np.concatenate([column, np.zeros(capacity - len(column), column.dtype)]))
