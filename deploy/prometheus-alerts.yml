# Alert rules for coldtrace serve. They expect its scrape job to be named coldtrace.
groups:
  - name: coldtrace
    rules:
      - alert: GpuHang
        expr: coldtrace_hung{role="culprit"} == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.program }} hangs on {{ $labels.instance }}{{ with $labels.rank }}, in rank {{ . }}{{ end }}"
          description: The service's /findings page has the thread, its stack and those who wait for it.

      # The rank that waits least in collectives is the one that the others wait for. A rate of 0.05 is 5% of the time.
      - alert: GpuLateRank
        expr: >
          quantile by (job_id) (0.5, rate(coldtrace_rank_step_seconds_total{category="collective", job_id!=""}[10m]))
          - on (job_id) group_right ()
          rate(coldtrace_rank_step_seconds_total{category="collective", job_id!=""}[10m]) > 0.05
          and on (job_id, rank) rate(coldtrace_rank_steps_total[10m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Rank {{ $labels.rank }} on {{ $labels.instance }} holds up job {{ $labels.job_id }}"
          description: Compare its coldtrace_rank_step_seconds_total with the other ranks', category by category.

      - alert: GpuLatencySpike
        expr: time() - coldtrace_finding_last_seen_timestamp_seconds{kind="spike", after_warmup="true"} < 600
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.instance }} has latency spikes: {{ $labels.cause }}"
          description: The service's /findings page has the cause, the fix and a saved trace.

      - alert: GpuColdCallAfterWarmup
        expr: time() - coldtrace_finding_last_seen_timestamp_seconds{kind="first-call", after_warmup="true"} < 600
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.instance }} met cold code while serving: {{ $labels.cause }}"
          description: The service's /findings page says what to add to the warm-up.

      - alert: GpuMisalignedAccess
        expr: time() - coldtrace_finding_last_seen_timestamp_seconds{cause="misaligned-access"} < 600
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.instance }} faulted on a misaligned pointer"
          description: The service's /findings page names the kernel and the argument.

      - alert: GpuTimeLost
        expr: >
          sum without (kind) (rate(coldtrace_lost_seconds_total{cause!="tracer"}[10m]))
          / on (job, instance, program) group_left () (coldtrace_processes > 0) > 0.05
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.instance }} loses over 5% of its time: {{ $labels.cause }}"
          description: Run coldtrace attach on one of its processes for the whole report.

      - alert: ColdtraceDropsEvents
        expr: rate(coldtrace_dropped_events_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "coldtrace on {{ $labels.instance }} loses events of {{ $labels.program }}"
          description: Findings may be missing. Give the service more CPU, or lower the program's level to light.

      - alert: ColdtraceLacksMemory
        expr: increase(coldtrace_memory_resets_total[10m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "coldtrace on {{ $labels.instance }} keeps forgetting its baselines"
          description: Rare spikes get no period. Raise --memory-budget, or give the service more CPU.

      - alert: ColdtraceCannotSave
        expr: increase(coldtrace_lost_windows_total[30m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "coldtrace on {{ $labels.instance }} could not save a trace"
          description: Its log says why. Free some disk space, or change --disk-budget.

      - alert: ColdtraceDown
        expr: up{job="coldtrace"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "coldtrace on {{ $labels.instance }} does not answer"
          description: The programs run on unwatched. Restart the service, and they find it again.
