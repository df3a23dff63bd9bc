"""Reads files for the command line."""
