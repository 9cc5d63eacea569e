# Prometheus alert rules. Scrape one deployment's daemons and `serve` as one job, with "basketstream" in its name.
# `critical` means that the rules have stopped changing, or cannot be served.
groups:
  - name: basketstream
    rules:
      - alert: BasketstreamAbsent
        expr: absent(basketstream_shards)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus sees no daemon at all. Check the pods and the scrape settings.

      - alert: BasketstreamShardIdle
        expr: |
          group by (job, shard) (last_over_time(basketstream_rules[1d]))
          unless group by (job, shard) (basketstream_rules)
          or group by (job) (basketstream_shards) unless on (job) last_over_time(basketstream_rules[1d])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No instance of {{ $labels.job }} works on {{ with $labels.shard }}shard {{ . }}{{ else }}any shard{{ end }}. Read the daemons' last log lines.

      - alert: BasketstreamUnhealthy
        expr: basketstream_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot go on. Its /healthz says why."

      - alert: BasketstreamInstanceDown
        expr: up{job=~".*basketstream.*"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      # Silent at night, since no events wait then. Set `for` to two slides.
      - alert: BasketstreamNoWindows
        expr: |
          max by (job, shard) (basketstream_waiting_events + basketstream_lag_events) > 0
          unless min by (job, shard) (basketstream_last_window_age_seconds) < 300
        for: 2h
        labels: {severity: critical}
        annotations:
          summary: Events wait in {{ $labels.job }}, but no window closes. Compare clock_seconds with the present.

      # Longer than the shops are ever closed.
      - alert: BasketstreamInputSilent
        expr: min by (job) (basketstream_last_window_age_seconds) > 2 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has published no window for two days. Check the producers and the filter."

      - alert: BasketstreamFallingBehind
        expr: basketstream_lag_events > 100000 and deriv(basketstream_lag_events[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Shard {{ $labels.shard }} of {{ $labels.job }} reads more slowly than events come. Give it more CPU.

      # Every shard sees every event. An event is in events_total only once its slide has closed.
      - alert: BasketstreamDeadLetters
        expr: |
          (sum by (job) (increase(basketstream_dead_letters_total{shard="0"}[1h])) > 10)
          / (
            sum by (job) (increase(basketstream_events_total{shard="0"}[1h]))
            + max by (job) (basketstream_waiting_events{shard="0"})
          ) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} refuses over 1% of its events. `basketstream dead-letters` lists them."

      - alert: BasketstreamOverBudget
        expr: max by (job) (basketstream_over_budget_models) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has raised thresholds to fit memory_budget, so it publishes fewer rules."

      - alert: BasketstreamUnmodelledSegments
        expr: max by (job) (basketstream_unmodelled_segments) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some segments of {{ $labels.job }} have no model. Raise max_models.

      - alert: BasketstreamFlapping
        expr: sum by (job, shard) (increase(basketstream_recoveries_total[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: Shard {{ $labels.shard }} of {{ $labels.job }} keeps starting over from Kafka. The log has the error.

      - alert: BasketstreamRestarting
        expr: changes(process_start_time_seconds{job=~".*basketstream.*"}[1h]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting. Check its last log line and its memory limit."

      - alert: BasketstreamServeBehind
        expr: basketstream_serve_loaded == 0 or basketstream_serve_behind_seconds > 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not follow the published rules. Its /api/status says why."

      # Kafka's view, through `serve`, so it holds even where the daemons' own metrics look well.
      - alert: BasketstreamDaemonNotRunning
        expr: max by (job) (basketstream_serve_daemon_running) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The daemon of {{ $labels.job }} has stopped or stalled. The /api/status of `serve` says which.

      - alert: BasketstreamServeErrors
        expr: |
          sum by (job) (rate(basketstream_serve_request_seconds_count{status=~"5.."}[5m]))
          / sum by (job) (rate(basketstream_serve_request_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of the requests to {{ $labels.job }} fail.
