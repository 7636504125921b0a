"""The default kind of embedder: a transformer that runs on the CPU, with no torch."""

import threading
from collections.abc import Sequence

import numpy as np
from cachetools import FIFOCache
from numpy.typing import NDArray

from daicho.models.embedders.embedder import languages_of, unit_rows
from daicho.models.embedders.questions import questions_like
from daicho.models.onnx.preparation import prepare
from daicho.models.onnx.transformer import Transformer
from daicho.models.progress import OnProgress

_MAX_TOKENS = 256
_MOST_EARLY = 1024


class OnnxEmbedder:
    """A model by its hub name or folder, published either as an ONNX graph or as safetensors."""

    def __init__(self, name: str, on_progress: OnProgress) -> None:
        self.name = name
        self._prepared = prepare(name, on_progress)
        self._model = Transformer(name, self._prepared, _MAX_TOKENS)
        self.languages = languages_of(self._model.vocabulary_size)
        self.dimensions = len(self._model.run(""))
        self._any_question: dict[tuple[str, ...], NDArray[np.float32]] = {}
        self._early: FIFOCache[int, NDArray[np.float32]] = FIFOCache(_MOST_EARLY)
        """By the text's hash, since the text may yet be refused."""
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        with self._lock:
            early = {text: row for text in texts if (row := self._early.pop(hash(text), None)) is not None}
        made = iter(self._model.run_all([self._prepared.passage_prefix + text for text in texts if text not in early]))
        rows = [early[text] if text in early else next(made) for text in texts]
        return unit_rows(np.array(rows, np.float32).reshape(len(texts), self.dimensions))

    def embed_early(self, texts: Sequence[str]) -> NDArray[np.float32]:
        rows = self._model.run_all([self._prepared.passage_prefix + text for text in texts])
        with self._lock:
            self._early.update(zip(map(hash, texts), rows, strict=True))
        return unit_rows(np.array(rows, np.float32).reshape(len(texts), self.dimensions))

    def embed_query(self, text: str) -> NDArray[np.float32]:
        self.give_way()
        return unit_rows(self._model.run(self._prepared.query_prefix + text))

    def any_question(self, like: str) -> NDArray[np.float32]:
        questions = questions_like(like)
        if questions not in self._any_question:
            self._any_question[questions] = np.mean([self.embed_query(each) for each in questions], axis=0)
        return self._any_question[questions]

    def give_way(self) -> None:
        self._model.give_way()
