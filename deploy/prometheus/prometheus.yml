global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: basil
    dns_sd_configs:
      - names: [api, web, learner, estimator, evaluator]
        type: A
        port: 9100
