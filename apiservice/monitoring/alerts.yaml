# Prometheus alerting rules. For the Prometheus Operator, this is the `spec` of a PrometheusRule.
# Every replica reports the same queues, so queue figures take the maximum, not the sum.
groups:
  - name: queuelens-server
    rules:
      - alert: QueuelensUnavailable
        expr: absent(queuelens_synced == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No queuelens replica can answer.
          description: >-
            No replica is both scraped and synced. An APIService without a server also slows
            discovery and holds up the deletion of namespaces.
      - alert: QueuelensStale
        expr: max by (instance, kind) (queuelens_stale_seconds) > 300
        labels:
          severity: warning
        annotations:
          summary: A queuelens replica answers from old data.
          description: >-
            {{ $labels.instance }} has not followed {{ $labels.kind }} objects for
            {{ $value | humanizeDuration }}. Its log says why.
      - alert: QueuelensFailingRequests
        expr: >-
          sum(rate(queuelens_requests_total{code=~"5..|429", resource!="health"}[5m]))
          / sum(rate(queuelens_requests_total{resource!="health"}[5m])) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: queuelens fails or turns away requests.
          description: "{{ $value | humanizePercentage }} of requests get a 5xx or a 429."
      - alert: QueuelensSkippingObjects
        expr: max by (kind) (queuelens_skipped_objects) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: queuelens leaves out objects that it cannot decode.
          description: "{{ $value }} {{ $labels.kind }} objects are missing from its answers."
      - alert: QueuelensCertificateExpiring
        expr: min(queuelens_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The serving certificate of queuelens has not been renewed.
          description: It expires in {{ $value | humanizeDuration }}.
  - name: queuelens-queues
    rules:
      - alert: QueueHasJobsThatCannotStart
        expr: >-
          max by (cluster_queue, reason)
          (queuelens_waiting_workloads{reason=~"Misconfigured|NoMatchingFlavor|ExceedsMaxQuota|TopologyPlacementFailed"}) > 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: Some jobs will not start however long they wait.
          description: >-
            {{ $value }} in {{ $labels.cluster_queue }} are {{ $labels.reason }}.
            `queuelens why` tells what would help.
      - alert: QueueWaitIsLong
        expr: max by (cluster_queue) (queuelens_oldest_wait_seconds) > 86400
        for: 15m
        labels:
          severity: info
        annotations:
          summary: A job has waited for more than a day.
          description: >-
            The oldest job in {{ $labels.cluster_queue }} has waited
            {{ $value | humanizeDuration }}.
