# Prometheus rules for nccl-check's metrics. docs/monitoring.md explains them.
groups:
  - name: nccl-check
    rules:
      - alert: NcclCheckNodeAtFault
        expr: nccl_check_accused{standing="culprit"} == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} is faulty: {{ $labels.cause }}"
          description: "Run: nccl-check show {{ $labels.node }}"

      # Retest jobs release or drain most suspects within minutes.
      - alert: NcclCheckSuspectUnsettled
        expr: nccl_check_accused{standing="suspect"} == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} has been a suspect for an hour: {{ $labels.cause }}"
          description: "Run: nccl-check show {{ $labels.node }}"

      # 10% is less than the default Tolerance, so this comes before a drain.
      - alert: NcclCheckNodeSlowing
        expr: |
          min by (node) (
            nccl_check_busbw_bytes_per_second{test=~"node|rail"}
              / nccl_check_baseline_bytes_per_second
          ) < 0.9
          unless on (node) nccl_check_accused == 1
        for: 6h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.node }} measures {{ $value | humanizePercentage }} of its baseline"
          description: "Run: nccl-check history {{ $labels.node }}"

      # A fault of the fabric or the site drains no node, so no other alert reports it.
      - alert: NcclCheckFloorMissed
        expr: |
          count(
            count by (node) (
              nccl_check_busbw_bytes_per_second < nccl_check_floor_bytes_per_second
            ) unless on (node) nccl_check_accused == 1
          ) > 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} nodes that are not flagged miss a threshold"
          description: "The fabric or the threshold is wrong. Run: nccl-check history"

      - alert: NcclCheckInconclusive
        expr: nccl_check_verdict{verdict="unknown"} == 1
        for: 6h
        labels:
          severity: info
        annotations:
          summary: "The latest check on {{ $labels.node }} reached no verdict"
          description: "Run: nccl-check history {{ $labels.node }}"

      - alert: NcclCheckStale
        expr: time() - nccl_check_last_check_timestamp_seconds > 14 * 86400
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.node }} has not been checked for two weeks"
          description: "nccl-check scan checks the idle nodes"
