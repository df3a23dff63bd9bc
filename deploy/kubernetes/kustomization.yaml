# Needs a Secret named evalgauge, and the Prometheus Operator: see docs/monitoring.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - service-monitor.yaml
  - disruption-budget.yaml
images:
  # No image is published. Build the Dockerfile, push it, and name it here.
  - name: evalgauge
    newName: registry.example.com/evalgauge
    newTag: "0.2.0"
