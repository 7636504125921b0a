"""Says what kind of thing a sentence tells. A linear model, whose weights `make fit-extraction` fits."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

WEIGHTS = "weights.txt"
"""A line is a feature, a tab, and its weight for each kind in hundredths."""


class Kinds(NamedTuple):
    """The probability of each. `none` is small talk, a passing state or a request for one reply."""

    none: float
    fact: float
    event: float
    instruction: float
    task: float


class Classifier:
    def __init__(self, weights: Mapping[str, Sequence[int]]) -> None:
        self._weights = weights

    def kinds(self, features: Iterable[str]) -> Kinds:
        """At least one of the features must be known, as a sentence's length always is."""
        scores = list(map(sum, zip(*filter(None, map(self._weights.get, features)), strict=True)))
        best = max(scores)
        odds = [math.exp((score - best) / 100) for score in scores]
        total = sum(odds)
        return Kinds(*[each / total for each in odds])


@cache
def fitted() -> Classifier:
    lines = files(__package__).joinpath(WEIGHTS).read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines)
    return Classifier({feature: tuple(map(int, weights.split())) for feature, weights in rows})
