apiVersion: apps/v1
kind: Deployment
metadata:
  name: evalgauge
  labels:
    app.kubernetes.io/name: evalgauge
spec:
  replicas: 3
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: evalgauge
  template:
    metadata:
      labels:
        app.kubernetes.io/name: evalgauge
    spec:
      # Otherwise the Service would set EVALGAUGE_PORT to "tcp://...".
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: evalgauge
      containers:
        - name: evalgauge
          image: evalgauge
          env:
            - name: EVALGAUGE_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: evalgauge, key: database-url}
            - name: EVALGAUGE_TOKENS
              valueFrom:
                secretKeyRef: {name: evalgauge, key: tokens}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          # A replica listens only once the store is migrated, so it gets a day. One that cannot start exits by itself.
          startupProbe:
            grpc: {port: 50051, service: ""}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 43200
          # Liveness asks about the process alone, so that a database outage restarts nothing.
          livenessProbe:
            grpc: {port: 50051, service: ""}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            grpc: {port: 50051, service: evalgauge.v1.EvalGaugeService}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Calls keep coming until the Service has dropped the pod.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: scratch
          emptyDir: {}
