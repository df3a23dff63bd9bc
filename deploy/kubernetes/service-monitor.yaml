apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: evalgauge
  labels:
    app.kubernetes.io/name: evalgauge
spec:
  # The rules expect job="evalgauge", whatever prefix an overlay gives the Service.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: evalgauge
  endpoints:
    - port: metrics
      interval: 15s
      authorization:
        credentials: {name: evalgauge, key: metrics-token}
