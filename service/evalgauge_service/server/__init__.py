"""The running server: its ports, its TLS and its probes."""
