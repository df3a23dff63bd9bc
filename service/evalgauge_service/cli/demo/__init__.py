"""What `evalgauge demo` runs."""
