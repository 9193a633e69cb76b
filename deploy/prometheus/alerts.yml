# A sale lasts minutes, so the windows are short. They need a scrape every 5 s.
# Selling out, limits, cooldowns and some drift of the gate are what a sale looks like, and fire nothing.
groups:
  - name: stockgate
    interval: 5s
    rules:
      - alert: StockgateNodeDown
        expr: up{job="stockgate"} == 0
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses Prometheus's key"
          runbook: docs/operating.md#a-node

      - alert: StockgateNotScraped
        expr: absent(up{job="stockgate"})
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: No node is watched. List them in a job named stockgate
          runbook: docs/deploy.md#prometheus

      - alert: StockgateConnectionsNearLimit
        expr: stockgate_connections / stockgate_connection_limit > 0.8
        for: 10s
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has used over 80% of its connections"
          runbook: docs/operating.md#too-many-buyers

      - alert: StockgateLedgerDown
        expr: stockgate_ledger_up == 0
        for: 10s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to the ledger"
          runbook: docs/operating.md#the-disk on SQLite, else docs/operating.md#mysql

      # Every node reports the same count, hence max. The sale waits for a person, so there is no `for`.
      - alert: StockgateSalesRewound
        expr: max by (job) (stockgate_sales_rewound) > 0
        labels: {severity: critical}
        annotations:
          summary: "The ledger has gone back in time. Sales that are stopped until their orders are restored: {{ $value }}"
          runbook: docs/backups.md

      - alert: StockgateLedgerClockStepped
        expr: max by (job, direction) (increase(stockgate_ledger_clock_steps_total[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "The ledger's clock was set {{ $labels.direction }}, which moves starts, ends and the expiry of holds"
          runbook: docs/monitoring.md#alerts

      # `for` outlasts the window, so that one failure is not enough.
      - alert: StockgateCommitsFailing
        expr: rate(stockgate_commit_failures_total[15s]) > 0
        for: 20s
        labels: {severity: critical}
        annotations:
          summary: "Commits keep failing on {{ $labels.instance }}"
          runbook: docs/operating.md#the-disk on SQLite, else docs/operating.md#mysql

      - alert: StockgateCommitsSlow
        expr: >
          rate(stockgate_commit_duration_seconds_sum[30s])
          / rate(stockgate_commit_duration_seconds_count[30s]) > 0.25
        for: 15s
        labels: {severity: warning}
        annotations:
          summary: "The mean commit on {{ $labels.instance }} takes over 250 ms"
          runbook: docs/operating.md#the-disk on SQLite, else docs/operating.md#mysql

      - alert: StockgateOrdersFailing
        expr: >
          sum by (job, outcome) (rate(stockgate_order_answers_total{outcome=~"unavailable|overloaded"}[30s]))
          / on (job) group_left sum by (job) (rate(stockgate_order_answers_total[30s])) > 0.01
        for: 10s
        labels: {severity: critical}
        annotations:
          summary: "Over 1% of orders get 503 {{ $labels.outcome }}"
          runbook: docs/operating.md#where-to-look

      # The floor of one a second keeps a few stale tokens from firing it on a quiet day.
      - alert: StockgateBadRequests
        expr: >
          sum by (job, outcome) (rate(stockgate_order_answers_total{outcome=~"unauthorized|forbidden|invalid|malformed|unknown_sale|unknown_sku|id_reused"}[30s])) > 1
          > on (job) group_left 0.1 * sum by (job) (rate(stockgate_order_answers_total[30s]))
        for: 15s
        labels: {severity: warning}
        annotations:
          summary: "Over 10% of orders are refused as {{ $labels.outcome }}"
          runbook: docs/operating.md#the-shops-requests

      - alert: StockgateOrdersSlow
        expr: histogram_quantile(0.99, sum by (job, instance, le) (rate(stockgate_order_duration_seconds_bucket[30s]))) > 2.5
        for: 15s
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of orders wait more than 2.5 s on {{ $labels.instance }}"
          runbook: docs/operating.md#too-many-buyers

      # With --queue redis this stops the sale, and StockgateOrdersFailing fires too.
      - alert: StockgateRedisDown
        expr: stockgate_redis_up == 0
        for: 15s
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use Redis"
          runbook: docs/operating.md#redis

      - alert: StockgateRedisFlapping
        expr: increase(stockgate_redis_outages_total[2m]) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has lost Redis three times in two minutes"
          runbook: docs/operating.md#redis

      # Every node reports the same queues and webhooks, hence max and not sum.
      - alert: StockgateQueueBehind
        # Tickets wait through a pause on purpose. A sale that has ended has no stockgate_sale_open.
        expr: >-
          max by (job, sale) (stockgate_queue_oldest_seconds) > 30
          unless max by (job, sale) (stockgate_sale_open) == 0
        for: 10s
        labels: {severity: critical}
        annotations:
          summary: "A ticket of {{ $labels.sale }} has waited for over 30 s"
          runbook: docs/operating.md#the-queue

      # A backlog that is being delivered is normal in a rush, and a rewound sale's events wait on purpose.
      - alert: StockgateWebhooksStalled
        expr: >
          max by (job) (stockgate_webhooks_undelivered{state="waiting"}) > 0
          unless sum by (job) (rate(stockgate_webhook_posts_total{result="delivered"}[30s])) > 0
          unless max by (job) (stockgate_sales_rewound) > 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Events are waiting, and none reaches the shop
          runbook: docs/operating.md#the-shops-webhook-receiver

      - alert: StockgateWebhooksRetrying
        expr: max by (job) (stockgate_webhooks_undelivered{state="retrying"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The shop has been failing events for two minutes
          runbook: docs/operating.md#the-shops-webhook-receiver

      - alert: StockgateWebhooksGivenUp
        expr: max by (job) (stockgate_webhooks_undelivered{state="failed"}) > 0
        labels: {severity: warning}
        annotations:
          summary: Events have failed for three days, and wait to be retried or discarded
          runbook: docs/operating.md#the-shops-webhook-receiver
