"""The search index of one identity."""

from collections.abc import Callable
from datetime import datetime

from daicho.projections.search.corpus.corpus import Corpus, Entries
from daicho.projections.search.intent import as_spoken
from daicho.projections.search.query import Match, Query
from daicho.projections.search.ranking import rank
from daicho.projections.search.selection import select
from daicho.settings.recall import RecallSettings

__all__ = ["Match", "Query", "SearchIndex"]


class SearchIndex:
    """Its answers depend only on the entries present and their order of arrival. The caller does the locking."""

    def __init__(self, settings: RecallSettings, entries: Entries) -> None:
        self.corpus = Corpus(entries, settings.tokenizer == "stemmed", settings.exact_search_items)
        self.embedder = settings.embedder
        """The name of the model that its vectors are from."""
        self._settings = settings

    def __len__(self) -> int:
        return len(self.corpus.spans)

    def text_to_embed(self, query: str, now: datetime) -> str:
        """The wording whose vector `search` should be given."""
        return as_spoken(self.corpus, query, now)

    def search(self, query: Query, accept: Callable[[Match], bool] | None = None) -> list[Match]:
        """The best matches that `accept` does not veto, best first, and the newer first in a tie."""
        return select(self.corpus, rank(self.corpus, query, self._settings), query, accept)
