"""The small fitted model that says how likely a later statement is to replace an earlier one.

`python -m dev.changes.fit` makes its weights: one set that reads the words alone, and one for each embedder whose
vectors it has learnt to read too.
"""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from daicho.projections.changes.features import features, words
from daicho.projections.changes.wording import Wording
from daicho.text.languages import Languages

WORDS_ALONE = "none"
Vector = NDArray[np.float32]

_SAME_SUBJECT = -1.0
_WORTH_ASKING, _POSSIBLY = -2.2, -1.8
_REPLACES = 0.5
_PLAINLY = 0.5  # what a turn of chat needs
_SURELY, _FAR = 1.0, 2.5


class Said(NamedTuple):
    """A statement, with its vector if it has one yet."""

    wording: Wording
    vector: Vector | None


class Odds(NamedTuple):
    """The log-odds that two statements are about the same thing, and that the later replaces the earlier if so."""

    same_subject: float
    replaces: float

    @property
    def is_worth_asking(self) -> bool:
        """Likely enough to put to the writer, who knows what the words mean."""
        return self.same_subject >= _WORTH_ASKING

    @property
    def is_possible(self) -> bool:
        """Likely enough to show the later first."""
        return self.is_worth_asking and self.replaces >= _POSSIBLY

    @property
    def is_change(self) -> bool:
        """Likely enough to say so."""
        return self.same_subject >= _SAME_SUBJECT and self.replaces >= _REPLACES

    @property
    def is_plain_change(self) -> bool:
        return self.same_subject >= _PLAINLY and self.replaces >= _REPLACES + _PLAINLY

    def is_overshadowed(self, others: Iterable["Odds"]) -> bool:
        """Whether the subject is in doubt, while another later statement is plainly on it."""
        return self.same_subject < _SURELY and any(other.same_subject >= self.same_subject + _FAR for other in others)

    @property
    def together(self) -> float:
        """One figure to sort candidates by."""
        return 0.75 * self.same_subject + 0.5 * self.replaces


class Inputs(NamedTuple):
    features: Vector
    words: list[int]
    vectors: Vector  # both, about the mean of all vectors; empty for a model of words alone


@dataclass(frozen=True)
class Model:
    """`same_subject` is a logistic regression, and `replaces` a kernel ridge regression scaled to give log-odds.

    Its kernel is Gaussian over the features, and linear in the words, the vectors and their outer product. The product
    lets a sequel count by what it follows: "sold" ends "owns", and not "likes".
    """

    features: dict[str, int]
    words: dict[str, int]
    languages: Languages
    weights: dict[str, Vector]

    @classmethod
    def load(cls, file: Path) -> "Model":
        with np.load(file) as held:
            weights = dict(held)
        names = [{name: at for at, name in enumerate(weights.pop(part).tolist())} for part in ("features", "words")]
        return cls(names[0], names[1], frozenset(weights.pop("languages").tolist()), weights)

    def save(self, file: Path) -> None:
        names = {"features": list(self.features), "words": list(self.words), "languages": sorted(self.languages)}
        np.savez_compressed(file, allow_pickle=False, **names, **self.weights)

    def inputs(self, older: Said, newer: Said) -> Inputs:
        found, vectors = features(older.wording, newer.wording), np.zeros(0, np.float32)
        if "mean" in self.weights and older.vector is not None and newer.vector is not None:
            pair = np.array([older.vector, newer.vector]) - self.weights["mean"]
            pair /= np.sqrt(np.vecdot(pair, pair))[:, None]
            found["cosine"], vectors = 4 * float(np.vecdot(*pair)), pair.ravel()
        known = [self.words[word] for word in words(older.wording, newer.wording) if word in self.words]
        point = [0.0] * len(self.features)
        for name in found.keys() & self.features.keys():
            point[self.features[name]] = found[name]
        return Inputs(np.array(point, np.float32), known, vectors)

    def odds(self, older: Said, newer: Said) -> Odds:
        given, weights = self.inputs(older, newer), self.weights
        point = given.features * weights["scale"]
        used = point.nonzero()[0]  # which keeps the product too small for BLAS to start threads
        distances = weights["squares"] - 2 * point[used] @ weights["examples"][used] + np.vecdot(point, point)
        replaces = np.vecdot(np.exp(-distances), weights["by_example"]) + weights["by_word"][given.words].sum()
        replaces += np.vecdot(given.vectors, weights["by_vector"]) + weights["bias"][1]
        first, second = given.vectors.reshape(2, -1)
        replaces += np.vecdot(first, np.vecdot(weights["by_product"], second))
        same_subject = np.vecdot(given.features, weights["by_feature"]) + weights["bias"][0]
        return Odds(float(same_subject), float(replaces))


def _pair_key(older: Said, newer: Said, embedder: str) -> int:
    """A hash, so that the cache holds no text."""
    return hash(
        (embedder, *((each.wording, each.vector is None or each.vector[:4].tobytes()) for each in (older, newer)))
    )


@cached(LRUCache(20_000), _pair_key, threading.Lock())
def judge(older: Said, newer: Said, embedder: str) -> Odds:
    """By the words alone, unless both have vectors that a model has learnt to read."""
    model = model_for(embedder) if older.vector is not None and newer.vector is not None else None
    model = model or model_for(WORDS_ALONE)
    assert model, "the weights are part of the package"
    return model.odds(older, newer)


def weights_of(embedder: str) -> Path:
    """A model is known by the last part of its name, whichever program runs it."""
    return Path(__file__).with_name("weights") / f"{Path(embedder.rpartition(':')[2]).name}.npz"


@cache
def model_for(embedder: str) -> Model | None:
    return Model.load(file) if (file := weights_of(embedder)).is_file() else None
