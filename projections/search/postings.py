"""Which rows hold each term."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

import numpy as np

from daicho.projections.search.rows import RowNumbers


class Postings:
    """A row is listed once for each time that it holds the term. Rows are added in rising order."""

    def __init__(self) -> None:
        self._rows: dict[str, array[int]] = {}

    def __contains__(self, term: str) -> bool:
        return term in self._rows

    def add(self, row: int, terms: Iterable[str]) -> None:
        lists = self._rows
        for term in terms:
            if term in lists:
                lists[term].append(row)
            else:
                lists[term] = array("i", (row,))

    def remove(self, row: int, terms: Iterable[str]) -> None:
        for term in set(terms):
            rows = self._rows[term]
            del rows[bisect_left(rows, row) : bisect_right(rows, row)]
            if not rows:
                del self._rows[term]

    def rows(self, term: str) -> RowNumbers:
        return np.array(self._rows.get(term, ()), dtype=np.intp)
