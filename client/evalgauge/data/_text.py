"""Dictionary coding of text."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, time
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalgauge.columns import Column
from evalgauge.data.names import NUMBER_TYPES, text_of

_FEW_ROWS = 512
_CHUNK_ROWS = 30_000


def coded_text(codes: NDArray[Any], entries: Sequence[Any]) -> Column:
    """The text column whose values are `entries[code]`. Entries may repeat or be missing."""
    index: dict[str, int] = {}
    recode = [-1 if text is None else index.setdefault(text, len(index)) for text in map(text_of, entries)]
    if not index:
        # With an empty dictionary, the codes would pass for numbers.
        return Column(np.full(codes.shape, np.nan))
    if len(index) < len(entries):
        codes = np.array([*recode, -1], np.int32)[codes]
    "".join(index).encode()  # Protobuf takes only valid Unicode.
    return Column(codes, list(index))


def text_from_objects(items: Sequence[Any]) -> Column:
    codes, entries = _factorise(items)
    if _may_hide_other_texts(entries):
        codes, entries = _factorise(list(map(text_of, items)))
    return coded_text(codes, entries)


def _may_hide_other_texts(entries: list[Any]) -> bool:
    """Some values are equal but have different texts: True and 1, or 02:30 before and after the clocks go back."""
    types = set(map(type, entries))
    if any(issubclass(each, datetime | time | Decimal) for each in types):
        return True
    return any(issubclass(each, NUMBER_TYPES) for each in types) and not {0, 1}.isdisjoint(entries)


def text_from_fixed_width(array: NDArray[Any]) -> Column:
    """For a flat array of str or bytes."""
    if len(array) < _FEW_ROWS:
        return text_from_objects(array.tolist())
    codes = np.empty(len(array), np.int32)
    entries: list[Any] = []
    for start in range(0, len(array), _CHUNK_ROWS):
        own, own_entries = _by_hash(array[start : start + _CHUNK_ROWS])
        np.add(own, np.int32(len(entries)), out=codes[start : start + _CHUNK_ROWS])
        entries += own_entries
    return coded_text(codes, entries)


def _by_hash(array: NDArray[Any]) -> tuple[NDArray[Any], list[Any]]:
    """Codes and their entries. It makes a Python string of only one row for each hash, and of those unlike it."""
    unit = np.dtype(np.uint32 if array.itemsize % 4 == 0 else np.uint8)
    rows = np.ascontiguousarray(array).view(unit).reshape(len(array), -1)
    bits = len(array).bit_length()
    hashes = np.right_shift(np.einsum("ij,j->i", rows, _factors(rows.shape[1])), 32 - bits, dtype=np.intp)
    table = np.full(1 << bits, -1, np.int32)
    table[hashes] = np.arange(len(array), dtype=np.int32)
    used = (table >= 0).nonzero()[0]
    holders = table.take(used)
    table[used] = np.arange(len(used))
    codes = table.take(hashes)
    unlike = np.unique(np.flatnonzero(rows.take(holders, axis=0).take(codes, axis=0) != rows) // rows.shape[1])
    other_codes, others = _factorise(array.take(unlike).tolist())
    codes[unlike] = other_codes.astype(np.int32) + len(used)
    return codes, array.take(holders).tolist() + others


@functools.lru_cache(maxsize=64)
def _factors(width: int) -> NDArray[np.uint32]:
    return np.random.default_rng(0).integers(2**32, size=width, dtype=np.uint32) | np.uint32(1)


def _factorise(items: Sequence[Any]) -> tuple[NDArray[Any], list[Any]]:
    index: defaultdict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.frombuffer(bytearray(map(index.__getitem__, items)), np.int8)
        if len(index) <= 128:
            return codes, list(index)
    except ValueError:
        pass  # More codes than fit in a byte.
    return np.fromiter(map(index.__getitem__, items), np.int32, len(items)), list(index)
