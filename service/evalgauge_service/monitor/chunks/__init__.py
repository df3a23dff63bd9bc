"""Chunks: stored summaries, each of some rows in one bucket of time."""
