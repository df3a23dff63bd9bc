"""Reports: what a user gets back from a summary.

`report` measures the metrics and finds the warnings, overall and by slice. On request it adds `curves`, a choice among
`thresholds`, and `weak_slices`. `many` makes the gauges' reports as one stack, and `objectives` judges a model's
bounds for alerts.
"""
