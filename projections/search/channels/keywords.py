"""The full-text channel: BM25 over passages, over the turns round them, and over whole sessions."""

import math

import numpy as np

from daicho.projections.search.corpus.postings import ROW_SHIFT
from daicho.projections.search.corpus.rows import Mask, RowNumbers, Scores
from daicho.projections.search.corpus.traits import ASKS
from daicho.projections.search.intent import Intent
from daicho.projections.search.scope import Scope

_SATURATION, _LENGTH_EFFECT = 1.0, 0.6  # BM25's k1 and b
_LENT_FORWARD = (0.25, 0.3, 0.1)  # the share of a turn's terms that the next three turns get
_LENT_BACK = (0.25, 0.2, 0.05)
_SHARES = np.array([1.0, *_LENT_FORWARD, *_LENT_BACK])[:, None]
_LENT_TO_ANSWER = 0.75
_PHRASE_GAP = 3
_MOST_ROWS = 20_000
_ROW = (1 << ROW_SHIFT) - 1


class Keywords:
    """Where the query's terms occur. The work is in line with their occurrences, not with the number of rows.

    A cell is a term in a row. The scoring methods take rows in rising order, and give a score for each.
    """

    def __init__(self, scope: Scope, intent: Intent) -> None:
        self._scope, self._intent = scope, intent
        places = np.concatenate([np.zeros(0, np.int64), *intent.places.values()])
        term = np.repeat(np.arange(len(intent.places)), [len(found) for found in intent.places.values()])
        seen = scope.visible[places >> ROW_SHIFT]
        places, term = places[seen], term[seen]
        self._weights = np.array(list(intent.weights.values()))
        row = places >> ROW_SHIFT
        first = np.ones(len(row), np.bool_)  # a term's first occurrence in a row
        first[1:] = (row[1:] != row[:-1]) | (term[1:] != term[:-1])
        self._rarity = self._weights * rarity(np.bincount(term[first], minlength=len(self._weights)), scope.count)
        if len(row) > _MOST_ROWS:
            kept = _with_rarest_terms(scope, row[first], self._rarity[term[first]])[row]
            places, term = places[kept], term[kept]
        self._places, self._place_term = places, term
        cell = (term << ROW_SHIFT) | (places >> ROW_SHIFT)
        cell, self._frequency = _merged(cell)
        self._term, self._row = cell >> ROW_SHIFT, cell & _ROW
        self._total_length = float(scope.rows.length[: scope.size].sum(where=scope.visible))
        self._reached = self._neighbours()
        self.holds = scope.mask(places[self._telling()] >> ROW_SHIFT)
        """The row holds a telling term."""
        self.beside = scope.mask(self._reached[:, self.holds[self._row]].ravel()) & scope.visible
        """It or a neighbour does."""

    def own(self, rows: RowNumbers) -> Scores:
        """BM25."""
        return totals(rows, self._row, self._gain(self._term, self._row, self._frequency))

    def with_neighbours(self, rows: RowNumbers) -> Scores:
        """BM25, counting the terms that nearby turns lend."""
        lent = _SHARES * self._frequency
        lent[1] *= np.where(self._scope.having(ASKS, self._row), _LENT_TO_ANSWER / _SHARES[1], 1)
        linked = self._reached > 0
        cells, frequency = _merged(((self._term << ROW_SHIFT) | self._reached)[linked], lent[linked])
        row = cells & _ROW
        return totals(rows, row, self._gain(cells >> ROW_SHIFT, row, frequency))

    def unit(self, best: float) -> float:
        """The score of a very good match. It leans on a unique term's, so the best of a poor lot is not perfect."""
        return math.sqrt(best * math.log1p((self._scope.count - 0.5) / 1.5)) or 1.0

    def coverage(self, rows: RowNumbers) -> Scores:
        """The share of the query's topic that each row holds, a rare term counting for more."""
        topical = np.array([term in self._intent.topic for term in self._intent.weights], np.bool_)
        worth = self._rarity * topical
        absent = (len(self._intent.topic) - np.count_nonzero(topical)) * math.log1p(self._scope.count / 1.5)
        return totals(rows, self._row, worth[self._term] / max(worth.sum() + absent, 1e-9))

    def phrases(self, rows: RowNumbers) -> Scores:
        """How many pairs of the query's terms stand together in each row."""
        counted = self._weights == 1
        kept = counted[self._place_term]
        order = (places := self._places[kept]).argsort(kind="stable")
        places, term = places[order], np.cumsum(counted, dtype=np.int64)[self._place_term[kept][order]]
        pairs = np.flatnonzero((places[1:] - places[:-1] <= _PHRASE_GAP) & (term[1:] - term[:-1] == 1))
        distinct, _ = _merged((term[pairs] << ROW_SHIFT) | (places[pairs] >> ROW_SHIFT))
        return totals(rows, distinct & _ROW, np.ones(len(distinct)))

    def sessions(self, rows: RowNumbers) -> Scores:
        """BM25 of each row's whole session, as a share of the best session's."""
        scope, thread = self._scope, self._scope.rows.thread[: self._scope.size]
        spoken = scope.visible & scope.messages & (thread > 0)
        lengths = np.bincount(thread[spoken], scope.rows.length[: scope.size][spoken], thread.max() + 1)
        said, sessions = spoken[self._row], int(np.count_nonzero(lengths))
        cells, frequency = _merged(((self._term << ROW_SHIFT) | thread[self._row])[said], self._frequency[said])
        term, session = cells >> ROW_SHIFT, cells & _ROW
        worth = self._weights * rarity(np.bincount(term, minlength=len(self._weights)), sessions)
        relative_length = lengths[session] * sessions / max(lengths.sum(), 1)
        gain = worth[term] * _saturated(frequency, relative_length)
        scores = np.bincount(session, gain, len(lengths))
        # What stands outside any conversation loses nothing by that.
        return np.where(lengths[thread[rows]] == 0, 1.0, scores[thread[rows]] / max(scores.max(), 1e-9))

    def _gain(self, term: RowNumbers, row: RowNumbers, frequency: Scores) -> Scores:
        relative_length = self._scope.rows.length[row] / max(self._total_length / self._scope.count, 1)
        return np.asarray(self._rarity[term] * _saturated(frequency, relative_length))

    def _telling(self) -> Mask:
        """Which occurrences make a match. パスタ and パスワード share a pair of characters, and nothing else."""
        intent = self._intent
        telling: Mask = np.array([term in intent.telling for term in intent.weights], np.bool_)[self._place_term]
        if intent.fragments:
            fragment = np.array([term in intent.fragments for term in intent.weights], np.bool_)[self._place_term]
            at = self._places[fragment]
            telling[fragment] &= np.isin(at + 1, at) | np.isin(at - 1, at)
        return telling

    def _neighbours(self) -> RowNumbers:
        """For each cell, its own row and those that it lends to, in the order of `_SHARES`."""
        reached = [self._row]
        for step, lent in ((self._scope.after, _LENT_FORWARD), (self._scope.before, _LENT_BACK)):
            row = self._row
            reached += [row := step(row) for _ in lent]
        return np.array(reached)


def totals(rows: RowNumbers, where: RowNumbers, amounts: Scores) -> Scores:
    """For each of the rows, which are in rising order, the sum of the amounts that fall on it."""
    return np.bincount(where, amounts, rows.item(-1) + 1)[rows].astype(np.float64, copy=False)


def _with_rarest_terms(scope: Scope, holders: RowNumbers, rarities: Scores) -> Mask:
    """The rows that are worth scoring when very many hold a term. The later arrival wins a tie."""
    worth = np.bincount(holders, rarities, scope.size)
    rows = np.flatnonzero(worth)
    arrival = scope.rows.arrival[rows]
    worth = worth[rows].round(3) + 1e-4 * arrival / max(arrival.max(), 1)
    return scope.mask(rows[np.argpartition(worth, -min(_MOST_ROWS, len(rows)))[-_MOST_ROWS:]])


def _merged(cells: RowNumbers, amounts: Scores | None = None) -> tuple[RowNumbers, Scores]:
    """The distinct cells, and the sum of each one's amounts, or else its count. They come in long sorted runs."""
    order = cells.argsort(kind="stable")
    cells, new = cells[order], np.ones(len(cells), np.bool_)
    new[1:] = cells[1:] != cells[:-1]
    sums = np.bincount(new.cumsum() - 1, None if amounts is None else amounts[order])
    return cells[new], sums.astype(np.float64, copy=False)


def rarity(holders: RowNumbers, among: int) -> Scores:
    """BM25's inverse document frequency."""
    return np.asarray(np.log1p((among - holders + 0.5) / (holders + 0.5)))


def _saturated(frequency: Scores, relative_length: Scores) -> Scores:
    damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * relative_length)
    return np.asarray(frequency / (frequency + damping))
