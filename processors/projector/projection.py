"""A generation together with the workers that keep it up to date."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from daicho.errors import DaichoError
from daicho.processors.projector.indexer import Indexer
from daicho.processors.projector.projector import Projector
from daicho.processors.worker import Worker
from daicho.projections.store.files.vector_store import load_lancedb
from daicho.projections.store.generation import Generation, Sources
from daicho.projections.store.generation_models import FINGERPRINT
from daicho.projections.store.manifest import Manifest
from daicho.projections.store.upkeep.adoption import adopt
from daicho.projections.store.upkeep.format_1 import vectors_of_format_1
from daicho.projections.store.upkeep.moving import Mover
from daicho.projections.store.upkeep.rewriting import Rewriter
from daicho.projections.store.vectors import Vectors

_TIDY_SECONDS = 5.0
_IDLE = 3600.0


class Projection:
    """Folding starts at once. Embedding starts on request, so that vectors can be adopted first."""

    def __init__(self, folder: Path, sources: Sources) -> None:
        self.generation = generation = Generation(folder, sources)
        generation.catalogue.delete_strays()
        self.projector = Projector(sources.log, generation)
        self.rewriter = Rewriter(generation)
        self.mover = Mover(generation, self.rewriter)
        self.indexer = Indexer(generation) if generation.models.embedder_slot else None
        self.embedding = False
        """Whether `start_embedding` has been called."""
        self._upkeep = [
            Worker.every(_TIDY_SECONDS, "shards", self.rewriter.tidy),
            Worker("reranker", self._prepare_recalls, generation.models.wanted),
        ]
        for worker in (*self.projector.workers, *self._upkeep):
            worker.start()

    def problems(self) -> dict[str, str]:
        parts = [*self.projector.workers, *self._upkeep, self.indexer]
        found = {part.name: part.problem for part in parts if part} | {"embedder": self.generation.models.problem}
        return {name: problem for name, problem in found.items() if problem}

    def start_embedding(self, donor: "Projection | Path | None" = None) -> None:
        """Start on the vectors, with those of another generation or of format 1's folder if the model is the same."""
        if not self.embedding:
            folder = donor.generation.folder if isinstance(donor, Projection) else donor
            if donor and folder and Manifest.load(folder).embedder == self.generation.manifest.embedder:
                with suppress(FileNotFoundError):
                    shutil.copy(folder / FINGERPRINT, self.generation.folder)
                with self.rewriter.lock:
                    donated = (
                        donor.vectors()
                        if isinstance(donor, Projection)
                        else vectors_of_format_1(donor, self.generation)
                    )
                    adopt(donated, self.generation.catalogue.using)
            if self.indexer:
                if self.generation.models.embedder_slot and self.generation.models.embedder_slot.model:
                    with suppress(DaichoError):  # so that the first recall after a switch has it
                        self.generation.models.load_embedder(self.indexer.worker.stopping)
                self.indexer.worker.start()
        self.embedding = True

    def vectors(self) -> Iterator[Vectors]:
        with self.rewriter.lock:
            for shard in self.generation.shards():
                with suppress(DaichoError):  # what can't be read is embedded again
                    yield from shard.vectors.read()

    def close(self) -> None:
        self.rewriter.interrupt()
        for worker in (*self._upkeep, *([self.indexer.worker] if self.indexer else [])):
            worker.stop()
        self.projector.close()
        self.generation.close()

    def _prepare_recalls(self) -> float:
        models = self.generation.models
        if models.wanted_at and models.embedder_slot and self.generation.catalogue.has_vector_tables:
            load_lancedb()
        if models.wanted_at and models.reranker_slot:
            try:
                models.reranker_slot.load(self._upkeep[-1].stopping)
            finally:
                models.announce()
        return _IDLE
