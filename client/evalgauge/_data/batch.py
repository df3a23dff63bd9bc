"""Rows as NumPy columns: what the client encodes and the service decodes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalgauge.v1 import batch_pb2

RAW_TYPES: dict[int, np.dtype[Any]] = {
    batch_pb2.RAW_TYPE_FLOAT64: np.dtype("<f8"),
    batch_pb2.RAW_TYPE_FLOAT32: np.dtype("<f4"),
    batch_pb2.RAW_TYPE_INT64: np.dtype("<i8"),
    batch_pb2.RAW_TYPE_INT32: np.dtype("<i4"),
    batch_pb2.RAW_TYPE_INT16: np.dtype("<i2"),
    batch_pb2.RAW_TYPE_INT8: np.dtype("i1"),
    batch_pb2.RAW_TYPE_UINT64: np.dtype("<u8"),
    batch_pb2.RAW_TYPE_BOOL: np.dtype("?"),
}


class Column(NamedTuple):
    """One column. `values` may be the caller's own array, with any strides: never write to it."""

    values: NDArray[Any]
    """Flat, or rows by k with k > 1; one of `RAW_TYPES` in native byte order. A missing number is NaN."""
    dictionary: Sequence[str] | None = None
    """If set, the column is text: `values` index this list, and -1 is missing."""
    headings: Sequence[str] = ()
    order: Sequence[str] = ()
    """For a slice column of ordered categories, their names in order."""


class Batch(NamedTuple):
    """Columns by their field name in the `Batch` message, and slice columns by their own name."""

    columns: dict[str, Column]
    slices: dict[str, Column]
