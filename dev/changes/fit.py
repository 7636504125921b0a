"""Fits the weights in `projections/changes/weights`: `python -m dev.changes.fit EMBEDDER...`, or `none` for no vectors.

It first prints how the model does on groups of examples that were left out of the fit.
"""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from daicho.models.embedders.embedder import Embedder
from daicho.models.embedders.loading import load_embedder
from daicho.projections.changes.features import features, words
from daicho.projections.changes.judge import WORDS_ALONE, Inputs, Model, Odds, Said, weights_of
from daicho.projections.changes.wording import read
from daicho.projections.search.corpus.rows import Mask, Scores
from daicho.settings.recall import RecallSettings
from daicho.text.languages import EVERY_LANGUAGE, Languages, can_read

EXAMPLES = Path(__file__).with_name("examples")
REPLACES, BOTH, UNRELATED = range(3)

_KERNEL = {"features": 3.0, "words": 0.02, "change": 0.1, "vectors": 0.15, "product": 2.0}
"""What each kind of input counts for, against a ridge of 1."""
_FEWEST_USES = 2
_NEAREST = 2
_FOLDS = 5


class Example(NamedTuple):
    older: str
    newer: str
    label: int
    group: int


def groups() -> Iterator[list[list[str]]]:
    """Each group's lines, split into fields. A group is one speaker or subject, and starts with `=`."""
    for file in sorted(EXAMPLES.glob("*.txt")):
        for group in file.read_text(encoding="utf-8").split("\n=")[1:]:
            yield [line.split("|") for line in group.splitlines()[1:]]


def examples(said: Mapping[str, Said]) -> list[Example]:
    """The labelled pairs, and as unrelated ones, each statement with the group's other turns that are most like it."""
    found = []
    for number, lines in enumerate(groups()):
        pairs = [line for line in lines if line[0] in "RB" and line[1] in said and line[2] in said]
        found += [Example(line[1], line[2], "RB".index(line[0]), number) for line in pairs]
        asides = [line[1] for line in lines if line[0] in "NA" and line[1] in said]
        for older in dict.fromkeys(line[1] for line in pairs):
            others = [line[2] for line in pairs if not _is_of_a_kind(said[line[1]], said[older])]
            found += [Example(older, newer, UNRELATED, number) for newer in _nearest(said, older, others)[:_NEAREST]]
            found += [Example(older, newer, UNRELATED, number) for newer in _nearest(said, older, asides)[:1]]
        for older in asides:
            others = [line[2] for line in pairs] + [aside for aside in asides if aside != older]
            found += [Example(older, newer, UNRELATED, number) for newer in _nearest(said, older, others)[:_NEAREST]]
    return found


def _is_of_a_kind(one: Said, other: Said) -> bool:
    """The sequel of "I live in Leeds" is not unrelated to "I live in Hull", though nobody labelled that pair."""
    ours, theirs = one.wording.terms, other.wording.terms
    return 3 * len(ours & theirs) >= min(len(ours), len(theirs))


def _nearest(said: Mapping[str, Said], text: str, others: Sequence[str]) -> list[str]:
    def likeness(other: str) -> float:
        ours, theirs = said[text], said[other]
        if ours.vector is None or theirs.vector is None:
            return len(ours.wording.terms & theirs.wording.terms)
        return float(ours.vector @ theirs.vector)

    return sorted(others, key=likeness, reverse=True)


def read_all(embedder: Embedder | None) -> dict[str, Said]:
    texts = dict.fromkeys(text for lines in groups() for line in lines for text in line[1:3])
    if embedder is None:
        return {text: Said(read(text), None) for text in texts}
    known = [text for text in texts if can_read(embedder.languages, text)]
    return {text: Said(read(text), vector) for text, vector in zip(known, embedder.embed(known), strict=True)}


def fit(said: Mapping[str, Said], training: Sequence[Example], languages: Languages) -> Model:
    pairs = [(said[each.older], said[each.newer]) for each in training]
    labels = np.array([each.label for each in training])
    related = np.flatnonzero(labels != UNRELATED)
    names = sorted({name for older, newer in pairs for name in features(older.wording, newer.wording)})
    uses = Counter(word for at in related for word in words(pairs[at][0].wording, pairs[at][1].wording))
    known = sorted(word for word, count in uses.items() if count >= _FEWEST_USES)
    vectors = [each.vector for pair in pairs for each in pair if each.vector is not None]
    model = Model(
        {name: at for at, name in enumerate([*names, "cosine"])},
        {word: at for at, word in enumerate(known)},
        languages,
        {"mean": np.mean(vectors, axis=0)} if vectors else {},
    )
    inputs = [model.inputs(*pair) for pair in pairs]
    by_feature, bias = _logistic(np.array([each.features for each in inputs]), labels != UNRELATED)
    weights = _kernel_ridge([inputs[at] for at in related], len(known), labels[related] == REPLACES)
    weights |= {"by_feature": by_feature, "bias": np.array([bias, weights["bias"]])}
    return replace(model, weights=model.weights | {name: each.astype(np.float32) for name, each in weights.items()})


def _kernel_ridge(inputs: Sequence[Inputs], known_words: int, replaces: Mask) -> dict[str, Scores]:
    points = np.array([each.features for each in inputs], np.float64)
    scale = 1 / np.sqrt(points.std(axis=0) + 0.05)
    scale /= np.sqrt(2 * (points * scale).var(axis=0).sum())  # two examples are then 1 apart on average
    points *= scale
    squares = np.vecdot(points, points)
    present = np.zeros((len(inputs), known_words))
    for row, each in zip(present, inputs, strict=True):
        row[each.words] = 1
    vectors = np.array([each.vectors for each in inputs], np.float64)
    older, newer = np.hsplit(vectors, 2)
    weighted = _KERNEL["vectors"] * vectors + _KERNEL["change"] * np.hstack([older - newer, newer - older])
    kernel = _KERNEL["features"] * np.exp(2 * points @ points.T - squares - squares[:, None])
    kernel += _KERNEL["words"] * present @ present.T + vectors @ weighted.T + 1
    kernel += _KERNEL["product"] * (older @ older.T) * (newer @ newer.T)
    inverse, wanted = np.linalg.inv(kernel + np.eye(len(inputs))), 2.0 * replaces - 1
    dual = inverse @ wanted
    # What each example would score had it been left out says how a score maps to log-odds.
    [slope], bias = _logistic((wanted - dual / inverse.diagonal())[:, None], replaces)
    dual *= slope
    return {
        "scale": scale,
        "examples": np.ascontiguousarray(points.T),
        "squares": squares,
        "by_example": _KERNEL["features"] * dual,
        "by_word": _KERNEL["words"] * dual @ present,
        "by_vector": dual @ weighted,
        "by_product": _KERNEL["product"] * (older.T * dual @ newer).astype(np.float16),  # which halves its file
        "bias": dual.sum() + bias,
    }


def _logistic(inputs: Scores, wanted: Mask) -> tuple[Scores, float]:
    """The weights and bias of a logistic regression with a ridge of 1, by Newton's method."""
    table = np.column_stack([inputs, np.ones(len(inputs))])
    weights = np.zeros(table.shape[1])
    for _ in range(12):
        chances = 1 / (1 + np.exp(-table @ weights))
        curvature = table.T * chances * (1 - chances) @ table + np.eye(len(weights))
        weights -= np.linalg.solve(curvature, table.T @ (chances - wanted) + weights)
    return weights[:-1], weights[-1]


def left_out(said: Mapping[str, Said], every: Sequence[Example], languages: Languages) -> list[Odds]:
    """Each example's odds, from a fit that did not see its group."""
    folds = [fit(said, [each for each in every if each.group % _FOLDS != fold], languages) for fold in range(_FOLDS)]
    return [folds[each.group % _FOLDS].odds(said[each.older], said[each.newer]) for each in every]


def main(names: Sequence[str]) -> None:
    for name in names:
        embedder = None if name == WORDS_ALONE else load_embedder(RecallSettings(embedder=name))
        said, languages = read_all(embedder), embedder.languages if embedder else EVERY_LANGUAGE
        every = examples(said)
        marked = np.array([odds.is_change for odds in left_out(said, every, languages)])
        for label, kind in enumerate(("replace", "are both true", "are unrelated")):
            ours = marked[[each.label == label for each in every]]
            print(f"{name}: of {len(ours)} pairs that {kind}, {ours.mean():.0%} are taken for a change")
        fit(said, every, languages).save(weights_of(name))


if __name__ == "__main__":
    main(sys.argv[1:])
