"""Where each term occurs. Terms are known by 40 bits of their hashes."""

from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

ROW_SHIFT = 32
"""A place is a row number shifted left by this much, plus the term's position in the row."""

_INDEX_BITS = 24
_BYTES_PER_LIST = 200

Places = NDArray[np.int64]


class _Segment(NamedTuple):
    terms: NDArray[np.uint64]
    starts: NDArray[np.intp]
    places: Places


class Postings:
    """Rows arrive in rising order, so each term's places are sorted.

    Those that are loaded in bulk go into sorted segments, and all that come later into a list for each term.
    """

    def __init__(self) -> None:
        self.alive: NDArray[np.bool_] | None = None
        """Which rows count, once any has been removed."""
        self.nbytes = 0
        self._segments: list[_Segment] = []
        self._recent: dict[int, array[int]] = {}

    def __bool__(self) -> bool:
        return bool(self._segments or self._recent)

    def add(self, hashes: bytes, rows: NDArray[np.intp], counts: NDArray[np.intp], *, bulk: bool) -> None:
        """Files the terms of these rows, each of which has `counts` of them."""
        terms = np.frombuffer(hashes, np.uint64) >> np.uint64(_INDEX_BITS)
        if not len(terms):
            return
        places = np.repeat((rows << ROW_SHIFT) - (np.cumsum(counts) - counts), counts) + np.arange(len(terms))
        self.nbytes += places.nbytes
        if bulk and not self._recent:
            for start in range(0, len(terms), step := 1 << _INDEX_BITS):
                self._segments.append(_sorted(terms[start : start + step], places[start : start + step]))
                self.nbytes += 2 * self._segments[-1].terms.nbytes
            return
        lists, before = self._recent, len(self._recent)
        for term, place in zip(terms.tolist(), places.tolist(), strict=True):
            if term in lists:
                lists[term].append(place)
            else:
                lists[term] = array("q", (place,))
        self.nbytes += _BYTES_PER_LIST * (len(lists) - before)

    def count(self, term: str) -> int:
        return len(self.places(term))

    def places(self, term: str) -> Places:
        stored, recent = self._held(term)
        found = [*stored, np.array(recent, np.int64)] if recent or not stored else stored
        places = found[0] if len(found) == 1 else np.concatenate(found)
        return places if self.alive is None else places[self.alive[places >> ROW_SHIFT]]

    def latest(self, term: str, most: int) -> tuple[int, list[int]]:
        """How often a term has been filed, and the rows of its last occurrences, at no cost for the others."""
        stored, recent = self._held(term)
        last = [place for part in stored for place in part[-most:].tolist()] + list(recent[-most:])
        rows = (place >> ROW_SHIFT for place in last[-most:])
        return sum(map(len, stored)) + len(recent), [row for row in rows if self.alive is None or self.alive[row]]

    def rows(self, term: str) -> Places:
        """The row of each occurrence."""
        return self.places(term) >> ROW_SHIFT

    def _held(self, term: str) -> tuple[list[Places], Sequence[int]]:
        """A term's places in each segment that has it, and those that came later."""
        key, stored = xxh3_64_intdigest(term.encode()) >> _INDEX_BITS, []
        for terms, starts, places in self._segments:
            if (at := terms.searchsorted(np.uint64(key))) < len(terms) and terms[at] == key:
                stored.append(places[starts[at] : starts[at + 1]])
        return stored, self._recent.get(key, ())


def _sorted(terms: NDArray[np.uint64], places: Places) -> _Segment:
    """Each term carries its own index in its low bits, since sorting numbers is several times quicker than argsort."""
    keys = (terms << _INDEX_BITS) | np.arange(len(terms), dtype=np.uint64)
    keys.sort()
    ordered: NDArray[Any] = keys >> _INDEX_BITS
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    return _Segment(ordered[starts[:-1]], starts, places[(keys & ((1 << _INDEX_BITS) - 1)).view(np.int64)])
