# The host names are the compose file's. Outside it, write 127.0.0.1 for each.
global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files:
  - alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  # The sink speaks for every worker.
  - job_name: facesieve
    static_configs:
      - targets: ["sink:9470"]

  # For the progress of `facesieve scan --listen`, add its address. No alert watches this job.
  - job_name: facesieve-scan
    static_configs:
      - targets: []
