"""The search index of one identity."""

from collections.abc import Callable, Collection

import numpy as np
from numpy.typing import NDArray

from daicho.projections.search.corpus.analysis import analyse
from daicho.projections.search.corpus.corpus import Corpus, Entries
from daicho.projections.search.corpus.entry import Entry, Listing
from daicho.projections.search.intent import as_spoken
from daicho.projections.search.query import Match, Query
from daicho.projections.search.ranking import rank
from daicho.projections.search.selection import select
from daicho.settings.recall import RecallSettings

__all__ = ["Match", "MemoryIndex", "Query", "SearchIndex"]


class SearchIndex:
    """Its answers depend only on the entries present and their order of arrival. The caller does the locking."""

    def __init__(self, settings: RecallSettings, entries: Entries) -> None:
        self.corpus = Corpus(entries, settings.tokenizer == "stemmed", settings.exact_search_items)
        self.embedder = settings.embedder
        """The name of the model that its vectors are from."""
        self._settings = settings

    def __len__(self) -> int:
        return len(self.corpus.spans)

    def text_to_embed(self, query: str) -> str:
        """The wording whose vector `search` should be given."""
        return as_spoken(self.corpus, query)

    def search(self, query: Query, accept: Callable[[Match], bool] | None = None) -> list[Match]:
        """The best matches that `accept` does not veto, best first, and the newer first in a tie."""
        return select(self.corpus, rank(self.corpus, query, self._settings), query, accept)


class MemoryIndex(SearchIndex):
    """An index that holds its own entries, for trying the ranking without a shard."""

    def __init__(self, settings: RecallSettings) -> None:
        super().__init__(settings, self)
        self._entries: dict[str, Entry] = {}

    def add(self, entry: Entry) -> None:
        """Adds or replaces an entry. A replacement keeps its place, and needs its vectors again."""
        span = self.corpus.spans.get(entry.id)
        arrival = self.corpus.arrival(span.start) if span else len(self.corpus.rows)
        self.corpus.remove(entry.id)
        self._entries[entry.id] = entry
        self.corpus.extend([Listing.of(entry)], [arrival], [analyse(entry, self.corpus.stem)])

    def remove(self, id: str) -> None:
        self.corpus.remove(id)

    def set_vectors(self, id: str, matrix: NDArray[np.float32]) -> None:
        """Gives an entry the vectors of its `texts_to_embed`. Those of an entry that has gone are ignored."""
        if span := self.corpus.spans.get(id):
            self.corpus.vectors.put(np.array(span), matrix, len(self.corpus.rows))

    def entry(self, id: str) -> Entry:
        return self._entries[id]

    def prefetch(self, ids: Collection[str]) -> None:
        """They are all at hand."""
