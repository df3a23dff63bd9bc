# A trial on one machine: docker compose -f deploy/compose.yaml up --build
# Nothing asks for a token or a password, so every port is published on loopback only.
name: evalgauge

services:
  evalgauge:
    build: ..
    environment:
      EVALGAUGE_ALLOW_UNAUTHENTICATED: "1"
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:9464:9464
    volumes:
      - evalgauge:/data
    stop_grace_period: 30s

  demo:
    build: ..
    command: [demo, --address, "evalgauge:50051", --seconds, inf]
    healthcheck:
      disable: true
    depends_on:
      evalgauge:
        condition: service_healthy

  prometheus:
    image: prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/models.json
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  evalgauge:
  prometheus:
