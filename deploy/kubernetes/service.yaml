apiVersion: v1
kind: Service
metadata:
  name: evalgauge
  labels:
    app.kubernetes.io/name: evalgauge
spec:
  # Headless: the name resolves to every ready replica, and the client spreads its calls over them.
  clusterIP: None
  selector:
    app.kubernetes.io/name: evalgauge
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: grpc}
    - {name: metrics, port: 9464, targetPort: metrics}
