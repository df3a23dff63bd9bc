"""The pieces of a stream as one batch.

Each is copied into place as it comes, while it is in the processor's cache and the next is on its way. Its memory then
serves the next, where keeping them all would cost a page fault for every 4 KiB.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import InvalidInput, quote
from ..core.inputs.batch import Batch, Column

# Room that is never written to takes no memory.
_GROWTH = 4
# glibc gives a block of over 32 MiB back when it is freed. Smaller ones stay with each thread that has had one.
_SMALL_BYTES, _RETURNED_BYTES = 2 * 2**20, 33 * 2**20


class Pieces:
    def __init__(self) -> None:
        self.count = 0
        self._first = Batch({}, {})  # that has rows, if any has
        self._first_number = 0
        self._growing: list[dict[str, _GrowingColumn]] = []  # from the second that has rows on

    def add(self, piece: Batch) -> None:
        if _has_rows(piece) and _has_rows(self._first):
            if not self._growing:
                self._growing = [
                    {name: _GrowingColumn(name, column) for name, column in self._first.columns.items()},
                    {name: _GrowingColumn(f"slice {quote(name)}", it) for name, it in self._first.slices.items()},
                ]
                self._append(self._first, self._first_number)
            self._append(piece, self.count)
        elif _has_rows(piece) or not self.count:
            self._first, self._first_number = piece, self.count
        self.count += 1

    def joined(self) -> Batch:
        if not self._growing:
            return self._first
        return Batch(*({name: column.whole() for name, column in side.items()} for side in self._growing))

    def _append(self, piece: Batch, number: int) -> None:
        if [side.keys() for side in piece] != [side.keys() for side in self._first]:
            raise InvalidInput(f"piece {number} of the stream has other columns than the first")
        if len({len(column.values) for side in piece for column in side.values()}) > 1:
            raise InvalidInput(f"the columns differ in length in piece {number} of the stream")
        for growing, side in zip(self._growing, piece, strict=True):
            for name, column in side.items():
                growing[name].append(column)


class _GrowingColumn:
    def __init__(self, title: str, first: Column) -> None:
        self._title, self._form, self._headings = title, _form_of(first), first.headings
        self._values, self._rows = first.values[:0], 0
        self._dictionary: list[str] | None = None if first.dictionary is None else []
        self._last_dictionary: Sequence[str] = ()

    def append(self, piece: Column) -> None:
        if _form_of(piece) != self._form:
            raise InvalidInput(
                f"{self._title}: every piece of the stream must have the same kind of values and the same width"
            )
        if piece.headings and piece.headings != self._headings:
            raise InvalidInput(f"{self._title}: a later piece of the stream has other headings than the first")
        values = piece.values
        if self._dictionary is not None and piece.dictionary is not None:
            if piece.dictionary != self._last_dictionary:
                self._dictionary += piece.dictionary
                self._last_dictionary = piece.dictionary
            if offset := len(self._dictionary) - len(piece.dictionary):
                values = np.where(values < 0, -1, values.astype(np.int32) + offset)
        end, dtype = self._rows + len(values), np.promote_types(self._values.dtype, values.dtype)
        if end > len(self._values) or dtype != self._values.dtype:
            larger = _room_for(end, values.shape[1:], dtype)
            larger[: self._rows] = self._values[: self._rows]
            self._values = larger
        self._values[self._rows : end] = values
        self._rows = end

    def whole(self) -> Column:
        return Column(self._values[: self._rows], self._dictionary, self._headings)


def _room_for(rows: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    row_bytes = math.prod(shape) * dtype.itemsize
    size = _GROWTH * rows * row_bytes
    size = size if size <= _SMALL_BYTES else max(size, _RETURNED_BYTES)
    return np.empty((size // row_bytes, *shape), dtype)


def _has_rows(piece: Batch) -> bool:
    return any(len(column.values) for side in piece for column in side.values())


def _form_of(column: Column) -> tuple[bool, str, tuple[int, ...]]:
    return column.dictionary is None, column.values.dtype.kind, column.values.shape[1:]
