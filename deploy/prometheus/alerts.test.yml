# promtool test rules deploy/prometheus/alerts.test.yml
# Each test lists all that fires, so an alert that fires beside the right one fails it too.
rule_files:
  - alerts.yml
evaluation_interval: 5s

tests:
  - name: a healthy rush on two nodes, which sells out, fires nothing
    interval: 5s
    input_series:
      - &up {series: 'up{job="stockgate",instance="a"}', values: 1x60}
      - {series: 'up{job="stockgate",instance="b"}', values: 1x60}
      - {series: 'stockgate_ledger_up{job="stockgate",instance="a"}', values: 1x60}
      - {series: 'stockgate_sales_rewound{job="stockgate",instance="a"}', values: 0x60}
      - {series: 'stockgate_ledger_clock_steps_total{job="stockgate",instance="a",direction="back"}', values: 0x60}
      - {series: 'stockgate_redis_up{job="stockgate",instance="a"}', values: 1x60}
      - {series: 'stockgate_redis_outages_total{job="stockgate",instance="a"}', values: 0x60}
      - {series: 'stockgate_connections{job="stockgate",instance="a"}', values: 2x5 40000x54}
      - {series: 'stockgate_connection_limit{job="stockgate",instance="a"}', values: 262080x60}
      - {series: 'stockgate_units{job="stockgate",instance="a",sale="drop",state="available"}', values: 1000x5 0x54}
      - {series: 'stockgate_order_answers_total{job="stockgate",instance="a",outcome="not_started"}', values: 0+900x5 4500x54}
      - {series: 'stockgate_order_answers_total{job="stockgate",instance="a",outcome="won"}', values: 0x5 1000x54}
      - {series: 'stockgate_order_answers_total{job="stockgate",instance="a",outcome="sold_out"}', values: 0x5 50000+50000x23 1200000x30}
      - {series: 'stockgate_order_answers_total{job="stockgate",instance="b",outcome="sold_out"}', values: 0x5 50000+50000x23 1200000x30}
      - {series: 'stockgate_order_answers_total{job="stockgate",instance="a",outcome="rate_limited"}', values: 0x5 20000+20000x23 480000x30}
      - {series: 'stockgate_order_answers_total{job="stockgate",instance="a",outcome="unavailable"}', values: 0x60}
      - {series: 'stockgate_order_answers_total{job="stockgate",instance="a",outcome="overloaded"}', values: 0x60}
      # Stale tokens: many in the rush, and a few when nobody else is left.
      - {series: 'stockgate_order_answers_total{job="stockgate",instance="a",outcome="unauthorized"}', values: 0x5 50+50x23 1201+1x30}
      - {series: 'stockgate_order_duration_seconds_bucket{job="stockgate",instance="a",le="0.1"}', values: 0x5 69900+69900x23 1677600x30}
      - {series: 'stockgate_order_duration_seconds_bucket{job="stockgate",instance="a",le="10"}', values: 0x5 70000+70000x23 1680000x30}
      - {series: 'stockgate_order_duration_seconds_bucket{job="stockgate",instance="a",le="+Inf"}', values: 0x5 70000+70000x23 1680000x30}
      - {series: 'stockgate_commit_duration_seconds_sum{job="stockgate",instance="a"}', values: 0x5 0.4x54}
      - {series: 'stockgate_commit_duration_seconds_count{job="stockgate",instance="a"}', values: 0x5 20x54}
      - {series: 'stockgate_commit_failures_total{job="stockgate",instance="a"}', values: 0x60}
      - {series: 'stockgate_guard_conflicts_total{job="stockgate",instance="a"}', values: 0x5 12x54}
      - {series: 'stockgate_gate_drift_units_total{job="stockgate",instance="a",direction="low"}', values: 0x5 0+3x54}
      - {series: 'stockgate_queue_oldest_seconds{job="stockgate",instance="a",sale="drop"}', values: 0x5 4 8 3 0x51}
      # Node b sends the webhooks, and takes 100 s over them.
      - {series: 'stockgate_webhooks_undelivered{job="stockgate",instance="a",state="waiting"}', values: 0x5 1000-50x20 0x33}
      - {series: 'stockgate_webhooks_undelivered{job="stockgate",instance="a",state="retrying"}', values: 0x8 2 1 0x49}
      - {series: 'stockgate_webhooks_undelivered{job="stockgate",instance="a",state="failed"}', values: 0x60}
      - {series: 'stockgate_webhook_posts_total{job="stockgate",instance="a",result="delivered"}', values: 0x60}
      - {series: 'stockgate_webhook_posts_total{job="stockgate",instance="b",result="delivered"}', values: 0x5 0+50x20 1000x33}
    promql_expr_test:
      - {expr: &ever 'count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[5m]))', eval_time: 5m}

  - name: a quick restart, one failed commit and one short outage of Redis fire nothing
    interval: 5s
    input_series:
      - {series: 'up{job="stockgate",instance="a"}', values: 1x5 0 0 1x52}
      - {series: 'stockgate_ledger_up{job="stockgate",instance="a"}', values: 1x19 0 1x39}
      - {series: 'stockgate_commit_failures_total{job="stockgate",instance="a"}', values: 0x19 1x40}
      - {series: 'stockgate_redis_up{job="stockgate",instance="a"}', values: 1x29 0 1x29}
      - {series: 'stockgate_redis_outages_total{job="stockgate",instance="a"}', values: 0x29 1x30}
    promql_expr_test:
      - {expr: *ever, eval_time: 5m}

  - name: one node of two dies
    interval: 5s
    input_series:
      - *up
      - {series: 'up{job="stockgate",instance="b"}', values: 1x5 0x10}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, direction, instance, outcome, sale) (ALERTS{alertstate="firing"})', eval_time: 40s}
      - expr: *firing
        eval_time: 45s
        exp_samples: [{labels: '{alertname="StockgateNodeDown",instance="b"}', value: 1}]

  - name: the job has another name
    interval: 5s
    input_series:
      - {series: 'up{job="shop",instance="a"}', values: 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: [{labels: '{alertname="StockgateNotScraped"}', value: 1}]

  - name: connections run out
    interval: 5s
    input_series:
      - *up
      - {series: 'stockgate_connections{job="stockgate",instance="a"}', values: 700x5 900x10}
      - {series: 'stockgate_connection_limit{job="stockgate",instance="a"}', values: 960x16}
    promql_expr_test:
      - {expr: *firing, eval_time: 35s}
      - expr: *firing
        eval_time: 40s
        exp_samples: [{labels: '{alertname="StockgateConnectionsNearLimit",instance="a"}', value: 1}]

  - name: the disk fills up in a sale, and is freed
    interval: 5s
    input_series:
      - *up
      - {series: 'stockgate_ledger_up{job="stockgate",instance="a"}', values: 1x5 0x11 1x12}
      - {series: 'stockgate_commit_failures_total{job="stockgate",instance="a"}', values: 0x5 10+10x11 120x12}
      - {series: 'stockgate_order_answers_total{job="stockgate",instance="a",outcome="won"}', values: 0+100x5 500x11 600+100x12}
      - {series: 'stockgate_order_answers_total{job="stockgate",instance="a",outcome="unavailable"}', values: 0x5 100+100x11 1200x12}
    promql_expr_test:
      - expr: *firing
        eval_time: 50s
        exp_samples:
          - {labels: '{alertname="StockgateLedgerDown",instance="a"}', value: 1}
          - {labels: '{alertname="StockgateCommitsFailing",instance="a"}', value: 1}
          - {labels: '{alertname="StockgateOrdersFailing",outcome="unavailable"}', value: 1}
      - {expr: *firing, eval_time: 2m}

  - name: a slow ledger makes orders wait, and then overflow
    interval: 5s
    input_series:
      - *up
      - {series: 'stockgate_commit_duration_seconds_sum{job="stockgate",instance="a"}', values: 0+5x12}
      - {series: 'stockgate_commit_duration_seconds_count{job="stockgate",instance="a"}', values: 0+10x12}
      - {series: 'stockgate_order_duration_seconds_bucket{job="stockgate",instance="a",le="2.5"}', values: 0+950x12}
      - {series: 'stockgate_order_duration_seconds_bucket{job="stockgate",instance="a",le="10"}', values: 0+1000x12}
      - {series: 'stockgate_order_duration_seconds_bucket{job="stockgate",instance="a",le="+Inf"}', values: 0+1000x12}
      - {series: 'stockgate_order_answers_total{job="stockgate",instance="a",outcome="won"}', values: 0+980x12}
      - {series: 'stockgate_order_answers_total{job="stockgate",instance="a",outcome="overloaded"}', values: 0+20x12}
    promql_expr_test:
      - expr: *firing
        eval_time: 30s
        exp_samples:
          - {labels: '{alertname="StockgateCommitsSlow",instance="a"}', value: 1}
          - {labels: '{alertname="StockgateOrdersSlow",instance="a"}', value: 1}
          - {labels: '{alertname="StockgateOrdersFailing",outcome="overloaded"}', value: 1}

  - name: the shop signs tokens with the wrong secret
    interval: 5s
    input_series:
      - *up
      - {series: 'stockgate_order_answers_total{job="stockgate",instance="a",outcome="unauthorized"}', values: 0+500x12}
    promql_expr_test:
      - expr: *firing
        eval_time: 30s
        exp_samples: [{labels: '{alertname="StockgateBadRequests",outcome="unauthorized"}', value: 1}]

  - name: one node loses Redis, and another keeps losing it
    interval: 5s
    input_series:
      - *up
      - {series: 'stockgate_redis_up{job="stockgate",instance="a"}', values: 1x23 0x12}
      - {series: 'stockgate_redis_outages_total{job="stockgate",instance="a"}', values: 0x23 1x12}
      - {series: 'stockgate_redis_outages_total{job="stockgate",instance="b"}', values: 0x23 1x3 2x3 3x4}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m30s
        exp_samples: [{labels: '{alertname="StockgateRedisDown",instance="a"}', value: 1}]
      - expr: *firing
        eval_time: 2m40s
        exp_samples:
          - {labels: '{alertname="StockgateRedisDown",instance="a"}', value: 1}
          - {labels: '{alertname="StockgateRedisFlapping",instance="b"}', value: 1}

  - name: a queue that stands still is one alert, from two nodes, and a paused sale's is none
    interval: 5s
    input_series:
      - *up
      - {series: 'stockgate_queue_oldest_seconds{job="stockgate",instance="a",sale="drop"}', values: 0+5x12}
      - {series: 'stockgate_queue_oldest_seconds{job="stockgate",instance="b",sale="drop"}', values: 0+5x12}
      - {series: 'stockgate_queue_oldest_seconds{job="stockgate",instance="a",sale="paused"}', values: 0+5x12}
      - {series: 'stockgate_sale_open{job="stockgate",instance="a",sale="paused"}', values: 0x12}
    promql_expr_test:
      - {expr: *firing, eval_time: 40s}
      - expr: *firing
        eval_time: 45s
        exp_samples: [{labels: '{alertname="StockgateQueueBehind",sale="drop"}', value: 1}]

  - name: the shop's receiver goes away
    interval: 5s
    input_series:
      - *up
      - {series: 'stockgate_webhooks_undelivered{job="stockgate",instance="a",state="waiting"}', values: 0x5 10+10x20}
      - {series: 'stockgate_webhook_posts_total{job="stockgate",instance="a",result="delivered"}', values: 0+10x5 50x20}
      - {series: 'stockgate_webhook_posts_total{job="stockgate",instance="a",result="failed"}', values: 0x5 1+1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m}
      - expr: *firing
        eval_time: 1m30s
        exp_samples: [{labels: '{alertname="StockgateWebhooksStalled"}', value: 1}]

  - name: the shop fails an event until it is given up
    interval: 5s
    input_series:
      - *up
      - {series: 'stockgate_webhooks_undelivered{job="stockgate",instance="a",state="retrying"}', values: 1x35 0x5}
      - {series: 'stockgate_webhooks_undelivered{job="stockgate",instance="a",state="failed"}', values: 0x35 1x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: [{labels: '{alertname="StockgateWebhooksRetrying"}', value: 1}]
      - expr: *firing
        eval_time: 3m
        exp_samples: [{labels: '{alertname="StockgateWebhooksGivenUp"}', value: 1}]

  - name: a rewound sale is one alert from two nodes until it is resumed, and its waiting webhooks are none
    interval: 5s
    input_series:
      - *up
      - {series: 'stockgate_sales_rewound{job="stockgate",instance="a"}', values: 0x5 2x23 0x5}
      - {series: 'stockgate_sales_rewound{job="stockgate",instance="b"}', values: 0x5 2x23 0x5}
      - {series: 'stockgate_webhooks_undelivered{job="stockgate",instance="a",state="waiting"}', values: 0x5 40x24 0x4}
    promql_expr_test:
      - {expr: *firing, eval_time: 25s}
      - expr: *firing
        eval_time: 30s
        exp_samples: &rewound [{labels: '{alertname="StockgateSalesRewound"}', value: 1}]
      - {expr: *firing, eval_time: 2m, exp_samples: *rewound}
      - {expr: *firing, eval_time: 2m30s}

  - name: a step of the ledger's clock is one alert from two nodes, for five minutes
    interval: 5s
    input_series:
      - {series: 'up{job="stockgate",instance="a"}', values: 1x80}
      - {series: 'stockgate_ledger_clock_steps_total{job="stockgate",instance="a",direction="back"}', values: 0x5 1x74}
      - {series: 'stockgate_ledger_clock_steps_total{job="stockgate",instance="b",direction="back"}', values: 0x5 1x74}
      - {series: 'stockgate_ledger_clock_steps_total{job="stockgate",instance="a",direction="forward"}', values: 0x80}
    promql_expr_test:
      - {expr: *firing, eval_time: 25s}
      - expr: *firing
        eval_time: 30s
        exp_samples: [{labels: '{alertname="StockgateLedgerClockStepped",direction="back"}', value: 1}]
      - {expr: *firing, eval_time: 6m}
