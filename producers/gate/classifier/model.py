"""The fitted model of one embedder. It adds up a sentence's likeness to the examples, its wording and the rules."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from daicho.models.embedders.embedder import unit_rows
from daicho.producers.gate.guesses import is_guess
from daicho.producers.gate.sensitivity.rules import PERSONAL, Sensitivity
from daicho.text.regex import regex

Matrix = NDArray[np.float32]

SENSITIVE = ("health", "address", "finance", "secret")
LABELS = ("guess", *SENSITIVE)
PROBE = "Every write is screened before it is stored."
"""Its vector shows whether an embedder is the one that the weights were fitted to."""

_SHARPNESS = 1.5
_STEM = 5
_TOKEN = regex(r"[a-z0']+|\S")
_RULES = Sensitivity()


def weights_of(embedder: str) -> Path:
    """By the last part of its name, which a hub name and a downloaded folder share."""
    return Path(__file__).with_name("weights") / f"{Path(embedder.rpartition(':')[2]).name}.npz"


def wording(sentence: str) -> set[str]:
    """Its words, their beginnings and their pairs. Japanese gives runs of up to three characters."""
    plain = re.sub(r"\d", "0", unicodedata.normalize("NFKC", sentence).lower().replace("’", "'"))
    tokens = ["^", *_TOKEN.findall(plain), "$"]
    found = {*tokens, *map(" ".join, pairwise(tokens)), *(f"={each[:_STEM]}" for each in tokens if len(each) > _STEM)}
    return found if plain.isascii() else found | {" ".join(tokens[at : at + 3]) for at in range(len(tokens) - 2)}


def rules_on(sentence: str) -> Matrix:
    """For each label, whether the rules find it."""
    scores = _RULES.scores(sentence)
    return np.array([is_guess(sentence), *(scores.get(name) == PERSONAL for name in SENSITIVE)], np.float32)


def likeness(cosines: Matrix) -> Matrix:
    return np.asarray(np.exp(_SHARPNESS * (cosines - 1)), np.float32)


@dataclass(frozen=True)
class Model:
    """Each `by_` array has a column for each label. `examples` are vectors about the `centre`, in eight bits."""

    probe: Matrix
    centre: Matrix
    examples: NDArray[np.int8]
    by_example: Matrix
    words: NDArray[np.uint8]
    rarity: Matrix
    by_word: Matrix
    by_rule: Matrix
    bias: Matrix

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file) as stored:
            return cls(**stored)

    def scores(self, sentence: str, vector: Matrix) -> dict[str, float]:
        """For each label, about 1 if the sentence has it and about 0 if not."""
        # Not `@`, whose threads spin against the embedder's.
        near = likeness(np.einsum("ij,j", self._examples, unit_rows(vector - self.centre)))
        rows = sorted(self._rows[word] for word in wording(sentence) if word in self._rows)
        total = (
            self.bias + np.einsum("i,ij", near, self.by_example) + np.einsum("i,ij", rules_on(sentence), self.by_rule)
        )
        total += np.einsum("i,ij", unit_rows(self.rarity[rows]), self.by_word[rows])
        return dict(zip(LABELS, total.tolist(), strict=True))

    @cached_property
    def _examples(self) -> Matrix:
        return unit_rows(self.examples.astype(np.float32))

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words.tobytes().decode().split("\n"))}
