"""The recorder's entries: how a row is copied into one, and how many of them become batches.

An entry is a plain tuple, the cheapest thing to make, of values that the caller can no longer change.
"""

import bisect
import copy
import itertools
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence, Set
from datetime import date, datetime
from decimal import Decimal
from types import NoneType
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np

from evalgauge.columns import COLUMNS, Batch
from evalgauge.data._arguments import argument
from evalgauge.data._libraries import is_instance
from evalgauge.data.batch import make_batch
from evalgauge.data.names import text_of
from evalgauge.data.times import seconds_of

Entry: TypeAlias = tuple[Any, ...]
"""One value for each of `_FIELD_COLUMNS`, and then `EXTRAS`, `SLICES`, `TIME`, `ADDED_AT` and `ITEMS`.

`EXTRAS` and `SLICES` are None or come from `frozen_pairs`. `ITEMS` is None for a single row. For a whole ranking
request it is the length of the lists in the fields `_PER_ITEM`.
"""

ID, LABEL, PREDICTION, SCORE, CONFIDENCES, WEIGHT, GROUP, EXTRAS, SLICES, TIME, ADDED_AT, ITEMS = range(12)
_FIELD_COLUMNS = ("ids", "labels", "predictions", "scores", "confidences", "weights", "groups")
_PER_ITEM = (ID, LABEL, SCORE)

EXTRA_COLUMNS = {
    spec.singular: name for name, spec in COLUMNS.items() if name not in (*_FIELD_COLUMNS, "slices", "times")
}
"""The table's other columns, by their keyword in `Recorder.add`. They go in `EXTRAS`, which is a little slower."""

SCALARS = frozenset({NoneType, bool, int, float, str, bytes, Decimal, UUID, date, datetime, *np.sctypeDict.values()})
_VALUES_PER_SLOT = 32


def frozen(value: Any) -> Any:
    """Returns the value, or a copy if the caller could still change it."""
    kind = type(value)
    if kind in SCALARS:
        return value
    if kind is np.ndarray:
        return _one_row(value).copy()
    if kind is list or kind is tuple:
        return tuple(value if SCALARS.issuperset(map(type, value)) else map(frozen, value))
    if is_instance(value, "torch", "Tensor"):
        return _one_row(value.detach()).clone()  # A copy to the CPU would wait for the device.
    return copy.deepcopy(value)


def _one_row(array: Any) -> Any:
    """Unwraps a matrix of one row, which is how a model answers when it is asked about one row."""
    return array[0] if array.ndim == 2 and len(array) == 1 else array


def frozen_pairs(by_name: Any) -> tuple[Any, ...]:
    """Returns a dict's names, then its values. Kept dicts would slow garbage collection in the caller's thread."""
    if type(by_name) is not dict and not isinstance(by_name, Mapping):
        raise TypeError(f'slices: expected values by name, such as {{"country": "DE"}}, got {type(by_name).__name__}')
    values = by_name.values()
    for value in values:
        if type(value) not in SCALARS:
            return (*by_name, *map(frozen, values))
    return (*by_name, *values)


def _names_in(pairs: tuple[Any, ...] | None) -> tuple[Any, ...]:
    return pairs[: len(pairs) // 2] if pairs else ()


def frozen_items(name: str, items: Any) -> tuple[Any, ...] | None:
    if items is None:
        return None
    if isinstance(items, str | bytes | Mapping | Set) or width_of(items) < 0:
        raise TypeError(f"{name}: expected a list with one entry per item, got {type(items).__name__}")
    lister = next((getattr(items, each) for each in ("to_pylist", "to_list", "tolist") if hasattr(items, each)), None)
    return tuple(frozen(lister() if lister else list(items)))


def width_of(value: Any) -> int:
    """Returns the length of a vector, -1 for a single value, and -2 for None."""
    if type(value) in SCALARS or isinstance(value, str):
        return -2 if value is None else -1
    try:
        return len(value)
    except Exception:  # Each library has its own error for an array of no dimensions.
        return -1


def extra_slots(vector: Any) -> int:
    """Returns the slots that a vector takes beyond its row's one, so that wide rows are bounded in memory too."""
    kind = type(vector)
    values: int = vector.size if kind is np.ndarray else len(vector) if kind is tuple else max(width_of(vector), 0)
    return values // _VALUES_PER_SLOT


def rows_in(entries: list[Entry]) -> int:
    return sum([entry[ITEMS] or 1 for entry in entries])


def by_shape(entries: list[Entry]) -> list[list[Entry]]:
    """Sorts entries into few batches, each of one shape: the same columns, of the same widths.

    The batches are in an order in which no entry overtakes an earlier one with the same id.
    """
    fields = list(zip(*entries, strict=True))
    traits = [trait for trait in _traits(fields) if len(set(trait)) > 1]
    if not traits:
        return [entries]
    batches: list[list[Entry]] = []
    batches_of: defaultdict[Hashable, list[int]] = defaultdict(list)
    last_batch_of: dict[str | None, int] = {}
    for entry, shape in zip(entries, zip(*traits, strict=True), strict=True):
        ids = _ids_of(entry)
        earliest = max([last_batch_of.get(each, 0) for each in ids], default=0)
        candidates = batches_of[shape]
        at = bisect.bisect_left(candidates, earliest)
        if at == len(candidates):
            candidates.append(len(batches))
            batches.append([])
        batches[candidates[at]].append(entry)
        for each in ids:
            last_batch_of[each] = candidates[at]
    return batches


def batch_from(entries: list[Entry]) -> Batch:
    """Turns entries of one shape into columns."""
    fields: list[Sequence[Any]] = list(zip(*entries, strict=True))
    first, items = entries[0], fields[ITEMS]
    if first[ITEMS] and first[ID] is None:
        fields[GROUP] = range(len(entries))  # Two requests stay two, even under one name.

    def per_row(values: Sequence[Any], is_per_item: bool = False) -> Sequence[Any]:
        if not first[ITEMS]:
            return values
        return list(itertools.chain.from_iterable(values if is_per_item else map(itertools.repeat, values, items)))

    def named_columns(field: int) -> dict[str, Sequence[Any]]:
        names = _names_in(first[field])
        return {name: per_row([pairs[at] for pairs in fields[field]]) for at, name in enumerate(names, len(names))}

    columns = {
        name: per_row(fields[at], at in _PER_ITEM) for at, name in enumerate(_FIELD_COLUMNS) if first[at] is not None
    }
    return make_batch(**columns, **named_columns(EXTRAS), slices=named_columns(SLICES), times=per_row(_times(fields)))


def _traits(fields: list[tuple[Any, ...]]) -> list[Sequence[Hashable]]:
    """Returns the things that make up a shape, each as a list with a value for every entry."""
    is_request = [items is not None for items in fields[ITEMS]]
    traits: list[Sequence[Hashable]] = [is_request]
    for values in fields[: len(_FIELD_COLUMNS)]:
        types = set(map(type, values))
        if types != {NoneType} and (NoneType in types or not types <= SCALARS):
            pairs = zip(values, is_request, strict=True)
            traits.append([value is None if whole else width_of(value) for value, whole in pairs])
    return traits + [list(map(_names_in, fields[field])) for field in (EXTRAS, SLICES) if any(fields[field])]


def _ids_of(entry: Entry) -> Sequence[str | None]:
    if entry[ID] is None:
        return ()
    try:
        return list(map(text_of, entry[ID])) if entry[ITEMS] else (text_of(entry[ID]),)
    except Exception:  # It is rejected, with the cause, when its batch is made.
        return ()


def _times(fields: list[Sequence[Any]]) -> Sequence[float]:
    added_at = fields[ADDED_AT]
    if fields[GROUP][0] is not None and fields[SCORE][0] is not None:
        # The items of a request must share one time, though they were added one after another.
        first_of: dict[str | None, float] = {}
        added_at = list(map(first_of.setdefault, map(text_of, fields[GROUP]), added_at))
    if set(map(type, fields[TIME])) == {NoneType}:
        return added_at
    with argument("time"):
        return [now if given is None else seconds_of(given) for given, now in zip(fields[TIME], added_at, strict=True)]
