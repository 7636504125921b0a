"""A generation together with the workers that keep it up to date."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from daicho.errors import DaichoError, Unavailable
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import Log
from daicho.models.embedders.embedder import Embedder
from daicho.models.reranker import Reranker
from daicho.processors.projector.fingerprint import FINGERPRINT, made_the_vectors
from daicho.processors.projector.indexer import Indexer, LoadEmbedder
from daicho.processors.projector.projector import Projector
from daicho.processors.worker import Worker
from daicho.projections.store.generation import Generation
from daicho.settings.all import Settings
from daicho.settings.recall import RecallSettings

_reranker = lru_cache(maxsize=2)(Reranker)  # a rebuild should not load the model again


class Projection:
    """Folding starts at once. Embedding starts on request, so that vectors can be adopted first."""

    def __init__(
        self,
        folder: Path,
        on_open: Sequence[Callable[[Generation], None]] = (),
        *,
        log: Log,
        vault: Vault,
        settings: Settings,
        load_embedder: LoadEmbedder,
    ) -> None:
        self.generation = Generation(folder, vault, settings)
        try:
            if name := self.generation.manifest.reranker:
                self.generation.reranker = _reranker(name)
            for prepare in on_open:
                prepare(self.generation)
            self.projector = Projector(log, self.generation)
        except DaichoError:
            self.generation.close()
            raise
        self.outdated = False
        """Whether the embedder turned out to be another model than the one that made the vectors."""
        self._load_embedder = load_embedder
        self.indexer = (
            None
            if "none" in (settings.embedder, self.generation.manifest.embedder)
            else Indexer(self.generation, self._load_same_model)
        )
        self.embedding = False
        """Whether `start_embedding` has been called."""
        for worker in self.projector.workers:
            worker.start()

    @property
    def workers(self) -> list[Worker]:
        return [*self.projector.workers, *([self.indexer.worker] if self.indexer else [])]

    def start_embedding(self, donor: Generation | None = None) -> None:
        """Start on the vectors, reusing the donor's if it has the same model."""
        if self.indexer and not self.embedding:
            ours = self.generation.manifest
            if donor and donor.manifest.embedder == ours.embedder:
                if donor.manifest.embedder_languages == ours.embedder_languages:
                    self.generation.embedder = donor.embedder
                with suppress(FileNotFoundError):
                    shutil.copy(donor.folder / FINGERPRINT, self.generation.folder)
                self.indexer.adopt(donor.vectors)
            if (embedder := self.generation.embedder) and not (self.generation.folder / FINGERPRINT).exists():
                with suppress(DaichoError):
                    made_the_vectors(embedder, self.generation.folder)
            self.indexer.worker.start()
        self.embedding = True

    def warm_up(self) -> None:
        """Load the embedder now, and not on the first request."""
        if self.indexer:
            self.indexer.warm_up()

    def close(self) -> None:
        if self.indexer:
            self.indexer.worker.stop()
        self.projector.close()
        with suppress(DaichoError):  # what could not be committed is still in the ledger
            self.generation.close()

    def _load_same_model(self, settings: RecallSettings) -> Embedder:
        embedder = self._load_embedder(settings)
        if not made_the_vectors(embedder, self.generation.folder):
            self.outdated = True
            raise Unavailable("the model behind its name has changed, so a new generation is being built")
        return embedder
