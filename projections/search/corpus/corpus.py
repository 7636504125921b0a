"""One identity's entries, filed for search. It holds no text, and fetches an entry when it is asked for one."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np

from daicho.projections.search.corpus.analysis import Analysis
from daicho.projections.search.corpus.entry import Entry, Listing
from daicho.projections.search.corpus.postings import Postings
from daicho.projections.search.corpus.rows import RowNumbers, Rows
from daicho.projections.search.corpus.vectors import Vectors
from daicho.text.tokens import telling_terms, terms

_BYTES_PER_ENTRY = 90  # in `spans` and `Rows.ids`
_BYTES_PER_CITATION = 400
_BYTES_PER_LABEL = 250


class Entries(Protocol):
    """Where the text is."""

    def entry(self, id: str) -> Entry: ...

    def prefetch(self, ids: Collection[str]) -> None:
        """These entries are about to be asked for, and are cheaper to read together."""


class Spans(Mapping[str, range]):
    """The rows of each entry."""

    def __init__(self, rows: Rows) -> None:
        self.firsts: dict[str, int] = {}
        self._rows = rows

    def __getitem__(self, id: str) -> range:
        first = self.firsts[id]
        return range(first, first + self._rows.count.item(first))

    def __iter__(self) -> Iterator[str]:
        return iter(self.firsts)

    def __len__(self) -> int:
        return len(self.firsts)


class Corpus:
    """Keeps the rows, postings and vectors in step. It stores no statistic, so a removed entry changes no score."""

    def __init__(self, entries: Entries, stem: bool, most_exact: int) -> None:
        self.stem = stem
        self.rows = Rows()
        self.words = Postings()
        self.labels = Postings()
        self.vectors = Vectors(most_exact)
        self.spans = Spans(self.rows)
        self.citers: dict[str, list[str]] = {}  # the memories that rest on each message
        self.speakers: dict[str, Counter[str]] = {}  # for each term of a name, the speakers and their entries
        self.size = 0  # in live rows
        self._entries = entries
        self._cites: dict[str, str] = {}

    @property
    def nbytes(self) -> int:
        arrays = self.rows.nbytes + self.words.nbytes + self.labels.nbytes + self.vectors.nbytes
        labels = _BYTES_PER_LABEL * len(self.rows.labels.numbers)
        return arrays + labels + _BYTES_PER_ENTRY * len(self.spans) + _BYTES_PER_CITATION * len(self._cites)

    def entry(self, row: int) -> Entry:
        return self._entries.entry(self.rows.ids[row])

    def prefetch(self, rows: Sequence[int]) -> None:
        """Reads the entries of these rows at once."""
        self._entries.prefetch([self.rows.ids[row] for row in rows])

    def arrival(self, row: int) -> int:
        return int(self.rows.arrival[row])

    def passage(self, row: int) -> str:
        """The row's part of its entry's text. A question's row stands for the first passage."""
        return self.entry(row).text[self.rows.start.item(row) : self.rows.stop.item(row)]

    def extend(
        self, listings: Sequence[Listing], arrivals: Sequence[int], analyses: Sequence[Analysis], *, bulk: bool = False
    ) -> RowNumbers:
        """Files entries that are not here yet, and returns the first row of each."""
        passages, words, labels = zip(*analyses, strict=True)
        table = np.frombuffer(b"".join(passages), np.int32).reshape(-1, 4)
        firsts = self.rows.extend(listings, arrivals, _lengths(passages) // 16, table)
        rows = np.arange(firsts[0], len(self.rows))
        self.words.add(b"".join(words), rows, table[:, 2].astype(np.intp), bulk=bulk)
        self.labels.add(b"".join(labels), firsts, _lengths(labels) // 8, bulk=bulk)
        self.spans.firsts.update(zip([listing.id for listing in listings], firsts.tolist(), strict=True))
        self.size += len(rows)
        for (speaker, role), count in Counter((each.speaker, each.role) for each in listings if each.speaker).items():
            self._count_speaker(speaker, role, count)
        for listing in listings:
            if listing.cites:
                self._cites[listing.id] = listing.cites
                for message in listing.cites.split():
                    self.citers.setdefault(message, []).append(listing.id)
        self._note_dead_rows()
        return firsts

    def remove(self, id: str) -> None:
        if (span := self.spans.get(id)) is None:
            return
        del self.spans.firsts[id]
        for message in self._cites.pop(id, "").split():
            self.citers[message].remove(id)
            if not self.citers[message]:
                del self.citers[message]
        rows = self.rows
        self._count_speaker(rows.speakers.value(rows.speaker[span.start]), rows.labels.value(rows.role[span.start]), -1)
        self.size -= len(span)
        rows.remove(span)
        self._note_dead_rows()

    def _note_dead_rows(self) -> None:
        if self.size + 1 < len(self.rows):
            self.words.alive = self.labels.alive = self.rows.alive

    def _count_speaker(self, speaker: object, role: object, change: int) -> None:
        if not isinstance(speaker, str) or speaker.lower() == role:
            return
        for term in _name_terms(speaker, self.stem):
            counts = self.speakers.get(term) or self.speakers.setdefault(term, Counter())
            counts[speaker] += change
            if not counts[speaker]:
                del counts[speaker]
                if not counts:
                    del self.speakers[term]


@lru_cache(maxsize=1024)
def _name_terms(name: str, stem: bool) -> frozenset[str]:
    return telling_terms(terms(name, stem))


def _lengths(packed: Sequence[bytes]) -> RowNumbers:
    return np.fromiter(map(len, packed), np.intp, len(packed))
