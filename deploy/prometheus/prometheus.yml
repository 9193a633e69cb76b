# A sale lasts minutes, and the windows in alerts.yml need a sample every 5 s.
global:
  scrape_interval: 5s
  # A node takes about 2 s to answer while its ledger is down.
  scrape_timeout: 4s
  evaluation_interval: 5s

rule_files:
  - alerts.yml

scrape_configs:
  # alerts.yml knows the job by this name.
  - job_name: stockgate
    authorization:
      credentials_file: /etc/prometheus/stockgate-key
    static_configs:
      # Each node, and never a balancer. Those of compose.yaml are on ports 8081 and 8082.
      - targets: ["127.0.0.1:8080"]
