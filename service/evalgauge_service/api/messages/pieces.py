"""Puts the pieces of a stream together as one batch.

Each piece is copied as it comes, while it is in the processor's cache and the next is on its way. Its memory is then
used for the next piece. Keeping them all until the end would cost a page fault for every 4 KiB.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.columns.batch import Batch, Column
from ...core.errors import InvalidInput, quote
from ...core.numeric.arrays import Array

# Room that is never written to takes no memory.
_GROWTH = 4
# glibc gives a block of over 32 MiB back when it is freed. Smaller ones stay with each thread that has had one.
_SMALL_BYTES, _RETURNED_BYTES = 2 * 2**20, 33 * 2**20


class Pieces:
    """The rows of a stream so far. Nothing is copied until a second piece has rows."""

    def __init__(self) -> None:
        self.count = 0
        self._only: tuple[Batch, int] | None = None  # a piece and its number, while no other piece has rows
        self._growing: list[dict[str, _GrowingColumn]] = []  # the batch's columns, then its slice columns

    def add(self, piece: Batch) -> None:
        if not self.count:
            self._only = piece, 0
        elif _has_rows(piece):
            if self._only and not _has_rows(self._only[0]):
                self._only = piece, self.count
            else:
                self._start_growing()
                self._append(piece, self.count)
        self.count += 1

    def joined(self) -> Batch:
        if self._only:
            return self._only[0]
        return Batch(*({name: column.whole() for name, column in columns.items()} for columns in self._growing))

    def _start_growing(self) -> None:
        if self._only:
            (first, number), self._only = self._only, None
            self._growing = [
                {name: _GrowingColumn(name, column) for name, column in first.columns.items()},
                {name: _GrowingColumn(f"slice {quote(name)}", column) for name, column in first.slices.items()},
            ]
            self._append(first, number)

    def _append(self, piece: Batch, number: int) -> None:
        if [columns.keys() for columns in piece] != [columns.keys() for columns in self._growing]:
            raise InvalidInput(f"piece {number} of the stream has other columns than the first")
        if len({len(column.values) for columns in piece for column in columns.values()}) > 1:
            raise InvalidInput(f"the columns differ in length in piece {number} of the stream")
        for growing, columns in zip(self._growing, piece, strict=True):
            for name, column in columns.items():
                growing[name].append(column)


class _GrowingColumn:
    """A column with spare room at its end. The pieces' dictionaries are concatenated, and their codes shifted."""

    def __init__(self, title: str, first: Column) -> None:
        self._title, self._form, self._headings = title, _form_of(first), first.headings
        self._order = first.order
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
        return Column(self._values[: self._rows], self._dictionary, self._headings, self._order)


def _room_for(rows: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    row_bytes = math.prod(shape) * dtype.itemsize
    size = _GROWTH * rows * row_bytes
    size = size if size <= _SMALL_BYTES else max(size, _RETURNED_BYTES)
    return np.empty((size // row_bytes, *shape), dtype)


def _has_rows(piece: Batch) -> bool:
    return any(len(column.values) for columns in piece for column in columns.values())


def _form_of(column: Column) -> tuple[bool, str, tuple[int, ...]]:
    return column.dictionary is None, column.values.dtype.kind, column.values.shape[1:]
