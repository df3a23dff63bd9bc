"""Reads an unchecked column as text or whole numbers. `Batch` and `Column` come from `evalgauge.columns`."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from evalgauge.columns import Batch as Batch
from evalgauge.columns import Column as Column

from ..numeric.arrays import Array

_EXACT_INTEGERS = 2**53


def as_text(column: Column) -> tuple[Sequence[str], Array]:
    """Returns a dictionary and codes into it. The dictionary may hold unused or repeated entries; -1 is missing."""
    if column.dictionary is not None:
        return column.dictionary, column.values
    if column.values.dtype == bool:
        return ("false", "true"), column.values.view(np.int8)
    values = whole_numbers(column.values)
    if values is not None:
        low, high = int(values.min()), int(values.max())
        if high - low < min(values.size, 65_536) and high < 2**63:
            codes = values if low == 0 and values.dtype.kind == "i" else np.subtract(values, low, dtype=np.int64)
            return _number_texts(low, high), codes
    distinct, codes = np.unique(column.values, return_inverse=True)
    codes = codes.reshape(column.values.shape)
    if column.values.dtype.kind == "f":
        codes[np.isnan(column.values)] = -1
    return [number_text(number) for number in distinct], codes


@lru_cache(maxsize=4)
def _number_texts(low: int, high: int) -> tuple[str, ...]:
    return tuple(map(str, range(low, high + 1)))


def whole_numbers(values: Array) -> Array | None:
    """Returns the values as integers, or None if some are not whole."""
    if values.dtype.kind != "f":
        return values
    if not -_EXACT_INTEGERS <= values.min() <= values.max() <= _EXACT_INTEGERS:
        return None
    whole = values.astype(np.int64)
    return whole if (whole == values).all() else None


def number_text(number: np.number) -> str:
    """Returns a number's text, which is the same for 1 and 1.0."""
    whole = isinstance(number, np.floating) and abs(number) <= _EXACT_INTEGERS and float(number).is_integer()
    return str(int(number)) if whole else str(number)


def recode(codes: Array, table: Sequence[int], missing: int) -> Array:
    """Looks codes up in `table`, and gives `missing` for -1."""
    if list(table) == list(range(len(table))) and (missing == -1 or codes.min() >= 0):
        return codes
    return np.array([*table, missing], np.int32).take(codes)
