"""Dictionary-encodes text: each distinct value is listed once, and the rows hold codes into that list."""

import functools
import itertools
import operator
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
_BLOCK_ROWS = 30_000


def coded_text(codes: NDArray[Any], entries: Sequence[Any]) -> Column:
    """Returns the text column whose values are `entries[code]`. Entries may repeat or be missing."""
    if is_all_text(entries) and len(set(entries)) == len(entries):
        return text_column(codes, list(entries))
    index: dict[str, int] = {}
    recode = [-1 if text is None else index.setdefault(text, len(index)) for text in map(text_of, entries)]
    if not index:
        # With an empty dictionary, the codes would pass for numbers.
        return Column(np.full(codes.shape, np.nan))
    if len(index) < len(entries):
        codes = np.array([*recode, -1], np.int32)[codes]
    return text_column(codes, list(index))


def text_column(codes: NDArray[Any], dictionary: Sequence[str]) -> Column:
    "".join(dictionary).encode()  # Protobuf takes only valid Unicode.
    return Column(codes, dictionary)


def is_all_text(items: Sequence[Any]) -> bool:
    """Whether there are items, and each is its own name. An instance of a subclass of str may have another."""
    return 0 < len(items) == operator.countOf(map(type, items), str)


def text_from_objects(items: Sequence[Any]) -> Column:
    codes, entries = _factorise(items)
    if is_all_text(entries):
        return text_column(codes, entries)
    if _may_hide_other_texts(entries):
        codes, entries = _factorise(list(map(text_of, items)))
    return coded_text(codes, entries)


def _may_hide_other_texts(entries: list[Any]) -> bool:
    """Whether equal values may differ in text, like True and 1, or 02:30 before and after the clocks go back."""
    types = set(map(type, entries))
    if any(issubclass(each, datetime | time | Decimal) for each in types):
        return True
    return any(issubclass(each, NUMBER_TYPES) for each in types) and not {0, 1}.isdisjoint(entries)


def text_from_fixed_width(array: NDArray[Any]) -> Column:
    """Encodes a flat NumPy array of str or bytes."""
    if len(array) < _FEW_ROWS:
        return text_from_objects(array.tolist())
    codes = np.empty(len(array), np.int32)
    entries: list[Any] = []
    for start in range(0, len(array), _BLOCK_ROWS):
        block_codes, block_entries = _by_hash(array[start : start + _BLOCK_ROWS])
        np.add(block_codes, np.int32(len(entries)), out=codes[start : start + _BLOCK_ROWS])
        entries += block_entries
    return coded_text(codes, entries)


def _by_hash(array: NDArray[Any]) -> tuple[NDArray[Any], list[Any]]:
    """Factorises with a hash table in NumPy. Only one row per hash, and rows that collide, become Python strings."""
    unit = np.dtype(np.uint32 if array.itemsize % 4 == 0 else np.uint8)
    rows = np.ascontiguousarray(array).view(unit).reshape(len(array), -1)
    bits = len(array).bit_length()
    # A multiply-shift hash of each row's characters.
    hashes = np.right_shift(np.einsum("ij,j->i", rows, _factors(rows.shape[1])), 32 - bits, dtype=np.intp)
    table = np.full(1 << bits, -1, np.int32)
    table[hashes] = np.arange(len(array), dtype=np.int32)
    # The last row written to a hash stands for all the rows with that hash.
    used = (table >= 0).nonzero()[0]
    examples = table.take(used)
    table[used] = np.arange(len(used))
    codes = table.take(hashes)
    # Rows that differ from the one that stands for them have collided, and are coded the slow way.
    collided = np.unique(np.flatnonzero(rows.take(examples, axis=0).take(codes, axis=0) != rows) // rows.shape[1])
    other_codes, others = _factorise(array.take(collided).tolist())
    codes[collided] = other_codes.astype(np.int32) + len(used)
    return codes, array.take(examples).tolist() + others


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
