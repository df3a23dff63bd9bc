"""Makes the reports behind the gauges. A window is a stretch of time that ends now, such as the last 24 hours.

window_reports.py  a report for each version and window, and the objectives that it breaches
slice_windows.py   the metrics of the largest slices in each window
"""
