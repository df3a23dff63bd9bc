"""Whole files in memory, for `evaluate` and `compare`."""
