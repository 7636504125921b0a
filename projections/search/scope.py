"""The rows that one query may see. BM25's and the cosines' statistics are taken over these alone."""

import numpy as np

from daicho.projections.search.channels.exact import attribute_labels
from daicho.projections.search.corpus.corpus import Corpus
from daicho.projections.search.corpus.rows import Mask, RowNumbers
from daicho.projections.search.corpus.traits import SHORT_TURN
from daicho.projections.search.query import Query


class Scope:
    """`before` and `after` link the visible short turns of a conversation, and are 0 everywhere else."""

    def __init__(self, corpus: Corpus, query: Query) -> None:
        self.corpus = corpus
        self.rows = rows = corpus.rows
        self.size = size = len(rows)
        self.visible = rows.visible(query)
        for label in attribute_labels(query.attributes or {}):
            self.visible &= self.entries_at(corpus.labels.rows(label))
        self.count = int(np.count_nonzero(self.visible))
        self.length = rows.length[:size]
        self.messages = rows.labels.among(rows.kind[:size], ["message"])
        # A long message has context enough of its own, and its many terms would drown those of its neighbours.
        short = self.visible & self.having(SHORT_TURN)
        before, after = rows.before[:size], rows.after[:size]
        self.before = before * (short & short[before])
        self.after = after * (short & short[after])

    def having(self, trait: int) -> Mask:
        return (self.rows.traits[: self.size] & trait).astype(np.bool_)

    def mask(self, rows: RowNumbers) -> Mask:
        mask = np.zeros(self.size, np.bool_)
        mask[rows] = True
        return mask

    def entries_at(self, first_rows: RowNumbers) -> Mask:
        """All the rows of the entries that start at these rows."""
        return self.mask(first_rows)[self.rows.first[: self.size]]
