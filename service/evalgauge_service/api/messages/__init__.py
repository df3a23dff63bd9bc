"""Converts between protobuf messages and the values of the core and the monitor."""
