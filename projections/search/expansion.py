"""A second look at the best rows, which favours those that resemble the very best (pseudo-relevance feedback).

"We got to Denver on Tuesday" has little of "Where do I live?", but more of "I live in Portland".
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from daicho.projections.search.channels.keywords import totals
from daicho.projections.search.corpus.rows import RowNumbers, Scores
from daicho.projections.search.scope import Scope
from daicho.text.tokens import telling_terms, terms

_POOL = 200  # the best rows, which alone can gain
_SEEDS = 5
_SEEDS_READ = 3
_SHARPNESS = 2.0  # how much more a better seed counts
_MOST_TERMS = 50  # of each seed
_RARE_ROWS, _RARE_SHARE = 8, 0.02
_FEWEST_ROWS = 12  # with fewer, all are seen anyway, and resemblance cannot be told from chance


def expansion(
    scope: Scope, rows: RowNumbers, scores: Scores, asked: frozenset[str] | None, vector: NDArray[np.float32] | None
) -> Iterator[tuple[str, Scores]]:
    """Signals for the rows found, given their scores so far. Resembling the best row cannot lift another above it.

    Words are compared if the terms `asked` are given, and vectors if the query's `vector` is.
    """
    if len(rows) < _FEWEST_ROWS:
        return
    scores = scores.round(6)
    pool = np.flatnonzero(scores >= np.partition(scores, -_POOL)[-_POOL] if len(rows) > _POOL else np.ones(len(rows)))
    pool = pool[np.lexsort((rows[pool], -scope.rows.arrival[rows[pool]], -scores[pool]))][:_POOL]
    trust = np.exp((scores[pool[:_SEEDS]] - scores[pool[0]]) * _SHARPNESS)
    trust /= trust.sum()
    related = {}
    if asked is not None:
        related["related_words"] = _sharing_rare_words(scope, rows, rows[pool[:_SEEDS]], trust, asked)
    if vector is not None:
        contrast, related["related_later"] = np.zeros((2, len(rows)))
        contrast[pool], related["related_later"][pool] = _by_meaning(scope, rows[pool], trust, vector)
        yield "contrast", contrast
    for name, signal in related.items():
        signal[scores == scores[pool[0]]] = signal.max()
        yield name, signal


def _by_meaning(scope: Scope, pool: RowNumbers, trust: Scores, query: NDArray[np.float32]) -> tuple[Scores, Scores]:
    """Nearness to the query, and to the seeds that were said on an earlier occasion. The seeds lead the pool.

    What all the rows have in common, such as their language and tone, is taken out of the vectors first.
    """
    vectors = scope.corpus.vectors.of(pool)
    present = np.vecdot(vectors, vectors) > 0
    mean = vectors.sum(axis=0) / max(int(np.count_nonzero(present)), 1)
    vectors -= mean
    scale = present / np.sqrt(np.vecdot(vectors, vectors) + 1e-9)
    toward = np.vecdot(vectors, query - mean) * scale
    contrast = np.maximum(toward / (np.sqrt(np.mean(toward**2)) + 1e-9) + 1, 0) / 4
    alike = np.vecdot(vectors[:, None], vectors[:_SEEDS]) * scale[:, None] * scale[:_SEEDS]
    at, thread = scope.rows.at[pool, None], scope.rows.thread[pool, None]
    later = (at > at[:_SEEDS].T) & ((thread != thread[:_SEEDS].T) | (thread == 0))
    return np.where(present, contrast, contrast.mean()), 2 * np.vecdot(np.maximum(alike, 0) * later, trust)


def _sharing_rare_words(
    scope: Scope, rows: RowNumbers, seeds: RowNumbers, trust: Scores, asked: frozenset[str]
) -> Scores:
    """How many of the seeds' rare words, such as names, a row of another conversation has."""
    corpus, thread = scope.corpus, scope.rows.thread
    lists, sources = [np.zeros(0, np.int64)], [0]
    corpus.prefetch(seeds.tolist())
    for number, seed in enumerate(seeds[:_SEEDS_READ].tolist()):
        found = terms(corpus.passage(seed), corpus.stem)
        telling = telling_terms(found) - asked
        words = [word for word in dict.fromkeys(found) if word in telling][:_MOST_TERMS]
        lists += map(corpus.words.rows, words)
        sources += [number] * len(words)
    holder, word = np.concatenate(lists), np.repeat(np.arange(len(lists)), list(map(len, lists)))
    kept = scope.visible[holder] & ((np.diff(holder, prepend=0) != 0) | (np.diff(word, prepend=0) != 0))
    holder, word = holder[kept], word[kept]
    holders, source = np.bincount(word)[word], np.array(sources)[word]
    elsewhere = (holder != seeds[source]) & ((thread[holder] != thread[seeds[source]]) | (thread[holder] == 0))
    kept = elsewhere & (holders < max(_RARE_ROWS, _RARE_SHARE * scope.count))
    worth = trust[source[kept]] * np.log(scope.count / (1 + holders[kept])) / math.log(scope.count)
    shared = totals(rows, holder[kept], worth)
    return 2 * shared / (1 + shared)
