"""A migration's Prometheus metrics. With none under way, there is only the stage."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from daicho.auth.callers import Caller
from daicho.processors.migration.stages import Migrations
from daicho.schemas.wire.migration import Stage


def migration_metrics(migrations: Migrations, caller: Caller) -> Iterator[Metric]:
    stage, diff, source = migrations.overview(caller) or (None, None, None)
    stages = GaugeMetricFamily("daicho_migration_stage", "1 for the stage that a migration is in", labels=["stage"])
    for each in get_args(Stage):
        stages.add_metric([each], float(each == stage))
    yield stages
    if diff:
        recalls = CounterMetricFamily("daicho_migration_recalls", "Recalls that were mirrored", labels=["outcome"])
        for outcome in ("compared", "skipped", "failed"):
            recalls.add_metric([outcome], getattr(diff, outcome))
        hits = CounterMetricFamily("daicho_migration_hits", "Their hits, by who found them", labels=["side"])
        for side in ("shared", "old_only", "new_only"):
            hits.add_metric([side], getattr(diff, side))
        yield from (recalls, hits)
        for name in ("overlap", "loss", "gain"):
            if (ratio := getattr(diff, name)) is not None:
                yield GaugeMetricFamily(f"daicho_migration_{name}_ratio", f"The diff's mean {name}", ratio)
    if source:
        yield GaugeMetricFamily("daicho_migration_identities_behind", "Those with writes to carry over", source.behind)
        yield CounterMetricFamily("daicho_migration_failed_writes", "Attempts that failed", source.failed_writes)
