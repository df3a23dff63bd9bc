"""The search for slices that do worse than the rest of their column."""

from .search import WeakSlice, check_slice_metrics, find_weak_slices

__all__ = ["WeakSlice", "check_slice_metrics", "find_weak_slices"]
