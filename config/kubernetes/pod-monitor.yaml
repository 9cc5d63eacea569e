# Scrapes the daemons and `serve` as one job, NAMESPACE/basketstream.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: basketstream
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: basketstream}
  podMetricsEndpoints:
    - port: http
