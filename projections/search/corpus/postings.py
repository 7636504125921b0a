"""Where each term occurs."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

ROW_SHIFT = 32
"""A place is a row number shifted left by this much, plus the term's position in the row."""


class Postings:
    """Rows are added in rising order, so each term's places are sorted."""

    def __init__(self) -> None:
        self._places: dict[str, array[int]] = {}

    def __len__(self) -> int:
        return len(self._places)

    def add(self, row: int, terms: Iterable[str]) -> None:
        lists = self._places
        for place, term in enumerate(terms, row << ROW_SHIFT):
            if term in lists:
                lists[term].append(place)
            else:
                lists[term] = array("q", (place,))

    def remove(self, row: int, terms: Iterable[str]) -> None:
        for term in set(terms):
            places = self._places[term]
            del places[bisect_left(places, row << ROW_SHIFT) : bisect_left(places, (row + 1) << ROW_SHIFT)]
            if not places:
                del self._places[term]

    def count(self, term: str) -> int:
        return len(self._places.get(term, ()))

    def places(self, term: str) -> NDArray[np.int64]:
        return np.array(self._places.get(term, ()), dtype=np.int64)

    def rows(self, term: str) -> NDArray[np.int64]:
        """The row of each occurrence."""
        return self.places(term) >> ROW_SHIFT
