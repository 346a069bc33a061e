groups:
  - name: basiltamer
    rules:
      - alert: BasilRoleMissing
        expr: >-
          absent(basil_role{role="api"}) or absent(basil_role{role="web"})
          or absent(basil_role{role="learner"}) or absent(basil_role{role="estimator"})
          or absent(basil_role{role="evaluator"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "No {{ $labels.role }} is running. Its log says why it ended."

      - alert: BasilStoreUnavailable
        expr: sum(rate(basil_refusals_total{code="UNAVAILABLE"}[1m])) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Presses are not being saved. The learner's log says what the store lacks."

      - alert: BasilStoreNearlyFull
        expr: max(basil_store_fullness) > 0.8
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "The store is {{ $value | humanizePercentage }} full. Give it more room."

      - alert: BasilAcknowledgementsSlow
        expr: >-
          histogram_quantile(0.99,
          sum by (study, le) (rate(basil_acknowledgement_seconds_bucket[5m]))) > 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Saving takes over a second in {{ $labels.study }}. Add an api, or a faster disk."

      - alert: BasilAgentUnserved
        expr: >-
          max by (study, agent, role)
          (basil_lease_held * on (instance) group_left (role) basil_role) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "No {{ $labels.role }} serves {{ $labels.study }}. Can it write to the store?"

      - alert: BasilLearnerBehind
        expr: max by (study) (basil_learner_lag_seconds) > 10
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The learner of {{ $labels.study }} is behind. Give it a core of its own."

      - alert: BasilJobFailing
        expr: sum by (study) (increase(basil_job_failures_total[5m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "A worker keeps failing on {{ $labels.study }}. Its log has the error."

      - alert: BasilTrainersQueued
        expr: sum by (study) (basil_web_queued_runs) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "People are waiting for a place in {{ $labels.study }}. Add a web role."

      - alert: BasilTaskFailing
        expr: sum by (study) (increase(basil_web_task_failures_total[5m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "The task of {{ $labels.study }} keeps failing. The web role's log has the error."
