"""Loads the embedder that the settings name. Each kind's library is imported only when it is chosen."""

from daicho.errors import Misconfigured
from daicho.models.embedders.embedder import Embedder
from daicho.settings.recall import RecallSettings


def load_embedder(settings: RecallSettings) -> Embedder:
    """The embedder that the settings name. A model is downloaded on first use, and read from the cache after that."""
    if settings.embedder == "none":
        raise Misconfigured("Vectors are turned off: set DAICHO_EMBEDDER to a model.")
    embedder: Embedder
    backend, _, model = settings.embedder.partition(":")
    if backend == "openai":
        from daicho.models.embedders.openai import OpenAIEmbedder

        embedder = OpenAIEmbedder(model, settings.embedder_url, settings.embedder_key)
    elif backend == "sentence-transformers":
        from daicho.models.embedders.torch import TorchEmbedder

        embedder = TorchEmbedder(model)
    else:
        from daicho.models.embedders.onnx import OnnxEmbedder

        embedder = OnnxEmbedder(settings.embedder)
    if settings.embedder_languages:
        embedder.languages = frozenset(settings.embedder_languages.lower().replace(",", " ").split())
    return embedder
