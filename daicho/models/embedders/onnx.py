"""The default kind of embedder: a transformer that runs on the CPU, with no torch."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from daicho.models.embedders.embedder import languages_of, unit_rows
from daicho.models.embedders.questions import questions_like
from daicho.models.onnx.preparation import prepare
from daicho.models.onnx.transformer import Transformer
from daicho.models.progress import OnProgress

_MAX_TOKENS = 256


class OnnxEmbedder:
    """A model by its hub name or folder, published either as an ONNX graph or as safetensors."""

    def __init__(self, name: str, on_progress: OnProgress) -> None:
        self.name = name
        self._prepared = prepare(name, on_progress)
        self._model = Transformer(name, self._prepared, _MAX_TOKENS)
        self.languages = languages_of(self._model.vocabulary_size)
        self.dimensions = len(self._model.run(""))
        self._any_question: dict[tuple[str, ...], NDArray[np.float32]] = {}

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        rows = self._model.run_all([self._prepared.passage_prefix + text for text in texts])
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
