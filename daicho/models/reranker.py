"""The optional cross-encoder, which reads the query and a passage together."""

import threading
from collections.abc import Callable, Sequence

from daicho.errors import Unavailable
from daicho.models.embedders.embedder import languages_of
from daicho.models.progress import OnProgress, ignore

_MAX_TOKENS = 512


class Reranker:
    """A cross-encoder, by hub name or folder. One that cannot run without torch uses the torch extra."""

    def __init__(self, name: str, on_progress: OnProgress = ignore) -> None:
        from daicho.models.onnx.preparation import Unsupported, prepare
        from daicho.models.onnx.transformer import Transformer

        self.name = name
        self._score: Callable[[str, Sequence[str]], list[float]]
        try:
            model = Transformer(name, prepare(name, on_progress), _MAX_TOKENS)
        except Unsupported:
            self._load_with_torch()
            return
        if model.run("", first="").size != 1:
            raise Unavailable(f"The model {name} is no reranker: it does not give one score for a pair of texts.")
        self._score = lambda query, passages: [score.item() for score in model.run_all(passages, first=query)]
        self.languages = languages_of(model.vocabulary_size)

    def score(self, query: str, passages: Sequence[str]) -> list[float]:
        """How well each passage answers the query, on the model's own scale."""
        return self._score(query, passages) if passages else []

    def _load_with_torch(self) -> None:
        from daicho.models.embedders.torch import load_torch_model

        model, lock = load_torch_model("CrossEncoder", self.name), threading.Lock()

        def score(query: str, passages: Sequence[str]) -> list[float]:
            try:
                with lock:
                    scores = model.predict([(query, passage) for passage in passages], show_progress_bar=False)
            except Exception as error:  # torch has no base class for its failures
                raise Unavailable(f"The reranker {self.name} failed ({type(error).__name__}).") from error
            return [float(score) for score in scores]

        self._score = score
        self.languages = languages_of(len(model.tokenizer))
