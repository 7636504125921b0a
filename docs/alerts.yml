# Prometheus alert rules for Daicho. They expect the scrape job to be named `daicho`; see monitoring.md.
groups:
  - name: daicho-node
    rules:
      - alert: DaichoDown
        expr: up{job="daicho"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the scrape's key."

      - alert: DaichoPartFailing
        expr: daicho_failing{part!~"small_model|large_model|embedder"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.part }} is failing on {{ $labels.instance }}. `daicho status` says why."

      - alert: DaichoLagging
        expr: daicho_lag_records > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is far behind the ledger, so its reads wait."

      - alert: DaichoPartitionUnserved
        expr: daicho_unserved_partitions > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} finds no node for some partitions. See `daicho node list`."

      - alert: DaichoServerErrors
        expr: |
          sum by (instance) (rate(daicho_http_requests_total{status=~"5.."}[5m]))
            / sum by (instance) (rate(daicho_http_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Over 5% of the requests to {{ $labels.instance }} fail."

      - alert: DaichoRecallSlow
        expr: |
          histogram_quantile(0.95, sum by (instance, le) (
            rate(daicho_http_request_duration_seconds_bucket{route="/v1/recall"}[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One recall in twenty takes over a second on {{ $labels.instance }}."

      - alert: DaichoVectorsStalled
        expr: daicho_pending_vectors > 0 and delta(daicho_pending_vectors[15m]) >= 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Embedding is not keeping up on {{ $labels.instance }}. New text is found by keyword only."

      - alert: DaichoExtractionStalled
        expr: daicho_pending_extractions > 0 and delta(daicho_pending_extractions[15m]) >= 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Extraction is not keeping up on {{ $labels.instance }}. The messages are safe and searchable."

      - alert: DaichoErasureOverdue
        expr: daicho_pending_erasures > 0
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: "Erasures have been incomplete for an hour. Bring back or retire any node that is down."

      - alert: DaichoDamageQuarantined
        expr: increase(daicho_quarantined_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} found damage in its {{ $labels.store }}. It rebuilds them; check its disk."

      - alert: DaichoRecallsUnrecorded
        expr: increase(daicho_unrecorded_recalls_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not record some recalls, and takes no feedback on them."

  # Every replica set reports the whole ledger, so these take the greatest value and not the sum.
  - name: daicho-memory
    rules:
      - alert: DaichoMemoryUnused
        expr: max by (subject) (daicho_identity_unused_alert) == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Too many memories of {{ $labels.subject }} have not been used for 30 days."

      - alert: DaichoMemoryUnusedOverall
        expr: max(daicho_unused_alert) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Too many of all memories have not been used for 30 days. `daicho health --all` says whose."

      - alert: DaichoWritesRejected
        expr: |
          max(increase(daicho_verdicts_total{verdict="rejected"}[1h]))
            > 20 + max(increase(daicho_verdicts_total{verdict="stored"}[1h]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The gate rejects more than it stores. daicho_verdict_reasons_total says why."

  - name: daicho-migration
    rules:
      - alert: DaichoMigrationLosesHits
        expr: daicho_migration_loss_ratio > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The migration on {{ $labels.instance }} loses many hits. See `daicho migrate diff`."

      - alert: DaichoMigrationWritesFailing
        expr: increase(daicho_migration_failed_writes_total[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write to the system that it is migrating from."
