"""Fits the weights of extraction's classifier: `python -m dev.extraction.fit`.

The sentences beside this file are model-written and model-labelled. A line `# fact` labels those below it.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

from daicho.models.embedders.loading import load_embedder
from daicho.producers.extraction.rules import classifier
from daicho.producers.extraction.rules.classifier import Kinds
from daicho.producers.extraction.rules.features import features
from daicho.settings.recall import RecallSettings
from daicho.text.english import FUNCTION_WORDS

Example = tuple[str, str]
Vector = NDArray[np.float32]

_VOCABULARIES = (
    ("Xenova/all-MiniLM-L6-v2", "[a-z]{3,}", 10_000),
    ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "[一-鿿]+|[ァ-ヺ][ァ-ー]+", 10_000),
)
"""A model, what a word of its language looks like, and how many to take from its tokenizer, commonest first."""
_MEANING = 2.0  # how much a word's vector counts beside the word itself
_STEPS = 300
_PENALTY = 0.3


def examples(*names: str) -> Iterator[Example]:
    """Each sentence, with its kind."""
    for name in names:
        kind = ""
        for line in Path(__file__).with_name(name).read_text("utf-8").splitlines():
            if line.startswith("# "):
                kind = line[2:]
            else:
                yield line, kind


def word_vectors(labelled: Sequence[Example]) -> dict[str, Vector]:
    """The vectors of common words and of those in the sentences. Each language has dimensions of its own."""
    own = [each[1:] for sentence, _ in labelled for each in features(sentence) if each.startswith("=")]
    found: dict[str, Vector] = {}
    for at, (model, pattern, count) in enumerate(_VOCABULARIES):
        vocabulary = json.loads(Path(hf_hub_download(model, "tokenizer.json")).read_text("utf-8"))["model"]["vocab"]
        pieces = vocabulary if isinstance(vocabulary, dict) else [piece for piece, _ in vocabulary]
        common = [piece for piece in pieces if re.fullmatch(pattern, piece) and b"?" not in _as_japanese(piece)]
        words = sorted({*common[:count], *(word for word in own if re.fullmatch(pattern, word))} - FUNCTION_WORDS)
        vectors = load_embedder(RecallSettings(embedder=model)).embed(words)
        centred = _MEANING * (vectors - vectors.mean(axis=0))
        padded = np.pad(centred, [(0, 0), (at * centred.shape[1], (1 - at) * centred.shape[1])])
        found |= {f"={word}": vector for word, vector in zip(words, padded, strict=True)}
    return found


def _as_japanese(piece: str) -> bytes:
    """With a question mark for each character that only Chinese has."""
    return piece.encode("shift_jis", "replace")


def fit(labelled: Sequence[Example], vectors: Mapping[str, Vector]) -> dict[str, list[int]]:
    """Softmax regression with an L2 penalty, by Adam, on the features that at least two sentences have.

    The sum of a sentence's word vectors is an input too. That is linear, so it becomes a weight for each word, and a
    word that no sentence has is then judged by those that it resembles, with no model at run time.
    """
    found = [sorted(features(sentence)) for sentence, _ in labelled]
    counts = Counter(feature for each in found for feature in each)
    columns = {feature: at for at, feature in enumerate(sorted(each for each in counts if counts[each] > 1))}
    row, column = np.array([(at, columns[f]) for at, each in enumerate(found) for f in each if f in columns]).T
    zero = np.zeros_like(next(iter(vectors.values())), float)
    meanings = np.array([sum((vectors[f] for f in each if f in vectors), zero) for each in found])
    wanted = np.array([[kind == each for _, kind in labelled] for each in Kinds._fields], float)
    weights, speed, spread = np.zeros((3, len(wanted), len(columns) + len(zero)))
    of_features, of_meaning = weights[:, : len(columns)], weights[:, len(columns) :]
    for step in range(_STEPS):
        odds = np.exp([np.bincount(row, each[column], len(found)) for each in of_features] + of_meaning @ meanings.T)
        errors = odds / odds.sum(axis=0) - wanted
        slope = np.hstack([[np.bincount(column, each[row], len(columns)) for each in errors], errors @ meanings])
        slope += _PENALTY * weights
        speed, spread = 0.9 * speed + 0.1 * slope, 0.99 * spread + 0.01 * slope**2
        weights -= 0.1 * (1 - step / _STEPS) * speed / (np.sqrt(spread) + 1e-8)
    table = {feature: of_meaning @ vector for feature, vector in vectors.items()}
    for feature, at in columns.items():
        table[feature] = table.get(feature, 0) + of_features[:, at]
    return {feature: np.rint(100 * table[feature]).astype(int).tolist() for feature in sorted(table)}


def main() -> None:
    labelled = list(examples("english.txt", "japanese.txt"))
    weights = fit(labelled, word_vectors(labelled))
    lines = (f"{feature}\t{' '.join(map(str, each))}\n" for feature, each in weights.items())
    Path(classifier.__file__).with_name(classifier.WEIGHTS).write_text("".join(lines), "utf-8")
    print(f"{len(weights):,} features from {len(labelled):,} sentences")


if __name__ == "__main__":
    main()
