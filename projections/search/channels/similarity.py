"""The vector channels: how near each row is in meaning, and whether that is more than chance."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from daicho.models.embedders.scales import Scale
from daicho.projections.search.corpus.rows import Mask, RowNumbers, Scores
from daicho.projections.search.scope import Scope

_PRIOR_ROWS = 10
_MOST_FOUND = 2000
_FEW_ROWS = 20
_FAR_BEHIND = 3  # standard deviations


@dataclass(frozen=True, slots=True)
class Similarity:
    """One query's cosine with each row, and the mean and spread of those."""

    cosines: Scores
    present: Mask  # the visible rows that have a vector
    mean: float
    spread: float
    scale: Scale

    def score(self, rows: RowNumbers) -> Scores:
        """In standard deviations, counted from one below the mean."""
        return np.asarray(np.maximum((self.cosines[rows] - self.mean) / self.spread + 1, 0) * self.present[rows])

    def likeness(self, rows: RowNumbers) -> Scores:
        """From 0 for an unrelated text to 1, whatever else is stored. Below a half, it is slight."""
        unrelated, close = self.scale.unrelated, self.scale.close
        return np.asarray(
            np.clip((self.cosines[rows] - unrelated) / (close - unrelated) / 2, 0, 1) * self.present[rows]
        )

    def near(self) -> Mask:
        """The rows that nearness alone finds."""
        near = self.present & (self.cosines >= self.scale.floor)
        passed = self.cosines[near]
        if len(passed) > _MOST_FOUND:
            near &= self.cosines >= np.partition(passed, -_MOST_FOUND)[-_MOST_FOUND]
        elif len(passed) and np.count_nonzero(self.present) <= _FEW_ROWS:  # or every recall would return them all
            near &= self.cosines >= min(passed.max() - _FAR_BEHIND * self.scale.spread, self.scale.close)
        return near


def exact_similarity(scope: Scope, vector: NDArray[np.float32], scale: Scale) -> Similarity:
    cosines, present = scope.corpus.vectors.cosines(vector, scope.size, scope.visible)
    present &= scope.visible
    sample = cosines[present]
    # A few rows have no distribution to speak of, so imagined unrelated ones steady it.
    rows = len(sample) + _PRIOR_ROWS
    mean = (float(sample.sum()) + _PRIOR_ROWS * scale.unrelated) / rows
    spread = math.sqrt((np.square(sample - mean).sum() + _PRIOR_ROWS * scale.spread**2) / rows)
    return Similarity(cosines, present, mean, spread, scale)
