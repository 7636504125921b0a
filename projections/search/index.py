"""The search index of one identity."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from daicho.projections.search.corpus.corpus import Corpus
from daicho.projections.search.corpus.entry import Entry
from daicho.projections.search.corpus.vectors import Vectors
from daicho.projections.search.intent import as_spoken
from daicho.projections.search.query import Match, Query
from daicho.projections.search.ranking import rank
from daicho.projections.search.selection import select
from daicho.settings.recall import RecallSettings

__all__ = ["Match", "Query", "SearchIndex"]

_SPARE_ROWS = 1000


class SearchIndex:
    """Its answers depend only on the entries present and their order of arrival. The caller does the locking."""

    def __init__(self, settings: RecallSettings) -> None:
        self._settings = settings
        self._corpus = Corpus(stem=settings.tokenizer == "stemmed")

    def __len__(self) -> int:
        return len(self._corpus.spans)

    @property
    def corpus(self) -> Corpus:
        """For reading, by queries that pick entries by their columns and do not search."""
        return self._corpus

    @property
    def embedder(self) -> str:
        """The name of the model that its vectors are from."""
        return self._settings.embedder

    def add(self, entry: Entry) -> None:
        """Adds or replaces an entry. A replacement keeps its place, and its vectors if they still fit its text."""
        self._corpus.add(entry)
        self._compact()

    def remove(self, id: str) -> None:
        """Removes an entry, if it is there."""
        self._corpus.remove(id)
        self._compact()

    def set_vectors(self, id: str, matrix: NDArray[np.float32]) -> None:
        """Gives an entry the vectors of its `texts_to_embed`. Those of an entry that has gone are ignored."""
        if span := self._corpus.spans.get(id):
            self._corpus.vectors.put(span, matrix)

    def drop_vectors(self) -> None:
        """Frees the matrix, for an identity whose queries will bring `nearest` from now on."""
        self._corpus.vectors = Vectors()

    def text_to_embed(self, query: str) -> str:
        """The wording whose vector `search` should be given."""
        return as_spoken(self._corpus, query)

    def search(self, query: Query, accept: Callable[[Match], bool] | None = None) -> list[Match]:
        """The best matches that `accept` does not veto, best first, and the newer first in a tie."""
        return select(self._corpus, rank(self._corpus, query, self._settings), query, accept)

    def _compact(self) -> None:
        if len(self._corpus.rows) > 2 * self._corpus.size + _SPARE_ROWS:
            self._corpus = self._corpus.compacted()
