"""Exports the models' metrics as gauges for Prometheus.

`gauges` asks the monitor for each model's reports in the background. `samples` turns them into samples of the
`families`, `exposition` writes those as text, and `endpoint` serves the text over HTTP.
"""
