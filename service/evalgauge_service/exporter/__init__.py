"""The gauges that Prometheus scrapes."""
