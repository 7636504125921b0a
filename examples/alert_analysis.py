"""Alert analysis. A new alert brings back what was found the other times that its rule fired on its host.

Run it with `python examples/alert_analysis.py`.
"""

import tempfile

import daicho

FINDINGS = [
    ("2026-03-02T02:10:00Z", "disk-full", "db-1", "The nightly backup filled /var. Old dumps were deleted."),
    ("2026-03-09T14:00:00Z", "disk-full", "web-3", "Debug logging was left on after a deploy."),
    ("2026-03-11T09:30:00Z", "high-latency", "db-1", "An index on orders was missing."),
    ("2026-04-02T02:12:00Z", "disk-full", "db-1", "The nightly backup filled /var again. Rotation is still off."),
]

with tempfile.TemporaryDirectory() as data, daicho.open(data, identity="on-call") as memory:
    for when, rule, host, finding in FINDINGS:
        attributes = {"rule": rule, "host": host}
        memory.remember(finding, type="event", occurred_at=when, attributes=attributes, domain="alerts")

    alert = {"rule": "disk-full", "host": "db-1"}
    earlier = memory.recall(attributes=alert, domain="alerts")
    print(f"{alert['rule']} has fired on {alert['host']} {len(earlier.hits)} times before:")
    for hit in earlier.hits:
        print(f"  {hit.occurred_at:%Y-%m-%d}  {hit.content}")

    memory.feedback(recall_id=earlier.recall_id, outcome=1)  # they explained the alert, so they will rank higher
