apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: evalgauge
  labels:
    app.kubernetes.io/name: evalgauge
spec:
  maxUnavailable: 1
  # While the database is away no replica is ready, which must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: evalgauge
