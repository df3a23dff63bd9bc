"""Warnings that only a running model can raise."""
