"""Two ways to put the channels' scores on one scale, so that they can be added."""

import numpy as np

from daicho.projections.search.corpus.rows import Scores
from daicho.settings.recall import Fusion

_RANK_DAMPING = 20


def normalised(scores: Scores, fusion: Fusion, unit: float | None = None) -> Scores:
    """A channel's scores, with a very good one near 1: as reciprocal ranks, or over `unit`, by default the best."""
    if fusion == "score":
        return scores / (unit or max(float(scores.max()), 1e-9))
    scores = scores.round(6)
    better = len(scores) - np.searchsorted(np.sort(scores), scores, side="right")  # equal scores share a rank
    return np.where(scores > 0, _RANK_DAMPING / (_RANK_DAMPING + better), 0.0)
