"""One identity's entries, filed for search."""

from collections import Counter
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from daicho.projections.search.channels.exact import attribute_texts, labels_of
from daicho.projections.search.corpus.entry import Entry
from daicho.projections.search.corpus.postings import Postings
from daicho.projections.search.corpus.rows import Rows
from daicho.projections.search.corpus.traits import traits_of
from daicho.projections.search.corpus.vectors import Vectors
from daicho.text.passages import passages
from daicho.text.tokens import telling_terms, terms


class Corpus:
    """Keeps the rows, postings and vectors in step. It stores no statistic, so a removed entry leaves no trace."""

    def __init__(self, stem: bool) -> None:
        self.stem = stem
        self.rows = Rows()
        self.words = Postings()
        self.labels = Postings()
        self.vectors = Vectors()
        self.spans: dict[str, range] = {}  # in order of arrival
        self.citers: dict[str, list[str]] = {}  # the memories that rest on each message
        self.speakers: dict[str, Counter[str]] = {}  # for each term of a name, the speakers and their entries
        self.size = 0  # in live rows
        self._arrivals = 0
        self._passages = [""]  # by row; cutting a long text again for each hit would cost more than the search

    def entry(self, row: int) -> Entry:
        entry = self.rows.entries[row]
        assert entry is not None, "the row was removed"
        return entry

    def arrival(self, row: int) -> int:
        return int(self.rows.arrival[row])

    def passage(self, row: int) -> str:
        """The row's part of its entry's text. A question's row stands for the first passage."""
        return self._passages[row]

    def add(self, entry: Entry) -> None:
        span = self.spans.get(entry.id)
        if span is None:
            self._arrivals += 1
            self._file(entry, self._arrivals)
            return
        old = self.entry(span.start)
        if _embedded(old) == _embedded(entry) and _filed(old) == _filed(entry):
            self.rows.describe(span, entry)
            return
        vectors = self._unfile(span)
        self._file(entry, self.arrival(span.start))
        if vectors is not None and _embedded(old) == _embedded(entry):
            self.vectors.put(self.spans[entry.id], vectors)

    def remove(self, id: str) -> None:
        if span := self.spans.pop(id, None):
            self._unfile(span)

    def compacted(self) -> "Corpus":
        """The same entries with no dead rows. The vectors move to the new corpus."""
        fresh = Corpus(self.stem)
        for id, span in self.spans.items():
            fresh.add(self.entry(span.start))
            if (vectors := self.vectors.take(span)) is not None:
                fresh.vectors.put(fresh.spans[id], vectors)
        return fresh

    def _file(self, entry: Entry, arrival: int) -> None:
        cut = passages(entry.text)
        texts = _row_texts(entry, cut)
        self._passages += cut + cut[:1] * len(entry.questions)
        span = self.spans[entry.id] = self.rows.append(entry, len(texts), arrival)
        self.rows.link(span.start)
        for row, text in zip(span, texts, strict=True):
            found = terms(text, self.stem)
            self.words.add(row, found)
            self.rows.length[row] = len(found)
            self.rows.traits[row] = traits_of(entry, text, found, whole=len(texts) == 1)
        self.size += len(span)
        self._count_speaker(entry, 1)
        self.labels.add(span.start, labels_of(entry))
        for message in entry.cites:
            self.citers.setdefault(message, []).append(entry.id)

    def _unfile(self, span: range) -> NDArray[np.float32] | None:
        entry = self.entry(span.start)
        for row, text in zip(span, _row_texts(entry, passages(entry.text)), strict=True):
            self.words.remove(row, terms(text, self.stem))
            self._passages[row] = ""
        self.labels.remove(span.start, labels_of(entry))
        for message in entry.cites:
            self.citers[message].remove(entry.id)
            if not self.citers[message]:
                del self.citers[message]
        self.size -= len(span)
        self._count_speaker(entry, -1)
        self.rows.remove(span)
        return self.vectors.take(span)

    def _count_speaker(self, entry: Entry, change: int) -> None:
        if not entry.speaker or entry.speaker.lower() == entry.role:
            return
        for term in _name_terms(entry.speaker, self.stem):
            counts = self.speakers.get(term) or self.speakers.setdefault(term, Counter())
            counts[entry.speaker] += change
            if not counts[entry.speaker]:
                del counts[entry.speaker]
                if not counts:
                    del self.speakers[term]


@lru_cache(maxsize=1024)
def _name_terms(name: str, stem: bool) -> frozenset[str]:
    return telling_terms(terms(name, stem))


def _row_texts(entry: Entry, cut: list[str]) -> list[str]:
    texts = [*cut, *entry.questions]
    if entry.key or entry.attributes:
        texts[0] = "\n".join([texts[0], entry.key or "", *attribute_texts(entry.attributes)])
    return texts


def _embedded(entry: Entry) -> tuple[object, ...]:
    return entry.text, entry.speaker, entry.questions


def _filed(entry: Entry) -> tuple[object, ...]:
    place = entry.kind, entry.type, entry.role, entry.domain, entry.session_id
    return labels_of(entry), attribute_texts(entry.attributes), entry.cites, place
