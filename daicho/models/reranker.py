"""The optional cross-encoder, which reads the query and a passage together."""

import threading
from collections.abc import Sequence

from daicho.errors import Unavailable
from daicho.models.embedders.embedder import languages_of
from daicho.models.embedders.torch import load_torch_model


class Reranker:
    """A sentence-transformers cross-encoder, by hub name or folder."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._model = load_torch_model("CrossEncoder", name)
        self._lock = threading.Lock()
        self.languages = languages_of(len(self._model.tokenizer))

    def score(self, query: str, passages: Sequence[str]) -> list[float]:
        """How well each passage answers the query, on the model's own scale."""
        if not passages:
            return []
        try:
            with self._lock:
                scores = self._model.predict([(query, passage) for passage in passages], show_progress_bar=False)
        except Exception as error:  # torch has no base class for its failures
            raise Unavailable(f"The reranker {self.name} failed ({type(error).__name__}).") from error
        return [float(score) for score in scores]
