"""A second look at the best rows' vectors, once what they all have in common is taken out.

It also favours the rows that resemble the very best (pseudo-relevance feedback): "We got to Denver on Tuesday" has
little of "Where do I live?", but more of "I live in Portland".
"""

import numpy as np

from daicho.projections.search.corpus.rows import Mask, RowNumbers, Scores
from daicho.projections.search.corpus.vectors import Matrix
from daicho.projections.search.scope import Scope

FEWEST_ROWS = 12
"""With fewer, all are seen anyway, and resemblance cannot be told from chance."""

_POOL = 160  # the best rows, which alone can gain
_SEEDS = 5
_SHARPNESS = 2.0  # how much more a better seed counts
_QUESTION_SHARE = 0.7  # of what is taken out of the query; the rest is what the rows have in common
_LATER = 0.3  # how much more it counts to resemble a seed that was said earlier


def second_look(
    scope: Scope, rows: RowNumbers, scores: Scores, query: Matrix, any_question: Matrix | None
) -> tuple[Scores, Scores]:
    """For each row, given the scores so far: its nearness to the query, and to the best rows of other conversations.

    Resembling the best row cannot lift another above it.
    """
    scores = scores.round(6)
    pool = np.arange(len(rows))
    if len(rows) > _POOL:
        pool = pool[scores >= np.partition(scores, -_POOL)[-_POOL]]
    pool = pool[np.lexsort((rows[pool], -scope.rows.arrival[rows[pool]], -scores[pool]))[:_POOL]]
    best = rows[pool]
    toward, alike, present = _centred_cosines(scope.corpus.vectors.of(best), query, any_question)
    at, thread = scope.rows.at[best, None], scope.rows.thread[best, None]
    elsewhere = ((thread != thread[:_SEEDS].T) | (thread == 0)) & (best[:, None] != best[:_SEEDS])
    trust = np.exp((scores[pool[:_SEEDS]] - scores[pool[0]]) * _SHARPNESS)
    contrast, related = np.zeros((2, len(rows)))
    related[pool] = np.vecdot(
        np.maximum(alike, 0) * elsewhere * (1 + _LATER * (at > at[:_SEEDS].T)), trust / trust.sum()
    )
    related[scores == scores[pool[0]]] = related.max()
    contrast[pool] = np.where(present, np.maximum(toward / np.sqrt(toward @ toward / len(pool) + 1e-12) + 1, 0), 1) / 4
    return contrast, related


def _centred_cosines(vectors: Matrix, query: Matrix, any_question: Matrix | None) -> tuple[Scores, Scores, Mask]:
    """Of each vector about their mean: with the query, and with the first few. The third says which are not zero."""
    squares = np.vecdot(vectors, vectors)
    present = squares > 0
    mean = vectors.sum(axis=0) / max(int(np.count_nonzero(present)), 1)
    common = mean if any_question is None else mean + _QUESTION_SHARE * (any_question - mean)
    others = np.concatenate([mean[None], (query - common)[None], vectors[:_SEEDS] - mean])
    products = np.vecdot(vectors[:, None], others).astype(np.float64)
    scale = present / np.sqrt(np.maximum(squares - 2 * products[:, 0] + mean @ mean, 0) + 1e-4)
    centred = (products - np.vecdot(others, mean)) * scale[:, None]
    return centred[:, 1], centred[:, 2:] * scale[:_SEEDS], present
