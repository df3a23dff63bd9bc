"""What the buffer holds: plain tuples, the cheapest thing to make, of values that the caller can no longer change."""

import copy
from collections.abc import Mapping, Set
from datetime import date, datetime
from decimal import Decimal
from types import NoneType
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np

from evalgauge.data._libraries import is_instance

Entry: TypeAlias = tuple[Any, ...]
"""One value for each of `COLUMNS`, and then `SLICES`, `TIME`, `ADDED_AT` and `ITEMS`."""

COLUMNS = ("ids", "labels", "predictions", "scores", "confidences", "weights", "groups")
ID, LABEL, PREDICTION, SCORE, CONFIDENCES, WEIGHT, GROUP, SLICES, TIME, ADDED_AT, ITEMS = range(11)
PER_ITEM = (ID, LABEL, SCORE)
"""`ITEMS` is None for a single row. For a whole ranking request it is the length of the lists in these fields."""

SCALARS = frozenset({NoneType, bool, int, float, str, bytes, Decimal, UUID, date, datetime, *np.sctypeDict.values()})
_VALUES_PER_PLACE = 32


def snapshot(value: Any) -> Any:
    kind = type(value)
    if kind in SCALARS:
        return value
    if kind is np.ndarray:
        return _one_row(value).copy()
    if kind is list or kind is tuple:
        return tuple(value if SCALARS.issuperset(map(type, value)) else map(snapshot, value))
    if is_instance(value, "torch", "Tensor"):
        return _one_row(value.detach()).clone()  # A copy to the CPU would wait for the device.
    return copy.deepcopy(value)


def _one_row(array: Any) -> Any:
    """A model that is asked about one row answers with a matrix of one row."""
    return array[0] if array.ndim == 2 and len(array) == 1 else array


def snapshot_of_slices(slices: Any) -> tuple[Any, ...]:
    """The names and then the values. Held dicts would have the garbage collector run longer in the caller's thread."""
    if type(slices) is not dict and not isinstance(slices, Mapping):
        raise TypeError(f'slices: expected values by name, such as {{"country": "DE"}}, got {type(slices).__name__}')
    values = slices.values()
    for value in values:
        if type(value) not in SCALARS:
            return (*slices, *map(snapshot, values))
    return (*slices, *values)


def slice_names(slices: tuple[Any, ...] | None) -> tuple[Any, ...]:
    return slices[: len(slices) // 2] if slices else ()


def snapshot_of_items(name: str, items: Any) -> tuple[Any, ...] | None:
    if items is None:
        return None
    if isinstance(items, str | bytes | Mapping | Set) or width_of(items) < 0:
        raise TypeError(f"{name}: expected a list with one entry per item, got {type(items).__name__}")
    lister = next((getattr(items, each) for each in ("to_pylist", "to_list", "tolist") if hasattr(items, each)), None)
    frozen: tuple[Any, ...] = snapshot(lister() if lister else list(items))
    return frozen


def width_of(value: Any) -> int:
    """The length of a vector, -1 for a single value, and -2 for None."""
    if type(value) in SCALARS or isinstance(value, str):
        return -2 if value is None else -1
    try:
        return len(value)
    except Exception:  # Each library has its own error for an array of no dimensions.
        return -1


def extra_places(vector: Any) -> int:
    """What a vector takes of the buffer beyond its row's one place, so that wide rows are bounded in memory too."""
    kind = type(vector)
    values: int = vector.size if kind is np.ndarray else len(vector) if kind is tuple else max(width_of(vector), 0)
    return values // _VALUES_PER_PLACE


def rows_in(entries: list[Entry]) -> int:
    return sum([entry[ITEMS] or 1 for entry in entries])
