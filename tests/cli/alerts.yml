# For promtool test rules: the alerts that a planted spike does not reach.
rule_files: [../../deploy/prometheus-alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: coldtrace_processes{job="coldtrace", instance="a", program="p"}
        values: 2+0x40
      - series: coldtrace_lost_seconds_total{job="coldtrace", instance="a", program="p", kind="spike", cause="cpu-quota"}
        values: 0+12x40
      - series: coldtrace_lost_seconds_total{job="coldtrace", instance="a", program="p", kind="spike", cause="preempted"}
        values: 0+4x40
      - series: coldtrace_dropped_events_total{job="coldtrace", instance="a", program="p"}
        values: 0+5x40
      - series: coldtrace_lost_windows_total{job="coldtrace", instance="a"}
        values: 0+0x20 1+0x20
      - series: up{job="coldtrace", instance="b"}
        values: 0+0x40
      - series: coldtrace_finding_last_seen_timestamp_seconds{kind="first-call", cause="ptx-jit", after_warmup="true"}
        values: 1500+0x40
      - series: coldtrace_finding_last_seen_timestamp_seconds{kind="first-call", cause="driver-init", after_warmup="false"}
        values: 1500+0x40
      - series: coldtrace_finding_last_seen_timestamp_seconds{kind="spike", cause="interrupts", after_warmup="true"}
        values: 60+0x40
      - series: coldtrace_finding_last_seen_timestamp_seconds{kind="misaligned", cause="misaligned-access"}
        values: 1500+0x40
    promql_expr_test:
      - expr: count by (alertname, cause) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="GpuTimeLost", cause="cpu-quota"}', value: 1}
          - {labels: '{alertname="GpuColdCallAfterWarmup", cause="ptx-jit"}', value: 1}
          - {labels: '{alertname="GpuMisalignedAccess", cause="misaligned-access"}', value: 1}
          - {labels: '{alertname="ColdtraceDropsEvents"}', value: 1}
          - {labels: '{alertname="ColdtraceCannotSave"}', value: 1}
          - {labels: '{alertname="ColdtraceDown"}', value: 1}
