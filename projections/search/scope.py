"""The rows that one query may see. BM25's and the cosines' statistics are taken over these alone."""

from functools import cached_property

import numpy as np

from daicho.projections.search.channels.exact import attribute_labels
from daicho.projections.search.corpus.corpus import Corpus
from daicho.projections.search.corpus.rows import Mask, RowNumbers
from daicho.projections.search.corpus.traits import SHORT_TURN
from daicho.projections.search.query import Query


class Scope:
    """Only masks span all the rows. Scores are worked out for the rows that a channel finds."""

    def __init__(self, corpus: Corpus, query: Query) -> None:
        self.corpus = corpus
        self.rows = corpus.rows
        self.size = len(corpus.rows)
        self.visible = corpus.rows.visible(query)
        for label in attribute_labels(query.attributes or {}):
            self.visible &= self.entries_at(corpus.labels.rows(label))
        self.count = int(np.count_nonzero(self.visible))

    @cached_property
    def messages(self) -> Mask:
        return self.rows.labels.among(self.rows.kind[: self.size], ["message"])

    @cached_property
    def _short(self) -> Mask:
        # A long message has context enough of its own, and its many terms would drown those of its neighbours.
        return self.visible & self.having(SHORT_TURN)

    def before(self, rows: RowNumbers) -> RowNumbers:
        """The turn before each of these, if both are visible and short. Otherwise 0."""
        others = self.rows.before[rows]
        return others * (self._short[rows] & self._short[others])

    def after(self, rows: RowNumbers) -> RowNumbers:
        others = self.rows.after[rows]
        return others * (self._short[rows] & self._short[others])

    def having(self, trait: int, rows: RowNumbers | None = None) -> Mask:
        """Which of these rows, or of all, have the trait."""
        return (self.rows.traits[slice(self.size) if rows is None else rows] & trait).astype(np.bool_)

    def mask(self, rows: RowNumbers) -> Mask:
        mask = np.zeros(self.size, np.bool_)
        mask[rows] = True
        return mask

    def entries_at(self, first_rows: RowNumbers) -> Mask:
        """All the rows of the entries that start at these rows."""
        return self.mask(first_rows)[self.rows.first[: self.size]]
