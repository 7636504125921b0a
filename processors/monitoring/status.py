"""Reports how far a node's processors have got, and what is failing."""

from collections.abc import Sequence
from typing import Protocol

from daicho.auth.callers import Caller
from daicho.errors import Unavailable
from daicho.models.llm.client import Llms
from daicho.processors.projector.generations import Generations
from daicho.processors.projector.replacer import Replacer
from daicho.producers.gate.classifier.classifier import Classifier
from daicho.projections.store.generation import ends_of
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.wire.status import Status

MODELS = frozenset({"small_model", "large_model", "embedder"})
"""The parts whose problem is that of an earlier call, and so need not be holding any work up."""


class Part(Protocol):
    """Something that can be failing."""

    @property
    def name(self) -> str: ...
    @property
    def problem(self) -> str | None: ...


class StatusBoard:
    def __init__(
        self,
        node_id: str,
        read_models: ReadModels,
        generations: Generations,
        replacer: Replacer,
        llms: Llms,
        classifier: Classifier,
        parts: Sequence[Part],
    ) -> None:
        self._node_id = node_id
        self._read_models = read_models
        self._generations = generations
        self._replacer = replacer
        self._llms = llms
        self._classifier = classifier
        self._parts = parts

    def status(self, caller: Caller) -> Status:
        """Models load when they are first needed. Whoever asks whether the node is idle is about to need them."""
        with self._read_models.live() as generation:
            if not generation.models.wanted_at:
                generation.models.await_models()
        return self.as_it_stands(caller)

    def as_it_stands(self, caller: Caller) -> Status:
        replacing = self._replacer.doing()
        with self._read_models.live() as generation:
            projection = self._generations.live
            assert projection is not None
            problems = projection.problems() | {each.name: problem for each in self._parts if (problem := each.problem)}
            problems |= self._llms.problems()
            try:
                lag = generation.lag(ends_of(self._read_models.log))
            except Unavailable as outage:
                lag, problems["ledger"] = 0, str(outage)
            cursors = generation.cursors
            extractions, erasures = generation.backlog("extract"), generation.backlog("erase")
            vectors = generation.backlog("embed") if projection.indexer else {}
            loading = generation.models.unready() | replacing
            moving = (
                lag or "ledger" in problems or cursors is not generation.cursors or generation.catalogue.condemned()
            )

        def share(backlog: dict[str, int]) -> int:
            return sum(backlog.values()) if caller.has("operator") else backlog.get(caller.subject, 0)

        return Status(
            idle=not (moving or vectors or extractions or loading),
            identity=caller.identity,
            role=caller.role,
            domains=None if caller.domains is None else sorted(caller.domains),
            requires_identity=caller.requires_identity,
            node_id=self._node_id,
            ledger=generation.manifest.log.partition(":")[0],
            generation=generation.name,
            embedder=generation.manifest.embedder if projection.indexer else None,
            screening=self._classifier.status(generation.embedder),
            loading=loading,
            lag=lag,
            pending_vectors=share(vectors),
            pending_extractions=share(extractions),
            pending_erasures=share(erasures),
            problems=problems,
        )
