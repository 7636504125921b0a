"""Embeddings from sentence-transformers, which the `torch` extra installs."""

import copy
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from daicho.errors import Unavailable
from daicho.models.embedders.embedder import languages_of, unit_rows


class TorchEmbedder:
    """Queries have a copy of the model to themselves, since a model's tokenizer serves one caller at a time."""

    def __init__(self, model: str) -> None:
        self.name = f"sentence-transformers:{model}"
        self._bulk = load_torch_model("SentenceTransformer", model)
        self._queries = copy.deepcopy(self._bulk, {id(weights): weights for weights in self._bulk.parameters()})
        self._bulk_lock, self._query_lock = threading.Lock(), threading.Lock()
        self.languages = languages_of(len(self._bulk.tokenizer))
        self.dimensions = len(self.embed_query(""))

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if not texts:
            return np.zeros((0, self.dimensions), dtype=np.float32)
        with self._bulk_lock:
            return self._encode(self._bulk.encode_document, texts)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        with self._query_lock:
            return self._encode(self._queries.encode_query, [text]).reshape(-1)

    def _encode(self, encode: Callable[..., Any], texts: Sequence[str]) -> NDArray[np.float32]:
        try:
            matrix = encode(list(texts), show_progress_bar=False)
        except Exception as error:  # torch has no base class for its failures
            raise Unavailable(f"The embedder {self.name} failed ({type(error).__name__}).") from error
        return unit_rows(np.asarray(matrix, dtype=np.float32))


def load_torch_model(kind: str, name: str) -> Any:
    """A model of one of sentence-transformers' classes, from a folder or the cache if it is there, else the hub."""
    try:
        import sentence_transformers
    except ImportError:
        raise Unavailable(f"The model {name} needs the torch extra: pip install 'daicho[torch]'.") from None
    for cached_only in (True, False):
        try:
            return getattr(sentence_transformers, kind)(name, local_files_only=cached_only)
        except Exception as error:
            reason = type(error).__name__
    raise Unavailable(f"The model {name} cannot be loaded ({reason}).")
