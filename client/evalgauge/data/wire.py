"""How a batch's columns are written in a message: the types of raw bytes, and the smallest one that will do."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalgauge.columns import Batch, Column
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
_FIRST_ROW_NUMBERS = np.arange(4_096, dtype=np.int32)
_FIRST_ROW_NUMBERS.flags.writeable = False


def row_numbers(rows: int) -> NDArray[Any]:
    """Returns the codes of a column whose dictionary is its rows.

    A short one is a view: `np.arange` releases the GIL, and getting that back from other threads is slow.
    """
    return _FIRST_ROW_NUMBERS[:rows] if rows <= len(_FIRST_ROW_NUMBERS) else np.arange(rows, dtype=np.int32)


def is_plain_text(column: Column) -> bool:
    """Whether the dictionary is the rows themselves, in order."""
    values, dictionary = column.values, column.dictionary
    return dictionary is not None and np.array_equal(values, row_numbers(len(dictionary)))


def narrowed(batch: Batch) -> Batch:
    """Returns the batch with each column of whole numbers in the smallest type that holds it."""
    return Batch(*({name: _narrowed(column) for name, column in columns.items()} for columns in batch))


def _narrowed(column: Column) -> Column:
    values = column.values
    if values.dtype.kind not in "iu" or values.itemsize == 1 or values.size == 0:
        return column
    if column.dictionary is not None:
        bound = len(column.dictionary) - 1
    elif (bound := int(np.bitwise_or.reduce(values, axis=None))) < 0:  # One pass serves when none is negative.
        bound = max(int(values.max()), ~int(values.min()))
    for size in (1, 2, 4, 8):
        if bound.bit_length() < 8 * size:
            return Column(values.astype(f"i{size}", copy=False), *column[1:])
    return column
