"""Entries, sorted into batches of one shape each and turned into columns."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Hashable, Sequence
from types import NoneType
from typing import Any

from evalgauge._recorder.entries import (
    ADDED_AT,
    COLUMNS,
    GROUP,
    ID,
    ITEMS,
    PER_ITEM,
    SCALARS,
    SCORE,
    SLICES,
    TIME,
    Entry,
    slice_names,
    width_of,
)
from evalgauge.columns import Batch
from evalgauge.data._arguments import argument
from evalgauge.data.batch import make_batch
from evalgauge.data.names import text_of
from evalgauge.data.times import seconds_of


def by_shape(entries: list[Entry]) -> list[list[Entry]]:
    """Few batches, in an order in which no entry passes an earlier one with the same id."""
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
    """The columns of entries that have one shape."""
    fields: list[Sequence[Any]] = list(zip(*entries, strict=True))
    first, items = entries[0], fields[ITEMS]
    if first[ITEMS] and first[ID] is None:
        fields[GROUP] = range(len(entries))  # Two requests stay two, even under one name.

    def per_row(values: Sequence[Any], is_per_item: bool = False) -> Sequence[Any]:
        if not first[ITEMS]:
            return values
        return list(itertools.chain.from_iterable(values if is_per_item else map(itertools.repeat, values, items)))

    columns = {name: per_row(fields[at], at in PER_ITEM) for at, name in enumerate(COLUMNS) if first[at] is not None}
    names = slice_names(first[SLICES])
    slices = {name: per_row([each[at] for each in fields[SLICES]]) for at, name in enumerate(names, len(names))}
    return make_batch(**columns, slices=slices, times=per_row(_times(fields)))


def _traits(fields: list[tuple[Any, ...]]) -> list[Sequence[Hashable]]:
    """Per entry, each thing that the rows of one batch must share."""
    is_request = [items is not None for items in fields[ITEMS]]
    traits: list[Sequence[Hashable]] = [is_request]
    for values in fields[: len(COLUMNS)]:
        types = set(map(type, values))
        if types != {NoneType} and (NoneType in types or not types <= SCALARS):
            pairs = zip(values, is_request, strict=True)
            traits.append([value is None if whole else width_of(value) for value, whole in pairs])
    if any(fields[SLICES]):
        traits.append(list(map(slice_names, fields[SLICES])))
    return traits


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
