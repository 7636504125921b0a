from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from daicho.projections.search.corpus.analysis import analyse
from daicho.projections.search.corpus.entry import Entry, Listing
from daicho.projections.search.index import SearchIndex
from daicho.settings.recall import RecallSettings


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
