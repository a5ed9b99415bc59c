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
      - series: coldtrace_memory_resets_total
        values: 0+1x40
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
          - {labels: '{alertname="ColdtraceLacksMemory"}', value: 1}
          - {labels: '{alertname="ColdtraceCannotSave"}', value: 1}
          - {labels: '{alertname="ColdtraceDown"}', value: 1}

  # Four ranks on two hosts, of which one is late; a job whose ranks are alike; and a hang.
  - interval: 1m
    input_series:
      - series: coldtrace_rank_step_seconds_total{instance="a", job_id="7", rank="0", category="collective"}
        values: 0+18x40
      - series: coldtrace_rank_steps_total{instance="a", job_id="7", rank="0"}
        values: 0+600x40
      - series: coldtrace_rank_step_seconds_total{instance="a", job_id="7", rank="1", category="collective"}
        values: 0+17x40
      - series: coldtrace_rank_steps_total{instance="a", job_id="7", rank="1"}
        values: 0+600x40
      - series: coldtrace_rank_step_seconds_total{instance="b", job_id="7", rank="2", category="collective"}
        values: 0+6x40
      - series: coldtrace_rank_steps_total{instance="b", job_id="7", rank="2"}
        values: 0+600x40
      - series: coldtrace_rank_step_seconds_total{instance="b", job_id="7", rank="3", category="collective"}
        values: 0+18x40
      - series: coldtrace_rank_steps_total{instance="b", job_id="7", rank="3"}
        values: 0+600x40
      - series: coldtrace_rank_step_seconds_total{instance="a", job_id="8", rank="0", category="collective"}
        values: 0+3x40
      - series: coldtrace_rank_steps_total{instance="a", job_id="8", rank="0"}
        values: 0+600x40
      - series: coldtrace_rank_step_seconds_total{instance="b", job_id="8", rank="1", category="collective"}
        values: 0+2x40
      - series: coldtrace_rank_steps_total{instance="b", job_id="8", rank="1"}
        values: 0+600x40
      - series: coldtrace_hung{instance="b", job_id="9", rank="1", role="culprit"}
        values: 0+0x20 1+0x20
      - series: coldtrace_hung{instance="a", job_id="9", rank="0", role="victim"}
        values: 0+0x20 1+0x20
    promql_expr_test:
      - expr: count by (alertname, instance, job_id, rank) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="GpuLateRank", instance="b", job_id="7", rank="2"}', value: 1}
          - {labels: '{alertname="GpuHang", instance="b", job_id="9", rank="1"}', value: 1}
