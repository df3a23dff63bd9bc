"""Warnings, a file per subject. Importing a file declares its warnings in the `registry`."""

from . import classes, evidence, imbalance, recorded, skill, slice_columns, threshold  # noqa: F401
from .registry import CHECKS, Finding, check_codes, find_warnings

__all__ = ["CHECKS", "Finding", "check_codes", "find_warnings"]
