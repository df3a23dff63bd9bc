"""Rows, summaries, metrics and warnings: NumPy only, with no I/O and no protobuf."""
