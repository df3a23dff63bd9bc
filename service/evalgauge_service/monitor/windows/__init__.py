"""The reports behind the gauges."""
