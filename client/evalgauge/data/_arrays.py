"""Makes columns from NumPy arrays and Python sequences.

A fault is a TypeError or ValueError, to which the caller adds the column's name. Dates stay datetime64 here.
"""

import contextlib
import itertools
from array import array as packed
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalgauge.columns import Column
from evalgauge.data._text import coded_text, text_from_fixed_width, text_from_objects
from evalgauge.data.names import EXACT_IN_FLOAT64, NUMBER_TYPES, missing_types
from evalgauge.data.wire import RAW_TYPES

BOOLEAN_NAMES = ("false", "true")
"""The dictionary of booleans with gaps, which are numbers in some columns and names in others."""
_NATIVE_RAW_TYPES = frozenset(dtype.newbyteorder("=") for dtype in RAW_TYPES.values())


def from_array(array: NDArray[Any]) -> Column:
    if array.ndim not in (1, 2):
        raise ValueError(f"expected one value or one vector per row, got an array of shape {array.shape}")
    if isinstance(array, np.ma.MaskedArray):
        return with_missing(from_array(array.data), np.ma.getmaskarray(array))
    array = np.asarray(array)
    if array.dtype in _NATIVE_RAW_TYPES:
        return Column(array)
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind in "US":
        return reshaped(text_from_fixed_width(array.ravel()), array.shape)
    if kind in "OT":
        flat = from_objects(array.ravel().tolist())
        return flat if array.ndim == 1 else reshaped(flat, array.shape)
    if kind == "u" and size < 8:
        return Column(array.astype(f"i{2 * size}"))
    if "float" in array.dtype.name and size not in (4, 8):
        return Column(array.astype(np.float32 if size < 4 else np.float64))
    if kind not in "biufM":
        raise TypeError(f"expected numbers, booleans or text, got {array.dtype}")
    return Column(array.astype(array.dtype.newbyteorder("="), copy=False))


def from_objects(items: Sequence[Any]) -> Column:
    if items and type(items[0]) is str:
        try:
            return text_from_objects(items)
        except TypeError:
            pass  # Not all of them are single values; the slower path says what is wrong.
    if items and (plain := _plain_numbers(items)) is not None:
        return Column(plain)
    missing = missing_types()
    all_types = set(map(type, items))
    types = all_types - missing
    if any(map(_is_container, types)):
        return _from_rows(items)
    if np.timedelta64 in types or not all(issubclass(each, NUMBER_TYPES) for each in types):
        return text_from_objects([None if item is np.ma.masked else item for item in items])
    if types == all_types:
        return _from_numbers(items, types)
    gaps = np.fromiter(map(missing.__contains__, map(type, items)), bool, len(items))
    filled = [False if gap else item for item, gap in zip(items, gaps.tolist(), strict=True)]
    return with_missing(_from_numbers(filled, types), gaps)


def with_missing(column: Column, gaps: NDArray[Any]) -> Column:
    """Returns the column with its values missing where `gaps` is true."""
    if not gaps.any():
        return column
    values, dictionary = column.values, column.dictionary
    gaps = gaps.reshape(values.shape)
    if dictionary is not None:
        return Column(np.where(gaps, -1, values), dictionary)
    if values.dtype.kind == "b":
        return Column(np.where(gaps, np.int8(-1), values), BOOLEAN_NAMES)
    if values.dtype.kind == "M":
        return Column(np.where(gaps, np.datetime64("NaT"), values))
    if _loses_digits(values):
        distinct, codes = np.unique(values, return_inverse=True)
        return coded_text(np.where(gaps, -1, codes.reshape(values.shape)), distinct.tolist())
    return Column(np.where(gaps, np.nan, values))


def from_categories(codes: NDArray[Any], categories: Column) -> Column:
    """Returns the column whose values are `categories[code]`, where -1 is missing."""
    if len(categories.values) == 0:
        return Column(np.full(len(codes), np.nan))
    if categories.dictionary is not None:
        return coded_text(codes, _to_objects(categories).tolist())
    return with_missing(Column(categories.values[codes]), codes < 0)


def side_by_side(columns: Sequence[Column]) -> Column:
    """Returns a table's columns as one matrix."""
    if not columns:
        raise ValueError("the table has no columns")
    if len(columns) == 1:
        return columns[0]
    if any(column.values.ndim > 1 for column in columns):
        raise ValueError("expected one value in each cell of the table, got vectors")
    if any(column.dictionary is not None or _loses_digits(column.values) for column in columns):
        return from_array(np.column_stack([_to_objects(column) for column in columns]))
    return Column(np.column_stack([column.values for column in columns]))


def reshaped(flat: Column, shape: tuple[int, ...]) -> Column:
    if flat.values.ndim > 1:
        raise ValueError("expected one value or one vector per row, got three dimensions or more")
    return flat._replace(values=flat.values.reshape(shape))


def _plain_numbers(items: Sequence[Any]) -> NDArray[Any] | None:
    """Reads a list of small whole numbers or of floats in one pass. Returns None if it needs a closer look."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if type(items[0]) is int:
            return np.frombuffer(bytearray(items), np.uint8).astype(np.int16)
        if type(items[0]) is float:
            values = np.frombuffer(packed("d", items))
            return values if np.abs(values).max() < EXACT_IN_FLOAT64 else None
    return None


def _from_numbers(items: Sequence[Any], types: set[type]) -> Column:
    """Reads numbers of the given types. If a float64 would round a whole number among them, they become text."""
    if types and types <= {bool, np.bool_}:
        return Column(np.fromiter(items, bool, len(items)))
    whole = {each for each in types if issubclass(each, int | np.integer | np.bool_)}
    try:
        if types and types == whole:
            integers = items if types == {int} else map(int, items)
            return Column(np.fromiter(integers, np.int64, len(items)))
        values = np.fromiter(items, np.float64, len(items))
    except OverflowError:
        return text_from_objects(items)
    if whole or Decimal in types:
        large = np.flatnonzero(np.abs(values) >= EXACT_IN_FLOAT64).tolist()
        if any(not isinstance(items[row], float | np.floating) for row in large):
            return text_from_objects(items)
    if whole and whole <= {bool, np.bool_}:
        # pandas fills the gaps among booleans with NaN.
        gaps = np.isnan(values)
        if sum(map(whole.__contains__, map(type, items))) + gaps.sum() == len(items):
            return with_missing(Column(values == 1), gaps)
    return Column(values)


def _from_rows(rows: Sequence[Any]) -> Column:
    """Reads a vector per row as a matrix. A missing row becomes a row of missing values."""
    if all(type(row) is np.ndarray for row in rows) and len({(row.shape, row.dtype) for row in rows}) == 1:
        return from_array(np.array(rows))
    rows = [row.tolist() if hasattr(row, "tolist") else row for row in rows]
    for row in rows:
        if not isinstance(row, list | tuple) and _is_container(type(row)):
            raise TypeError(f"expected one value or one list per row, got {type(row).__name__}")
    width = next((len(row) for row in rows if isinstance(row, list | tuple)), None)
    if width is None:
        return from_objects(rows)  # They were arrays of no dimensions.
    missing = missing_types()
    for number, row in enumerate(rows):
        if isinstance(row, list | tuple):
            if len(row) != width:
                raise ValueError(f"rows differ in length: row {number} has {len(row)} values, not {width}")
        elif type(row) in missing or row != row:
            rows[number] = [None] * width
        else:
            raise ValueError(f"rows differ in length: row {number} is a single value, not {width} in a list")
    return reshaped(from_objects(list(itertools.chain.from_iterable(rows))), (len(rows), width))


def _is_container(kind: type) -> bool:
    return hasattr(kind, "__len__") and not issubclass(kind, str | bytes) and not hasattr(kind, "_member_map_")


def _loses_digits(values: NDArray[Any]) -> bool:
    if values.dtype.kind not in "iu" or values.size == 0:
        return False
    return max(int(values.max()), -int(values.min())) > EXACT_IN_FLOAT64


def _to_objects(column: Column) -> NDArray[Any]:
    if column.dictionary is None:
        return column.values.astype(object)
    entries = (False, True) if column.dictionary is BOOLEAN_NAMES else column.dictionary
    objects: NDArray[Any] = np.array([*entries, None], object)[column.values]
    return objects
