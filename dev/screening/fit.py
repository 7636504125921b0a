"""Fits the weights of the gate's classifier: `python -m dev.screening.fit`.

The sentences beside this file are model-written and model-labelled, and a file's name gives their label and language.
Both fits are ridge regressions, solved exactly, so the same sentences give the same weights.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from huggingface_hub import hf_hub_download

from daicho.models.embedders.embedder import Embedder, unit_rows
from daicho.models.embedders.loading import load_embedder
from daicho.producers.gate.classifier import cause
from daicho.producers.gate.classifier.model import LABELS, PROBE, Matrix, Model, likeness, rules_on, weights_of, wording
from daicho.settings.recall import ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER, RecallSettings
from daicho.text.english import FUNCTION_WORDS
from daicho.text.languages import can_read

Example = tuple[str, str]
_Word = TypeVar("_Word", str, bytes)

# How much each kind of evidence counts, and the penalties. They were chosen by leaving one sentence out at a time.
_MEANING, _WORDING, _RULES, _PENALTY = 2.0, 0.7, 0.1, 0.2
_WORD_MEANING, _CAUSE_PENALTY = 1.5, 1.0


def examples() -> list[Example]:
    files = sorted(Path(__file__).with_name("sentences").glob("*.txt"))
    return [(line, file.name.partition(".")[0]) for file in files for line in file.read_text("utf-8").splitlines()]


def fit(labelled: Sequence[Example], embedder: Embedder) -> Model:
    labelled = [each for each in labelled if can_read(embedder.languages, each[0])]
    sentences = [sentence for sentence, _ in labelled]
    vectors = embedder.embed(sentences)
    centre = vectors.mean(axis=0)
    centred = vectors - centre
    stored = np.round(127 * centred / np.abs(centred).max(axis=1, keepdims=True)).astype(np.int8)
    meaning = unit_rows(stored.astype(np.float32))

    found = list(map(wording, sentences))
    counts = Counter(word for each in found for word in each)
    words = sorted(word for word in counts if counts[word] > 1)
    rarity = np.log(len(found) / np.array([counts[word] for word in words])).astype(np.float32)
    worded, ruled = unit_rows(_having(found, words) * rarity), np.array(list(map(rules_on, sentences)))

    kernel = 1 + _MEANING * likeness(meaning @ meaning.T) + _WORDING * worded @ worded.T + _RULES * ruled @ ruled.T
    shares = _solve(kernel, _PENALTY, [[label == each for each in LABELS] for _, label in labelled])
    return Model(
        probe=embedder.embed([PROBE])[0],
        centre=centre,
        examples=stored,
        by_example=_MEANING * shares,
        words=np.frombuffer("\n".join(words).encode(), np.uint8),
        rarity=rarity,
        by_word=_WORDING * worded.T @ shares,
        by_rule=_RULES * ruled.T @ shares,
        bias=shares.sum(axis=0),
    )


def fit_cause(labelled: Sequence[Example], embed: Callable[[Sequence[str]], Matrix]) -> dict[bytes, complex]:
    """The sum of a sentence's word vectors is an input too. That is linear, so it becomes a weight for each word.

    So a common English word that no sentence has is judged by those that it resembles, with no model at run time.
    """
    tokenizer = json.loads(Path(hf_hub_download(ENGLISH_EMBEDDER, "tokenizer.json")).read_text("utf-8"))
    common = sorted({each for each in tokenizer["model"]["vocab"] if re.fullmatch("[a-z]{3,}", each)} - FUNCTION_WORDS)
    vectors = embed(common)
    meanings = dict(zip(map(str.encode, common), _WORD_MEANING * (vectors - vectors.mean(axis=0)), strict=True))

    found = [set[bytes]().union(*cause.words_in(sentence)) for sentence, _ in labelled]
    counts = Counter(word for each in found for word in each)
    scale = 1 / np.sqrt([[len(each)] for each in found], dtype=np.float32)
    for each in found:  # a word that is here once shows what an unknown one is like
        each.update([cause.RARE] * any(counts[word] == 1 and word not in meanings for word in each))
    words = [*sorted(counts), cause.RARE]
    worded = scale * _having(found, words)
    meant = worded @ np.array([meanings.get(word, 0 * vectors[0]) for word in words])
    wanted = [[label == "guess", label not in ("guess", "keep")] for _, label in labelled]
    shares = _solve(worded @ worded.T + meant @ meant.T, _CAUSE_PENALTY, wanted)

    by_meaning = meant.T @ shares
    weights = {word: complex(*(vector @ by_meaning)) for word, vector in meanings.items()}
    for word, own in zip(words, worded.T @ shares, strict=True):
        weights[word] = weights.get(word, 0) + complex(*own)
    return weights


def _having(found: Sequence[Collection[_Word]], words: Sequence[_Word]) -> Matrix:
    columns = {word: at for at, word in enumerate(words)}
    matrix = np.zeros((len(found), len(words)), np.float32)
    for row, each in zip(matrix, found, strict=True):
        row[[columns[word] for word in each if word in columns]] = 1
    return matrix


def _solve(kernel: Matrix, penalty: float, wanted: Sequence[Sequence[bool]]) -> Matrix:
    return np.linalg.solve(kernel + penalty * np.eye(len(kernel)), np.array(wanted, float)).astype(np.float32)


def main(load: Callable[[RecallSettings], Embedder] = load_embedder) -> None:
    labelled = examples()
    embedders = {name: load(RecallSettings(embedder=name)) for name in (ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER)}
    for name, embedder in embedders.items():
        np.savez_compressed(weights_of(name), **vars(fit(labelled, embedder)))
    weights = fit_cause(labelled, embedders[ENGLISH_EMBEDDER].embed)
    words, values = np.frombuffer(b" ".join(weights), np.uint8), np.array([*weights.values()]).round(2)
    np.savez_compressed(cause.WEIGHTS, words=words, weights=values.astype(np.complex64))
    print(f"Fitted to {len(labelled):,} sentences.")


if __name__ == "__main__":
    main()
