"""Reports how far a node's processors have got, and what is failing."""

from operator import itemgetter

from daicho.auth.callers import Caller
from daicho.errors import Unavailable
from daicho.models.embedders.embedder import Remote
from daicho.models.llm.client import Llms
from daicho.processors.projector.generations import Generations
from daicho.processors.worker import Worker
from daicho.projections.store.generation import ends_of
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.wire.status import Status

MODELS = frozenset({"small_model", "large_model", "embedder"})
"""The parts whose problem is that of an earlier call, and so need not be holding any work up."""


class StatusBoard:
    def __init__(
        self, node_id: str, read_models: ReadModels, generations: Generations, workers: list[Worker], llms: Llms
    ) -> None:
        self._llms = llms
        self._node_id = node_id
        self._read_models = read_models
        self._generations = generations
        self._workers = workers

    def status(self, caller: Caller) -> Status:
        with self._read_models.live() as generation:
            projection = self._generations.live
            assert projection is not None
            problems = {each.name: each.problem for each in [*projection.workers, *self._workers] if each.problem}
            problems |= self._llms.problems()
            if isinstance(embedder := generation.embedder, Remote) and (problem := embedder.problem):
                problems["embedder"] = problem
            try:
                lag = generation.lag(ends_of(self._read_models.log))
            except Unavailable as outage:
                lag, problems["ledger"] = 0, str(outage)
            seq = generation.facts.last_seq
            extractions, vectors, erasures = itemgetter("extract", "embed", "erase")(generation.facts.backlogs())
            if projection.indexer is None:
                vectors = {}
            moving = lag or "ledger" in problems or seq != generation.facts.last_seq

        def share(backlog: dict[str, int]) -> int:
            return sum(backlog.values()) if caller.has("operator") else backlog.get(caller.subject, 0)

        return Status(
            idle=not (moving or vectors or extractions),
            identity=caller.identity,
            role=caller.role,
            node_id=self._node_id,
            ledger=generation.manifest.log.partition(":")[0],
            generation=generation.name,
            embedder=generation.manifest.embedder if projection.indexer else None,
            lag=lag,
            pending_vectors=share(vectors),
            pending_extractions=share(extractions),
            pending_erasures=share(erasures),
            problems=problems,
        )
