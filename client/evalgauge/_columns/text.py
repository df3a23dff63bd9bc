"""Dictionary coding of text."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalgauge._columns.batch import Column
from evalgauge._columns.naming import text_of

_SAMPLE_ROWS = 2048
_CHUNK_ROWS = 16384
_HASH_BITS = 16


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
    return coded_text(*_factorise(items))


def text_from_fixed_width(array: NDArray[Any]) -> Column:
    """Codes a flat array of str or bytes, making Python strings only of rows that a sample did not foresee."""
    known = np.unique(array[:: max(1, len(array) // _SAMPLE_ROWS)])
    if len(array) < 4 * _SAMPLE_ROWS or len(known) > _SAMPLE_ROWS * 3 // 4:
        return text_from_objects(array.tolist())
    unit = np.dtype(np.uint32 if array.itemsize % 4 == 0 else np.uint8)
    rows = np.ascontiguousarray(array).view(unit).reshape(len(array), -1)
    known_rows = known.view(unit).reshape(len(known), -1)
    factors = np.random.default_rng(0).integers(2**32, size=rows.shape[1], dtype=np.uint32) | np.uint32(1)
    shift = np.uint32(32 - _HASH_BITS)
    by_hash = np.zeros(1 << _HASH_BITS, np.int32)
    by_hash[(known_rows @ factors) >> shift] = np.arange(len(known))

    codes = np.empty(len(array), np.int32)
    unforeseen = np.zeros(len(array), bool)
    for start in range(0, len(array), _CHUNK_ROWS):
        chunk = slice(start, start + _CHUNK_ROWS)
        codes[chunk] = by_hash.take((rows[chunk] @ factors) >> shift)
        # A hash is only a guess, so every row is compared.
        differs = known_rows.take(codes[chunk], axis=0) != rows[chunk]
        unforeseen[start + np.flatnonzero(differs) // rows.shape[1]] = True
    other_codes, others = _factorise(array[unforeseen].tolist())
    codes[unforeseen] = other_codes.astype(np.int32) + len(known)
    return coded_text(codes, known.tolist() + others)


def _factorise(items: Sequence[Any]) -> tuple[NDArray[Any], list[Any]]:
    index: defaultdict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.frombuffer(bytearray(map(index.__getitem__, items)), np.int8)
        if len(index) <= 128:
            return codes, list(index)
    except ValueError:
        pass  # More codes than fit in a byte.
    return np.fromiter(map(index.__getitem__, items), np.int32, len(items)), list(index)
