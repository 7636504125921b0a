"""Models that load in the background. Until one is ready, its slot says what it is doing or why it failed."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from daicho.errors import DaichoError, Unavailable
from daicho.models.embedders.embedder import Embedder
from daicho.models.embedders.loading import load_embedder
from daicho.models.progress import OnProgress, Progress
from daicho.models.reranker import Reranker
from daicho.settings.recall import RecallSettings

LoadEmbedder = Callable[[RecallSettings], Embedder]

_Model = TypeVar("_Model")


class Slot(Generic[_Model]):
    """One model. Safe to share among threads."""

    def __init__(self, name: str, load: Callable[[OnProgress], _Model]) -> None:
        self.name = name
        self.model: _Model | None = None
        self.progress: Progress | None = None
        """Set while it is being fetched or prepared, which can take minutes."""
        self.failed = False
        """Whether the last attempt to load it failed."""
        self._load = load
        self._loading = threading.Lock()

    def load(self, cancelled: threading.Event | None = None) -> _Model:
        """Blocks until it has loaded, or raises a DaichoError. A later call tries again."""

        def note(progress: Progress) -> None:
            if cancelled and cancelled.is_set():
                raise Unavailable("the node is stopping")
            self.progress = progress

        with self._loading:
            if self.model is None:
                try:
                    self.model, self.failed = self._load(note), False
                except DaichoError:
                    self.failed = True
                    raise
                finally:
                    self.progress = None
            return self.model


class Models:
    """A node's slots. Generations that name the same model share it, and it is freed with the last of them."""

    def __init__(self, embedders: LoadEmbedder | None = None) -> None:
        """`embedders` takes the place of the usual loader."""
        self._load_embedder = embedders
        self._embedders: WeakValueDictionary[tuple[str, str | None], Slot[Embedder]] = WeakValueDictionary()
        self._rerankers: WeakValueDictionary[str, Slot[Reranker]] = WeakValueDictionary()

    def embedder(self, settings: RecallSettings) -> Slot[Embedder]:
        def load(on_progress: OnProgress) -> Embedder:
            return self._load_embedder(settings) if self._load_embedder else load_embedder(settings, on_progress)

        return self._embedders.setdefault(
            (settings.embedder, settings.embedder_languages), Slot(settings.embedder, load)
        )

    def reranker(self, name: str) -> Slot[Reranker]:
        return self._rerankers.setdefault(name, Slot(name, partial(Reranker, name)))
