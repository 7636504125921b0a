"""The index's table: a row for each passage, held as columns so that a query is a few array operations."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from daicho.ledger.clock import BEGINNING
from daicho.projections.search.corpus.entry import Listing
from daicho.projections.search.query import Query

Mask = NDArray[np.bool_]
Scores = NDArray[np.float64]
RowNumbers = NDArray[np.intp]


class Labels:
    """Gives each distinct value a number, so that a column can hold it. None is 0."""

    def __init__(self) -> None:
        self.numbers: dict[Hashable, int] = {None: 0}
        self._values: list[Hashable] = [None]

    def value(self, number: int) -> Hashable:
        return self._values[number]

    def numbered(self, values: Sequence[Hashable]) -> list[int]:
        for value in dict.fromkeys(values):
            if value not in self.numbers:
                self.numbers[value] = len(self._values)
                self._values.append(value)
        return list(map(self.numbers.__getitem__, values))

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
        self.ids = [""]  # each row's entry
        self.labels = Labels()
        self.speakers = Labels()
        self._last_turn: dict[int, int] = {}
        self.alive = np.zeros(1, np.bool_)
        self.first = np.zeros(1, np.intp)  # the first row of the same entry
        self.count = np.zeros(1, np.int32)  # how many rows that entry has
        self.start = np.zeros(1, np.int32)  # where the passage lies in the entry's text
        self.stop = np.zeros(1, np.int32)
        self.arrival = np.zeros(1, np.int64)
        self.length = np.zeros(1, np.float64)  # in terms
        self.traits = np.zeros(1, np.uint32)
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
        return len(self.ids)

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in vars(self).values() if isinstance(column, np.ndarray))

    def extend(
        self, listings: Sequence[Listing], arrivals: Sequence[int], counts: RowNumbers, passages: NDArray[np.int32]
    ) -> RowNumbers:
        """Adds `counts` rows for each entry, and returns each one's first. `passages` is as in `Analysis`."""
        new = slice(len(self), len(self) + len(passages))
        if new.stop > len(self.alive):
            self._grow(new.stop + new.stop // 8 + 16)
        firsts = new.start + np.cumsum(counts) - counts
        owner = np.repeat(np.arange(len(listings)), counts)
        ids, kind, type, domain, session, role, speaker, at, since, until, weight, _ = zip(*listings, strict=True)
        self.ids += map(ids.__getitem__, owner.tolist())
        self.alive[new] = True
        self.start[new], self.stop[new], self.length[new], self.traits[new] = passages.T
        numbered = self.labels.numbered
        threads = [each if each[1] is not None else None for each in zip(domain, session, strict=True)]
        columns: list[tuple[NDArray[Any], Sequence[float] | RowNumbers]] = [
            (self.first, firsts),
            (self.count, counts),
            (self.arrival, arrivals),
            (self.thread, numbered(threads)),
            (self.kind, numbered(kind)),
            (self.type, numbered(type)),
            (self.domain, numbered(domain)),
            (self.session, numbered(session)),
            (self.role, numbered(role)),
            (self.speaker, self.speakers.numbered(speaker)),
            (self.at, at),
            (self.since, since),
            (self.until, until),
            (self.weight, weight),
        ]
        for column, values in columns:
            column[new] = np.asarray(values)[owner]
        self._link(firsts[self._are_turns(firsts)])
        return firsts

    def restate(self, span: range, listing: Listing) -> None:
        """Writes the columns that can change while the text stays the same."""
        rows = slice(span.start, span.stop)
        self.at[rows], self.weight[rows] = listing.occurred_at, listing.weight
        self.since[rows], self.until[rows] = listing.valid_from, listing.valid_until

    def remove(self, span: range) -> None:
        row = span.start
        if self._are_turns(np.array([row]))[0]:
            self._join(int(self.thread[row]), int(self.before[row]), int(self.after[row]))
        self.before[row] = self.after[row] = 0
        self.alive[row : span.stop] = False

    def visible(self, query: Query) -> Mask:
        """The rows that pass the query's filters, attributes aside."""
        size = len(self)
        moment = query.moment.timestamp()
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

    def _are_turns(self, rows: RowNumbers) -> Mask:
        return self.labels.among(self.kind[rows], ["message"]) & (self.thread[rows] > 0)

    def _link(self, rows: RowNumbers) -> None:
        """Puts messages among the turns of their sessions, in order of arrival."""
        rows = rows[np.lexsort((self.arrival[rows], self.thread[rows]))]
        for turns in np.split(rows, np.flatnonzero(np.diff(self.thread[rows])) + 1) if len(rows) else ():
            thread = int(self.thread[turns[0]])
            while len(turns) and self.arrival[self._last_turn.get(thread, 0)] > self.arrival[turns[0]]:
                self._insert(thread, int(turns[0]))  # a revised message keeps its place
                turns = turns[1:]
            if len(turns):
                self._join(thread, self._last_turn.get(thread, 0), int(turns[0]))
                self.after[turns[:-1]], self.before[turns[1:]] = turns[1:], turns[:-1]
                self._last_turn[thread] = int(turns[-1])

    def _insert(self, thread: int, row: int) -> None:
        before, after = self._last_turn[thread], 0
        while before and self.arrival[before] > self.arrival[row]:
            before, after = int(self.before[before]), before
        self._join(thread, before, row)
        self._join(thread, row, after)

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
