"""Registered models: their settings, versions and references."""
