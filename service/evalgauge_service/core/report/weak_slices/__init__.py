"""The search for slices that do worse than the rest of their column.

`estimates` measures each slice and the rest, `base_rates` allows for their labels, and `search` tests the gaps.
"""

from .search import SliceColumn, WeakSlice, check_slice_metrics, find_weak_slices

__all__ = ["SliceColumn", "WeakSlice", "check_slice_metrics", "find_weak_slices"]
