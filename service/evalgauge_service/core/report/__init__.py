"""Reports: metrics, warnings, curves, thresholds and slices, read from summaries."""
