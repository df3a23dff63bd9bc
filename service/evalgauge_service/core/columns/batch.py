"""Columns as they were sent: decoded, but not yet checked."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Array

_EXACT_INTEGERS = 2**53


class Column(NamedTuple):
    values: Array  # n or n x k. NaN is missing
    dictionary: Sequence[str] | None = None  # if set, the values index it and -1 is missing
    headings: Sequence[str] = ()
    order: Sequence[str] = ()  # of a slice column whose values have one

    def as_text(self) -> tuple[Sequence[str], Array]:
        """A dictionary, and codes into it. It may hold unused or repeated entries; -1 is missing."""
        if self.dictionary is not None:
            return self.dictionary, self.values
        if self.values.dtype == bool:
            return ("false", "true"), self.values.view(np.int8)
        values = whole_numbers(self.values)
        if values is not None:
            low, high = int(values.min()), int(values.max())
            if high - low < min(values.size, 65_536) and high < 2**63:
                codes = values if low == 0 and values.dtype.kind == "i" else np.subtract(values, low, dtype=np.int64)
                return _number_texts(low, high), codes
        distinct, codes = np.unique(self.values, return_inverse=True)
        codes = codes.reshape(self.values.shape)
        if self.values.dtype.kind == "f":
            codes[np.isnan(self.values)] = -1
        return [number_text(number) for number in distinct], codes


class Batch(NamedTuple):
    columns: dict[str, Column]
    slices: dict[str, Column]


@lru_cache(maxsize=4)
def _number_texts(low: int, high: int) -> tuple[str, ...]:
    return tuple(map(str, range(low, high + 1)))


def whole_numbers(values: Array) -> Array | None:
    """The values as integers, if that is what they all are."""
    if values.dtype.kind != "f":
        return values
    if not -_EXACT_INTEGERS <= values.min() <= values.max() <= _EXACT_INTEGERS:
        return None
    whole = values.astype(np.int64)
    return whole if (whole == values).all() else None


def number_text(number: np.number) -> str:
    """1 and 1.0 read the same."""
    whole = isinstance(number, np.floating) and abs(number) <= _EXACT_INTEGERS and float(number).is_integer()
    return str(int(number)) if whole else str(number)


def recode(codes: Array, table: Sequence[int], missing: int) -> Array:
    """Looks codes up in `table`, and gives `missing` for -1."""
    if list(table) == list(range(len(table))) and (missing == -1 or codes.min() >= 0):
        return codes
    return np.array([*table, missing], np.int32).take(codes)
