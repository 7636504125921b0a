"""Runs the classifier on the node's own embedder, if that is local and has weights."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

from daicho.errors import DaichoError
from daicho.models.embedders.embedder import Embedder, Remote, Saving
from daicho.producers.gate.classifier.model import PROBE, SENSITIVE, Model, weights_of
from daicho.text.languages import can_read

_SAME_MODEL = 0.95  # one model's vectors differ a little among processors


class Reading(NamedTuple):
    """Scores of about 0 to 1. `category` is the likeliest, whatever the score."""

    guess: float
    sensitive: float
    category: str


class Classifier:
    """`embedder` gives the one that is loaded, after a wait if it only has to be read from the disk."""

    def __init__(self, embedder: Callable[[], Embedder | None]) -> None:
        self._embedder = embedder
        self._models: WeakKeyDictionary[Embedder, Model | None] = WeakKeyDictionary()

    def read(self, sentences: Sequence[str]) -> dict[str, Reading]:
        """It leaves out what it can't read, which the rules then decide."""
        with suppress(DaichoError):
            if sentences and (embedder := self._embedder()) and (model := self._model_for(embedder)):
                readable = [each for each in sentences if can_read(embedder.languages, each)]
                vectors = embedder.embed_early(readable) if isinstance(embedder, Saving) else embedder.embed(readable)
                return {each: _reading(model.scores(each, v)) for each, v in zip(readable, vectors, strict=True)}
        return {}

    def status(self, embedder: Embedder | None) -> str:
        """What screens a write while this is the node's embedder."""
        if embedder is None:
            return "rules only: no embedder is loaded"
        if isinstance(embedder, Remote):
            return "rules only: the embedder is remote, and is sent nothing that has not been screened"
        with suppress(DaichoError):
            if self._model_for(embedder):
                return "classifier and rules" + ("" if "*" in embedder.languages else "; rules only for Japanese")
        return "rules only: the classifier has no weights for this embedder"

    def _model_for(self, embedder: Embedder) -> Model | None:
        if isinstance(embedder, Remote) or not (file := weights_of(embedder.name)).is_file():
            return None
        if embedder not in self._models:
            model, probe = Model.load(file), embedder.embed([PROBE])[0]
            is_same = probe.shape == model.probe.shape and float(probe @ model.probe) >= _SAME_MODEL
            self._models[embedder] = model if is_same else None
        return self._models[embedder]


def _reading(scores: dict[str, float]) -> Reading:
    return Reading(scores["guess"], sum(scores[name] for name in SENSITIVE), max(SENSITIVE, key=scores.__getitem__))
