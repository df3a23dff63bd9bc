"""A table is a dict of arrays of equal length, by column name. An empty table has no columns, so it is false."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from ...core.numeric.arrays import Array, rows_by_code

Table: TypeAlias = dict[str, Array]


def length(table: Table) -> int:
    return len(next(iter(table.values()))) if table else 0


def take(table: Table, index: Array | slice) -> Table:
    """Selects rows by their positions, a mask or a slice."""
    if isinstance(index, slice):
        taken = {name: column[index] for name, column in table.items()}
    else:
        positions = index.nonzero()[0] if index.dtype == bool else index
        if index.dtype == bool and 0 < len(positions) == len(index):
            return dict(table)
        taken = {name: column.take(positions, axis=0) for name, column in table.items()}
    return taken if length(taken) else {}


def without(table: Table, names: Sequence[str]) -> Table:
    return {name: column for name, column in table.items() if name not in names}


def split(table: Table, codes: Array) -> Iterator[tuple[int, Table]]:
    """Yields each code with the rows that have it. Nothing is copied if all rows have the same code."""
    if codes.min() == codes.max():
        return iter([(int(codes[0]), table)])
    return ((code, take(table, index)) for code, index in rows_by_code(codes))


def concat(tables: Sequence[Table]) -> Table:
    filled = [table for table in tables if table]
    if len(filled) <= 1:
        return dict(filled[0]) if filled else {}
    return {name: stacked([table[name] for table in filled]) for name in filled[0]}


def stacked(columns: Sequence[Array]) -> Array:
    if columns[0].ndim > 1:
        width = max([column.shape[1] for column in columns])
        columns = [widened(column, width) for column in columns]
    return np.concatenate(columns)


def widened(matrix: Array, width: int) -> Array:
    """Pads a matrix with columns of zeros, which mean nothing in a payload or in multilabel flags."""
    return matrix if matrix.shape[1] == width else np.pad(matrix, ((0, 0), (0, width - matrix.shape[1])))


def row_bytes(table: Table) -> int:
    return sum(column[:1].nbytes for column in table.values())


def table_bytes(table: Table) -> int:
    return sum([column.nbytes for column in table.values()])


def number_rows(first: Array, *others: Array) -> Array:
    """Numbers rows from 0, with equal numbers where all the columns are equal.

    It is quick if the first alone decides.
    """
    order = first.argsort()
    changes = _changes(first, order)
    if any((_changes(column, order) > changes).any() for column in others):
        order = np.lexsort((*others, first))
        changes = np.logical_or.reduce([_changes(column, order) for column in (first, *others)])
    codes = np.zeros(len(first), np.intp)
    codes[order[1:]] = changes.cumsum()
    return codes


def positions_of(codes: Array, size: int) -> Array:
    """Returns for each code below `size` the last row that has it, or -1."""
    positions = np.full(size, -1)
    np.maximum.at(positions, codes, np.arange(len(codes)))
    return positions


def last_of_each(codes: Array) -> Array:
    """Marks the last row that has each code."""
    last: Array = positions_of(codes, int(codes.max()) + 1).take(codes) == np.arange(len(codes))
    return last


def _changes(column: Array, order: Array) -> Array:
    ordered = column.take(order)
    changes: Array = ordered[1:] != ordered[:-1]
    return changes
