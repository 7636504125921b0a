"""The vector channels: how near each row is in meaning, and whether that is more than chance."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from daicho.projections.search.corpus.rows import Mask, Scores
from daicho.projections.search.corpus.traits import INSTRUCTS, PREFERS
from daicho.projections.search.scope import Scope

_USUAL_SPREAD = 0.1  # of one query's cosines
_PRIOR_ROWS = 10
_CHANCE_PER_DECADE = 0.04


@dataclass(frozen=True, slots=True)
class Similarity:
    """`score` is in standard deviations above the mean cosine, and 0 below it."""

    score: Scores
    near: Mask
    pending: Mask  # the rows that have no vector yet


def exact_similarity(scope: Scope, vector: NDArray[np.float32], floor: float) -> Similarity:
    cosines, present = scope.corpus.vectors.cosines(vector, scope.size)
    present &= scope.visible
    near = present & (cosines >= _beyond_chance(scope, floor))
    near |= present & scope.having(INSTRUCTS | PREFERS) & (cosines >= floor)  # they are few, so chance is no worry
    sample = cosines[present]
    # A few rows have no distribution to speak of, so imagined unrelated ones steady it.
    rows = len(sample) + _PRIOR_ROWS
    mean = (sample.sum() + _PRIOR_ROWS * (floor - 2 * _USUAL_SPREAD)) / rows
    spread = math.sqrt((np.square(sample - mean).sum() + _PRIOR_ROWS * _USUAL_SPREAD**2) / rows)
    score = np.maximum(cosines - mean, 0) * present / spread
    return Similarity(score, near, ~present)


def suggested_similarity(scope: Scope, nearest: Mapping[str, float], floor: float) -> Similarity:
    """From an ANN index's best cosines. They are all outliers, so they cannot give the mean or the spread."""
    cosines = np.full(scope.size, -1.0)
    for id, cosine in nearest.items():
        if span := scope.corpus.spans.get(id):
            cosines[span.start : span.stop] = cosine
    score = np.maximum(cosines - floor, 0) * scope.visible / _USUAL_SPREAD
    return Similarity(score, scope.visible & (cosines >= _beyond_chance(scope, floor)), cosines == -1)


def _beyond_chance(scope: Scope, floor: float) -> float:
    """The more rows there are, the nearer the nearest unrelated one is."""
    return floor + _CHANCE_PER_DECADE * math.log10(scope.count)
