"""The health figures, the metrics and the log."""

import json
import logging
import re
import shutil
import subprocess

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

import daicho
from daicho.errors import Forbidden
from daicho.ledger.actions import system_record
from daicho.runtime.logs import JsonFormatter
from daicho.schemas.events import RowQuarantined
from tests import ROOT
from tests.processors.lifecycle.conftest import Life
from tests.support.nodes import eventually
from tests.support.servers import missing

DOCS = ROOT / "docs"
MARKER = "Quillfeather"


def scrape(node):
    return node.http("watcher", "operator").get("/metrics").raise_for_status().text


def samples(node):
    """Each value by its name, followed by its labels' values."""
    families = text_string_to_metric_families(scrape(node))
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def promtool(*arguments, **options):
    program = shutil.which("promtool") or missing("promtool, which Debian's prometheus package has")
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_health_counts_the_unused_and_alerts_only_above_forty_percent(life, caplog):
    for fact in ("Staging listens on 8443", "Lunch is at noon", "Backups run nightly", "Kite owns ads", "CI is slow"):
        life.store(fact)
    life.clock.advance(days=29)
    tokens = [life.recall(query).tokens for query in ("staging", "lunch", "backups")]
    assert life.health().unused == 0
    life.clock.advance(days=2)

    health = life.health(days=3)
    assert (health.memories, health.unused_share, health.alert) == (5, 0.4, False)
    assert health.tokens_per_recall == round(sum(tokens) / 3, 1)
    assert [(day.recalls, day.unused_share) for day in health.series] == [(3, 0), (0, 0.4), (0, 0.4)]

    life.forget(life.list().memories[0].id)
    life.work(1)
    assert (life.health().unused_share, life.health().alert) == (0.5, True)
    assert [r.levelname for r in caplog.records if getattr(r, "subject", None) == health.subject] == ["WARNING"]


def test_health_covers_the_callers_domains_and_only_an_operator_sees_all(life):
    life.store("Staging listens on 8443")
    life.store("Lunch is at noon", domain="other")
    assert life.node.client(life.identity, domains=["other"]).health().memories == 1
    with pytest.raises(Forbidden):
        life.overall_health()
    assert life.node.http(life.identity).get("/metrics").status_code == 403


def test_the_metrics_follow_what_happens(start_life):
    a = start_life()
    b = Life(a.node, a.clock)
    b.store("Lunch is at noon")
    a.clock.advance(days=31)
    a.store("Staging listens on 8443")
    a.remember("Staging listens on 8443")
    [reason] = a.remember("Maybe the wiki has moved").reasons
    a.forget(a.store("Kite owns ads"))
    recalled = a.recall("staging")
    a.feedback(recalled.recall_id, 1)
    damage = RowQuarantined(node_id=a.node.node.id, store="vectors", position="*")
    elsewhere = damage.model_copy(update={"node_id": "node_other"})
    a.node.node.storage.log.append([system_record(each.node_id, a.clock.now, each) for each in (damage, elsewhere)])
    a.node.settle()
    expected = {
        ("daicho_memories",): 2,
        ("daicho_unused_ratio",): 0.5,
        ("daicho_unused_alert",): 1,
        ("daicho_identity_unused_alert", a.caller.subject): 0,
        ("daicho_identity_unused_alert", b.caller.subject): 1,
        ("daicho_identity_tokens_per_recall", a.caller.subject): recalled.tokens,
        ("daicho_recall_tokens_sum",): recalled.tokens,
        ("daicho_verdicts_total", "stored"): 3,
        ("daicho_verdicts_total", "duplicate"): 1,
        ("daicho_verdict_reasons_total", reason, "rejected"): 1,
        ("daicho_forgotten_total", "asked"): 1,
        ("daicho_feedback_total", "good"): 1,
        ("daicho_http_request_duration_seconds_count", "DELETE", "/v1/memories/{id}"): 1,
        ("daicho_quarantined_total", "vectors"): 1,
        ("daicho_quarantined_total", "facts"): 0,
        ("daicho_lag_records",): 0,
    }

    def shown():
        found = samples(a.node)
        return {name: found.get(name) for name in expected}

    assert shown() == expected
    a.node.node.storage.generations.rebuild()
    assert shown() == expected
    overall = a.node.client("watcher", "operator").overall_health()
    assert (overall.identities, overall.alerting, overall.worst[0].subject) == (2, 1, b.caller.subject)


def test_no_content_or_name_is_in_a_label_or_the_log_and_requests_can_be_traced(serve):
    served = serve(log_level="debug")
    operator = {"Authorization": f"Bearer {served.key(f'{MARKER}-operator', 'operator')}"}
    key = served.key(MARKER)
    with daicho.connect(served.url, key) as client, httpx.Client(base_url=served.url, verify=False) as http:
        id = client.remember(f"The name is {MARKER}", domain=MARKER, key=MARKER, attributes={MARKER: 1}).memory.id
        client.remember(f"Maybe it is {MARKER}")
        client.ingest(MARKER, [{"role": "user", "name": MARKER, "content": f"I prefer {MARKER}."}])
        client.feedback(client.recall(MARKER, domain=MARKER).recall_id, -1)
        client.forget(id, reason=MARKER)
        own = {"Authorization": f"Bearer {key}"}
        refused = [
            http.get(f"/v1/memories/{MARKER}", headers=own),
            http.get(f"/{MARKER}?{MARKER}=1", headers=own),
            http.get(f"/v1/memories?identity=other-{MARKER}", headers=own),
            http.post("/v1/memories", json={MARKER: MARKER}, headers=own),
            http.get("/v1/memories", headers={"Authorization": f"Bearer {MARKER}"}),
        ]
        assert [reply.status_code for reply in refused] == [404, 404, 403, 422, 401]
        metrics = http.get("/metrics", headers=operator)
    eventually(lambda: metrics.headers["x-request-id"] in served.log.read_text())
    log = served.log.read_text()

    assert "daicho_identity_memories{" in metrics.text
    assert MARKER.lower() not in (metrics.text + log).lower()
    assert key not in log
    lines = {line.get("request_id"): line for line in map(json.loads, log.splitlines())}
    assert [lines[reply.headers["x-request-id"]]["status"] for reply in refused] == [404, 404, 403, 422, 401]
    assert lines[refused[0].headers["x-request-id"]]["route"] == "/v1/memories/{id}"


def test_a_librarys_arguments_and_an_errors_words_stay_out_of_the_log():
    error = ValueError(MARKER)
    record = logging.LogRecord("library", logging.ERROR, "", 0, "%s took %d ms", (MARKER, 5), (ValueError, error, None))
    line = JsonFormatter().format(record)
    assert MARKER not in line
    assert (json.loads(line)["message"], "ValueError" in json.loads(line)["error"]) == ("... took 5 ms", True)


def test_a_librarys_message_is_logged_only_if_it_is_written_out_in_its_source(caplog):
    logging.getLogger("library").warning("the pool is full")
    logging.getLogger("library").warning(f"cannot parse {MARKER}")
    fixed, built = (json.loads(JsonFormatter().format(r))["message"] for r in caplog.records if r.name == "library")
    assert (fixed, built.partition(":")[0]) == ("the pool is full", "a message from test_metrics.py")


def test_the_rules_and_the_manual_name_the_metrics_that_a_node_has(start_life):
    life = start_life()
    life.store("Staging listens on 8443")
    operator = life.node.client("watcher", "operator")
    operator.migrate_generation(tokenizer="plain")
    eventually(lambda: life.recall("staging") and samples(life.node).get(("daicho_migration_overlap_ratio",)) == 1)
    text = scrape(life.node)
    exposed = set(re.findall(r"^# TYPE (daicho_\w+)", text, re.MULTILINE))
    with_another_system = {"daicho_migration_failed_writes_total", "daicho_migration_identities_behind"}

    def named(page):
        return {name.removesuffix("_bucket") for name in re.findall(r"daicho_\w+", (DOCS / page).read_text())}

    assert named("alerts.yml") <= named("monitoring.md")
    assert named("monitoring.md") - with_another_system == exposed
    promtool("check", "metrics", input=text)


def test_each_alert_fires_on_its_fault_and_none_on_a_healthy_node(tmp_path):
    requests, latency = "daicho_http_requests_total", "daicho_http_request_duration_seconds_bucket"
    rising = "0+10x90"
    # The alert, then a series, its values on a healthy node, and its values under the fault.
    faults = [
        ("Down", 'up{job="daicho"}', "1x90", "0x90"),
        ("PartFailing", 'daicho_failing{part="ledger"}', "1 stale", "1x90"),
        ("Lagging", "daicho_lag_records", "5x90", "5000x90"),
        ("PartitionUnserved", "daicho_unserved_partitions", "0x88 2 0", "2x90"),
        ("ServerErrors", requests + '{status="503"}', "0x90", rising),
        ("RecallSlow", latency + '{route="/v1/recall",le="1"}', rising, "0x90"),
        ("VectorsStalled", "daicho_pending_vectors", "5000-10x90", "7x90"),
        ("ExtractionStalled", "daicho_pending_extractions", "5000-10x90", "7x90"),
        ("ErasureOverdue", "daicho_pending_erasures", "0x80 1x9", "1x90"),
        ("DamageQuarantined", 'daicho_quarantined_total{store="facts"}', "1x90", "0x80 1x9"),
        ("RecallsUnrecorded", "daicho_unrecorded_recalls_total", "0x90", rising),
        ("MemoryUnused", 'daicho_identity_unused_alert{subject="s"}', "0x90", "1x90"),
        ("MemoryUnusedOverall", "daicho_unused_alert", "0x90", "1x90"),
        ("WritesRejected", 'daicho_verdicts_total{verdict="rejected"}', "0+1x90", "0+20x90"),
        ("MigrationLosesHits", "daicho_migration_loss_ratio", "0.01x90", "0.5x90"),
        ("MigrationWritesFailing", "daicho_migration_failed_writes_total", "3x90", rising),
    ]
    steady = [requests + '{status="200"}', 'daicho_verdicts_total{verdict="stored"}']
    steady += [latency + f'{{route="/v1/recall",le="{bound}"}}' for bound in ("5", "+Inf")]

    def case(alert):
        series = dict.fromkeys(steady, rising) | {s: bad if name == alert else good for name, s, good, bad in faults}
        firing = [{"labels": f'{{alertname="Daicho{alert}"}}', "value": 1}] if alert else []
        asked = 'count by (alertname) (ALERTS{alertstate="firing"})'
        return {
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in series.items()],
            "promql_expr_test": [{"expr": asked, "eval_time": "90m", "exp_samples": firing}],
        }

    alerts = [name for name, *_ in faults]
    assert re.findall(r"alert: Daicho(\w+)", (DOCS / "alerts.yml").read_text()) == alerts
    plan = {"rule_files": [str(DOCS / "alerts.yml")], "tests": [case(alert) for alert in [None, *alerts]]}
    (tmp_path / "plan.yml").write_text(json.dumps(plan))
    promtool("check", "rules", DOCS / "alerts.yml")
    promtool("test", "rules", tmp_path / "plan.yml")
