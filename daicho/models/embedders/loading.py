"""Loads the embedder that the settings name. Each kind's library is imported only when it is chosen."""

from daicho.errors import Misconfigured
from daicho.models.embedders.embedder import Embedder
from daicho.models.progress import OnProgress, ignore
from daicho.settings.recall import RecallSettings


def load_embedder(settings: RecallSettings, on_progress: OnProgress = ignore) -> Embedder:
    """The embedder that the settings name. A model is downloaded on first use, and read from the cache after that.

    `on_progress` is called on this thread while the model is fetched and prepared, and not at all for a cached one.
    """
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

        embedder = OnnxEmbedder(settings.embedder, on_progress)
    if settings.embedder_languages:
        embedder.languages = frozenset(settings.embedder_languages.lower().replace(",", " ").split())
    return embedder
