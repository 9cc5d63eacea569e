# For `promtool test rules`. Each case lists every alert that fires, so it also shows that the others do not.
rule_files: [../../config/monitoring/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a night without sales, and the first slide of the morning
    interval: 1m
    input_series:
      - &working {series: 'basketstream_rules{job="basketstream", instance="a", shard="0"}', values: 9x600}
      - &daemon {series: 'basketstream_shards{job="basketstream", instance="a"}', values: 1x600}
      - {series: 'basketstream_lag_events{job="basketstream", instance="a", shard="0"}', values: 0x600}
      - {series: 'basketstream_waiting_events{job="basketstream", instance="a", shard="0"}', values: 0x400 10+10x58 10+10x58 10+10x58}
      - {series: 'basketstream_last_window_age_seconds{job="basketstream", instance="a", shard="0"}', values: 0+60x459 0+60x58 0+60x58}
    promql_expr_test:
      - {eval_time: 390m, expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})'}
      - {eval_time: 455m, expr: *firing}
      - {eval_time: 570m, expr: *firing}

  - name: events wait, and no window has ever closed
    interval: 1m
    input_series:
      - *working
      - *daemon
      - {series: 'basketstream_lag_events{job="basketstream", instance="a", shard="0"}', values: 0x600}
      - {series: 'basketstream_waiting_events{job="basketstream", instance="a", shard="0"}', values: 5x600}
    promql_expr_test:
      - {eval_time: 115m, expr: *firing}
      - {eval_time: 125m, expr: *firing, exp_samples: [{labels: '{alertname="BasketstreamNoWindows"}', value: 1}]}

  - name: a backlog stands, and windows have stopped
    interval: 1m
    input_series:
      - *working
      - *daemon
      - {series: 'basketstream_lag_events{job="basketstream", instance="a", shard="0"}', values: 50x600}
      - {series: 'basketstream_waiting_events{job="basketstream", instance="a", shard="0"}', values: 0x600}
      - {series: 'basketstream_last_window_age_seconds{job="basketstream", instance="a", shard="0"}', values: 0+60x600}
    promql_expr_test:
      - {eval_time: 120m, expr: *firing}
      - {eval_time: 130m, expr: *firing, exp_samples: [{labels: '{alertname="BasketstreamNoWindows"}', value: 1}]}

  - name: nothing is scraped
    interval: 1m
    input_series: []
    promql_expr_test:
      - {eval_time: 4m, expr: *firing}
      - {eval_time: 6m, expr: *firing, exp_samples: [{labels: '{alertname="BasketstreamAbsent"}', value: 1}]}

  - name: the standby takes over, and its fellow stays away
    interval: 1m
    input_series:
      - {series: 'basketstream_shards{job="basketstream", instance="b"}', values: 0x10 1x50}
      - {series: 'basketstream_rules{job="basketstream", instance="a", shard="0"}', values: 9x10 stale}
      - {series: 'basketstream_rules{job="basketstream", instance="b", shard="0"}', values: _x12 9x50}
      - {series: 'up{job="basketstream", instance="a"}', values: 1x10 0x50}
    promql_expr_test:
      - {eval_time: 18m, expr: *firing}
      - {eval_time: 25m, expr: *firing, exp_samples: [{labels: '{alertname="BasketstreamInstanceDown"}', value: 1}]}

  - name: one of two shards has no owner
    interval: 1m
    input_series:
      - *working
      - *daemon
      - {series: 'basketstream_rules{job="basketstream", instance="b", shard="1"}', values: 9x10 stale}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing}
      - {eval_time: 18m, expr: *firing, exp_samples: [{labels: '{alertname="BasketstreamShardIdle"}', value: 1}]}

  - name: no shard has ever been restored
    interval: 1m
    input_series:
      - {series: 'basketstream_shards{job="basketstream", instance="a"}', values: 1x60}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing}
      - {eval_time: 6m, expr: *firing, exp_samples: [{labels: '{alertname="BasketstreamShardIdle"}', value: 1}]}

  - name: Kafka is away
    interval: 1m
    input_series:
      - *working
      - *daemon
      - {series: 'basketstream_healthy{job="basketstream", instance="a"}', values: 1x10 0x10 1x10}
      - {series: 'basketstream_serve_behind_seconds{job="basketstream", instance="s"}', values: 1x10 60+60x10 1x10}
    promql_expr_test:
      - {eval_time: 12m, expr: *firing}
      - {eval_time: 20m, expr: *firing, exp_samples: [
          {labels: '{alertname="BasketstreamUnhealthy"}', value: 1},
          {labels: '{alertname="BasketstreamServeBehind"}', value: 1}]}
      - {eval_time: 25m, expr: *firing}

  - name: the daemon restarts, and later stalls
    interval: 1m
    input_series:
      - *working
      - *daemon
      - {series: 'basketstream_serve_daemon_running{job="basketstream", instance="s"}', values: 1x10 0x2 1x10 0x20}
    promql_expr_test:
      - {eval_time: 13m, expr: *firing}
      - {eval_time: 35m, expr: *firing, exp_samples: [{labels: '{alertname="BasketstreamDaemonNotRunning"}', value: 1}]}

  - name: serve never loads
    interval: 1m
    input_series:
      - *working
      - *daemon
      - {series: 'basketstream_serve_loaded{job="basketstream", instance="s"}', values: 0x60}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing}
      - {eval_time: 6m, expr: *firing, exp_samples: [{labels: '{alertname="BasketstreamServeBehind"}', value: 1}]}

  - name: no sales for two days
    interval: 1m
    input_series:
      - *working
      - *daemon
      - {series: 'basketstream_last_window_age_seconds{job="basketstream", instance="a", shard="0"}', values: 170000+60x60}
    promql_expr_test:
      - {eval_time: 40m, expr: *firing}
      - {eval_time: 50m, expr: *firing, exp_samples: [{labels: '{alertname="BasketstreamInputSilent"}', value: 1}]}

  - name: a backlog shrinks, and then grows
    interval: 1m
    input_series:
      - *working
      - *daemon
      - {series: 'basketstream_lag_events{job="basketstream", instance="a", shard="0"}', values: 900000-10000x40 500000+10000x60}
    promql_expr_test:
      - {eval_time: 40m, expr: *firing}
      - {eval_time: 70m, expr: *firing, exp_samples: [{labels: '{alertname="BasketstreamFallingBehind"}', value: 1}]}

  - name: a few dead letters among the morning's first sales, and then many
    interval: 1m
    input_series:
      - *working
      - *daemon
      - {series: 'basketstream_waiting_events{job="basketstream", instance="a", shard="0"}', values: 0+1000x59 30000x60}
      - {series: 'basketstream_events_total{job="basketstream", instance="a", shard="0", outcome="counted"}', values: 0x59 60000+1000x60}
      - {series: 'basketstream_events_total{job="basketstream", instance="a", shard="0", outcome="dead_letter"}', values: 0+2x59 120+100x60}
      - {series: 'basketstream_dead_letters_total{job="basketstream", instance="a", shard="0", reason="late"}', values: 0+2x59 120+100x60}
    promql_expr_test:
      - {eval_time: 55m, expr: *firing}
      - {eval_time: 100m, expr: *firing, exp_samples: [{labels: '{alertname="BasketstreamDeadLetters"}', value: 1}]}

  - name: limits are reached
    interval: 1m
    input_series:
      - *working
      - *daemon
      - {series: 'basketstream_over_budget_models{job="basketstream", instance="a", shard="0"}', values: 0x10 2x50}
      - {series: 'basketstream_unmodelled_segments{job="basketstream", instance="a", shard="0"}', values: 0x10 1x50}
    promql_expr_test:
      - {eval_time: 20m, expr: *firing}
      - {eval_time: 30m, expr: *firing, exp_samples: [
          {labels: '{alertname="BasketstreamOverBudget"}', value: 1},
          {labels: '{alertname="BasketstreamUnmodelledSegments"}', value: 1}]}

  - name: one recovery and one restart, and then many
    interval: 1m
    input_series:
      - *working
      - *daemon
      - {series: 'basketstream_recoveries_total{job="basketstream", instance="a", shard="0"}', values: 0x10 1x20 2+1x20}
      - {series: 'process_start_time_seconds{job="basketstream", instance="a"}', values: 1x10 2x20 3+1x20}
    promql_expr_test:
      - {eval_time: 30m, expr: *firing}
      - {eval_time: 45m, expr: *firing, exp_samples: [
          {labels: '{alertname="BasketstreamFlapping"}', value: 1},
          {labels: '{alertname="BasketstreamRestarting"}', value: 1}]}

  - name: callers err, and then serve does
    interval: 1m
    input_series:
      - *working
      - *daemon
      - {series: 'basketstream_serve_request_seconds_count{job="basketstream", instance="s", status="200"}', values: 0+600x60}
      - {series: 'basketstream_serve_request_seconds_count{job="basketstream", instance="s", status="404"}', values: 0+60x60}
      - {series: 'basketstream_serve_request_seconds_count{job="basketstream", instance="s", status="500"}', values: 0x20 60+60x40}
    promql_expr_test:
      - {eval_time: 20m, expr: *firing}
      - {eval_time: 35m, expr: *firing, exp_samples: [{labels: '{alertname="BasketstreamServeErrors"}', value: 1}]}
