"""The content of `evalgauge demo`: simulated `models`, and the `tour` that sends their rows and shows reports."""
