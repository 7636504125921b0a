"""A node's Prometheus metrics. Labels hold rule ids, route templates and opaque ids: never content or a name."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from daicho.auth.callers import Caller
from daicho.models.llm.client import Llms
from daicho.processors.cluster.placement import Placement
from daicho.processors.lifecycle.lifecycle import Lifecycle
from daicho.processors.migration.metrics import migration_metrics
from daicho.processors.migration.stages import Migrations
from daicho.processors.monitoring.status import StatusBoard
from daicho.processors.worker import Worker
from daicho.projections.fold.fact import Fact
from daicho.projections.store.feed import Feed
from daicho.projections.store.history import Selection
from daicho.projections.store.read_models import ReadModels
from daicho.schemas import events
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire.status import Status
from daicho.schemas.words import ForgetCause, Verdict

_SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_TOKENS = (50, 100, 250, 500, 1000, 2000, 4000, 8000, 16000)
_MOST_SUBJECTS = 1000
_COUNT_SECONDS = 1.0
_COUNTED = (
    events.VerdictReached,
    events.RecallServed,
    events.MemoryForgotten,
    events.FeedbackGiven,
    events.ExtractionFailed,
    events.AccessRefused,
)
_FIGURES = {
    "memories": ("memories", "Current memories"),
    "unused": ("unused_memories", "Current memories not used for 30 days"),
    "unused_share": ("unused_ratio", "The share of current memories not used for 30 days"),
    "alert": ("unused_alert", "1 if the unused share is over the limit"),
    "tokens_per_recall": ("tokens_per_recall", "The mean tokens of a recall's context over 30 days"),
}


@dataclass(frozen=True, eq=False)
class _Scrape:
    families: Sequence[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


class Metrics:
    """It has a registry of its own, since several nodes can share a process."""

    def __init__(
        self,
        read_models: ReadModels,
        feed: Feed,
        board: StatusBoard,
        placement: Placement | None,
        lifecycle: Lifecycle,
        llms: Llms,
        migrations: Migrations,
    ) -> None:
        self._read_models = read_models
        self._board = board
        self._placement = placement
        self._lifecycle = lifecycle
        self._llms = llms
        self._migrations = migrations
        self.worker = Worker.every(_COUNT_SECONDS, "metrics", self._follow)
        self._news = feed.subscribe(*_COUNTED)
        self._counting = threading.Lock()
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"daicho_{name}", meaning, labels, registry=registry)

        self._requests = counter("http_requests", "Requests answered", "method", "route", "status")
        self.forwarded = counter("forwarded_requests", "Requests that another node answered for this one")
        self._latency = Histogram(
            "daicho_http_request_duration_seconds", "Latency", ["method", "route"], registry=registry, buckets=_SECONDS
        )
        self._tokens = Histogram("daicho_recall_tokens", "Tokens of each recall", registry=registry, buckets=_TOKENS)
        self._verdicts = counter("verdicts", "The gate's verdicts", "verdict")
        self._reasons = counter("verdict_reasons", "The rules behind verdicts", "verdict", "reason")
        self._forgotten = counter("forgotten", "Items forgotten", "cause")
        self._feedback = counter("feedback", "Reports on recalls and memories", "outcome")
        self._failed_extractions = counter("extraction_failures", "Attempts at extraction that failed")
        self._refusals = counter("access_refusals", "Requests for what a credential may not have")
        for verdict in get_args(Verdict):
            self._verdicts.labels(verdict)
        for cause in get_args(ForgetCause):
            self._forgotten.labels(cause)
        for outcome in ("good", "neutral", "bad"):
            self._feedback.labels(outcome)

    def time_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._latency.labels(method, route).observe(seconds)

    def render(self, caller: Caller) -> bytes:
        """All the metrics, in Prometheus's text format."""
        caller.require("operator")
        self._follow()
        scrape = CollectorRegistry()
        scrape.register(_Scrape([*self._progress(caller), *self._health(caller), *self._models()]))
        scrape.register(_Scrape(list(migration_metrics(self._migrations, caller))))
        counted = list(self._registry.collect())
        for family in counted:
            family.samples = [sample for sample in family.samples if not sample.name.endswith("_created")]
        scrape.register(_Scrape(counted))
        return generate_latest(scrape)

    def _follow(self) -> None:
        with self._counting:
            for fact in self._news.take().facts:
                self._count(fact)

    def _count(self, fact: Fact) -> None:
        for event in fact.events:
            match event:
                case events.VerdictReached():
                    self._verdicts.labels(event.verdict).inc()
                    for reason in event.reasons:
                        self._reasons.labels(event.verdict, reason).inc()
                case events.RecallServed():
                    self._tokens.observe(event.tokens)
                case events.MemoryForgotten():
                    self._forgotten.labels(event.cause).inc()
                case events.FeedbackGiven():  # one report is one record, with an event for each memory
                    self._feedback.labels("bad" if event.outcome < 0 else "good" if event.outcome else "neutral").inc()
                    return
                case events.ExtractionFailed():
                    self._failed_extractions.inc()
                case events.AccessRefused():
                    self._refusals.inc(event.count)

    def _progress(self, caller: Caller) -> Iterator[Metric]:
        status = self._board.of_this_node(caller)
        yield from self._partitions(status)
        yield GaugeMetricFamily("daicho_lag_records", "Records that this node has not folded yet", status.lag)
        yield GaugeMetricFamily("daicho_pending_vectors", "Items waiting to be embedded", status.pending_vectors)
        yield GaugeMetricFamily("daicho_pending_extractions", "Messages waiting to be read", status.pending_extractions)
        yield GaugeMetricFamily("daicho_pending_erasures", "Erasures not yet complete", status.pending_erasures)
        failing = GaugeMetricFamily("daicho_failing", "1 for each part that is failing now", labels=["part"])
        for part in status.problems:
            failing.add_metric([part], 1)
        yield failing
        with self._read_models.live() as generation:
            damaged = [
                event.store
                for fact in generation.history.of(SYSTEM_SUBJECT, Selection(["RowQuarantined"]))
                for event in fact.events
                if isinstance(event, events.RowQuarantined) and event.node_id == status.node_id
            ]
        quarantined = CounterMetricFamily("daicho_quarantined", "Damaged rows or files set aside", labels=["store"])
        for store in ("facts", "vectors"):
            quarantined.add_metric([store], damaged.count(store))
        yield quarantined
        dropped = self._lifecycle.recall_log.dropped
        yield CounterMetricFamily("daicho_unrecorded_recalls", "Recalls that found the queue full", dropped)

    def _partitions(self, status: Status) -> Iterator[Metric]:
        labels = ["partition", "replica_set", "state"]
        held = GaugeMetricFamily("daicho_partition_held", "1 for each partition that this node has", labels=labels)
        lag = GaugeMetricFamily("daicho_partition_lag_records", "Its records not folded yet", labels=["partition"])
        for each in status.partitions:
            held.add_metric([str(each.partition), status.replica_set or "", each.state], 1)
            if each.lag is not None:
                lag.add_metric([str(each.partition)], each.lag)
        unserved = len(self._placement.unserved()) if self._placement else 0
        yield from (held, lag, GaugeMetricFamily("daicho_unserved_partitions", "Those that no node serves", unserved))

    def _health(self, caller: Caller) -> Iterator[Metric]:
        overall, each = self._lifecycle.health_counts.survey(caller, days=1)
        yield GaugeMetricFamily("daicho_identities", "Identities that hold or recall memories", overall.identities)
        yield GaugeMetricFamily("daicho_identities_alerting", "Those over the limit of unused share", overall.alerting)
        yield GaugeMetricFamily("daicho_identities_uncounted", "Those not counted since the start", overall.uncounted)
        for field, (name, meaning) in _FIGURES.items():
            yield GaugeMetricFamily(f"daicho_{name}", meaning, float(getattr(overall, field) or 0))
            family = GaugeMetricFamily(f"daicho_identity_{name}", f"{meaning}, by identity", labels=["subject"])
            for one in each[:_MOST_SUBJECTS]:
                family.add_metric([one.subject], float(getattr(one, field) or 0))
            yield family

    def _models(self) -> Iterator[Metric]:
        calls = CounterMetricFamily("daicho_llm_calls", "Calls to language models", labels=["role"])
        failures = CounterMetricFamily("daicho_llm_failures", "Calls that gave no usable reply", labels=["role"])
        tokens = CounterMetricFamily(
            "daicho_llm_tokens", "Tokens as providers count them", labels=["role", "direction"]
        )
        for role, usage in self._llms.usage.items():
            calls.add_metric([role], usage.calls)
            failures.add_metric([role], usage.failures)
            tokens.add_metric([role, "input"], usage.input_tokens)
            tokens.add_metric([role, "output"], usage.output_tokens)
        yield from (calls, failures, tokens)
