# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: a healthy service with a standby raises nothing
    interval: 15s
    input_series:
      - { series: 'basil_role{role="api", instance="a"}', values: 1x60 }
      - { series: 'basil_role{role="web", instance="w"}', values: 1x60 }
      - { series: 'basil_role{role="learner", instance="l"}', values: 1x60 }
      - { series: 'basil_role{role="learner", instance="standby"}', values: 1x60 }
      - { series: 'basil_role{role="estimator", instance="e"}', values: 1x60 }
      - { series: 'basil_role{role="evaluator", instance="v"}', values: 1x60 }
      - { series: 'basil_lease_held{study="s", agent="main", instance="l"}', values: 1x60 }
      - { series: 'basil_lease_held{study="s", agent="main", instance="standby"}', values: 0x60 }
      - { series: 'basil_refusals_total{code="UNAVAILABLE"}', values: 0x30 40x30 }
      - { series: 'basil_refusals_total{code="UNAUTHENTICATED"}', values: 0+9x60 }
      - { series: basil_store_fullness, values: 0.5x60 }
      - { series: 'basil_acknowledgement_seconds_bucket{study="s", le="0.1"}', values: 0+9x60 }
      - { series: 'basil_acknowledgement_seconds_bucket{study="s", le="+Inf"}', values: 0+9x60 }
      - { series: 'basil_learner_lag_seconds{study="s"}', values: 0.1x60 }
      - { series: 'basil_job_failures_total{study="s"}', values: 0x60 }
      - { series: 'basil_web_queued_runs{study="s"}', values: 0x60 }
      - { series: 'basil_web_task_failures_total{study="s"}', values: 0x60 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[15m])', eval_time: 15m }

  - name: each trouble raises its alert
    interval: 15s
    input_series:
      - { series: 'basil_role{role="learner", instance="l"}', values: 1x60 }
      - { series: 'basil_lease_held{study="s", agent="main", instance="l"}', values: 0x60 }
      - { series: 'basil_refusals_total{code="UNAVAILABLE"}', values: 0+9x60 }
      - { series: basil_store_fullness, values: 0.9x60 }
      - { series: 'basil_acknowledgement_seconds_bucket{study="s", le="1"}', values: 0+1x60 }
      - { series: 'basil_acknowledgement_seconds_bucket{study="s", le="5"}', values: 0+9x60 }
      - { series: 'basil_acknowledgement_seconds_bucket{study="s", le="+Inf"}', values: 0+9x60 }
      - { series: 'basil_learner_lag_seconds{study="s"}', values: 30x60 }
      - { series: 'basil_job_failures_total{study="s"}', values: 0x50 1x10 }
      - { series: 'basil_web_queued_runs{study="s"}', values: 3x60 }
      - { series: 'basil_web_task_failures_total{study="s"}', values: 0x50 1x10 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="BasilRoleMissing"}', value: 4 }
          - { labels: '{alertname="BasilStoreUnavailable"}', value: 1 }
          - { labels: '{alertname="BasilStoreNearlyFull"}', value: 1 }
          - { labels: '{alertname="BasilAcknowledgementsSlow"}', value: 1 }
          - { labels: '{alertname="BasilAgentUnserved"}', value: 1 }
          - { labels: '{alertname="BasilLearnerBehind"}', value: 1 }
          - { labels: '{alertname="BasilJobFailing"}', value: 1 }
          - { labels: '{alertname="BasilTrainersQueued"}', value: 1 }
          - { labels: '{alertname="BasilTaskFailing"}', value: 1 }
