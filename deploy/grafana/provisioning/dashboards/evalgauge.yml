apiVersion: 1
providers:
  - name: evalgauge
    folder: evalgauge
    type: file
    options:
      path: /etc/grafana/dashboards
