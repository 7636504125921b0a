"""Reports how far a node's processors have got, and what is failing. In a replica set it asks the other holders too."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from daicho.auth.callers import Caller
from daicho.errors import Unavailable
from daicho.models.llm.client import Llms
from daicho.processors.cluster.placement import Placement
from daicho.processors.projector.generations import Generations
from daicho.processors.projector.replacer import Replacer
from daicho.producers.gate.classifier.classifier import Classifier
from daicho.projections.store.holders import Holders
from daicho.projections.store.jobs import Task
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


@dataclass(frozen=True)
class _Progress:
    """One node's, on some partitions. A lag is None while the ledger is out of reach."""

    node_id: str
    is_idle: bool
    lags: dict[int, int | None]
    pending: dict[Task, int]
    loading: dict[str, str]
    problems: dict[str, str]


class StatusBoard:
    def __init__(
        self,
        node_id: str,
        read_models: ReadModels,
        generations: Generations,
        holders: Holders,
        placement: Placement | None,
        replacer: Replacer,
        llms: Llms,
        classifier: Classifier,
        parts: Sequence[Part],
    ) -> None:
        self._node_id = node_id
        self._read_models = read_models
        self._generations = generations
        self._partition_of = holders.partition_of
        self._partitions = holders.partitions
        self._placement = placement
        self._replacer = replacer
        self._llms = llms
        self._classifier = classifier
        self._parts = parts
        self._of_holders = holders.of_all("progress", self._progress, or_skip=True)

    def status(self, caller: Caller) -> Status:
        """Models load when they are first needed. Whoever asks whether the node is idle is about to need them."""
        with self._read_models.live() as generation:
            if not generation.models.wanted_at:
                generation.models.await_models()
        return self.as_it_stands(caller)

    def as_it_stands(self, caller: Caller) -> Status:
        """Of every partition, whichever node holds it."""
        if placement := self._placement:
            placement.refresh()
        reports = self._of_holders(None if caller.has("operator") else caller.subject)
        if all(report.node_id != self._node_id for report in reports):
            reports.append(self._progress([], None))
        status = self._status(caller, reports)
        if placement:
            answers = {p: (report.node_id, lag) for report in reports for p, lag in report.lags.items()}
            status.partitions = [placement.of_partition(p, *answers.get(p, (None, None))) for p in self._partitions]
            status.idle &= len(answers) == len(self._partitions) and not placement.is_moving()
            if unserved := placement.unserved() - answers.keys():
                status.problems["partitions"] = f"no node serves {', '.join(map(str, sorted(unserved)))} now"
        return status

    def of_this_node(self, caller: Caller) -> Status:
        """For an operator: of the partitions that this node holds."""
        status = self._status(caller, [self._progress(sorted(self._generations.held), None)])
        status.partitions = self._placement.own() if self._placement else []
        return status

    def _status(self, caller: Caller, reports: Sequence[_Progress]) -> Status:
        problems: dict[str, str] = {}
        for report in sorted(reports, key=lambda each: each.node_id == self._node_id):
            where = "" if report.node_id == self._node_id else f"on {report.node_id}: "
            problems |= {part: where + problem for part, problem in report.problems.items()}
        with self._read_models.live() as generation:
            return Status(
                idle=all(report.is_idle for report in reports),
                identity=caller.identity,
                role=caller.role,
                domains=None if caller.domains is None else sorted(caller.domains),
                requires_identity=caller.requires_identity,
                node_id=self._node_id,
                ledger=generation.manifest.log.partition(":")[0],
                generation=generation.name,
                embedder=generation.manifest.embedder if generation.models.embedder_slot else None,
                screening=self._classifier.status(generation.embedder),
                loading={name: stage for report in reports for name, stage in report.loading.items()},
                lag=sum(lag or 0 for report in reports for lag in report.lags.values()),
                pending_vectors=sum(report.pending["embed"] for report in reports),
                pending_extractions=sum(report.pending["extract"] for report in reports),
                pending_erasures=sum(report.pending["erase"] for report in reports),
                problems=problems,
                replica_set=self._placement.replica_set if self._placement else None,
            )

    def _progress(self, partitions: Sequence[int], subject: str | None) -> _Progress:
        """With a `subject`, only its jobs are counted."""
        replacing, end = self._replacer.doing(), self._read_models.end
        with self._read_models.live() as generation:
            projection = self._generations.live
            assert projection is not None
            problems = projection.problems() | {each.name: problem for each in self._parts if (problem := each.problem)}
            problems |= self._llms.problems()
            lags: dict[int, int | None] = dict.fromkeys(partitions)
            try:
                lags = {partition: generation.lag({partition: end(partition)}) for partition in partitions}
            except Unavailable as outage:
                problems["ledger"] = str(outage)
            cursors = generation.cursors
            backlogs: dict[Task, dict[str, int]] = {
                "extract": generation.backlog("extract"),
                "erase": generation.backlog("erase"),
                "embed": generation.backlog("embed") if projection.indexer else {},
            }
            loading = generation.models.unready() | replacing
            behind = any(lags.values()) or "ledger" in problems or cursors is not generation.cursors
            is_busy = behind or generation.catalogue.condemned() or backlogs["embed"] or backlogs["extract"] or loading
        pending = {
            task: sum(n for each, n in backlog.items() if subject in (None, each) and self._partition_of(each) in lags)
            for task, backlog in backlogs.items()
        }
        return _Progress(self._node_id, not is_busy, lags, pending, loading, problems)
