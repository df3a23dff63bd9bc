"""The stored form of a table: of each column, only the bytes that differ from row to row.

That one rule stores a constant once, narrows small numbers and close times, and shortens doubles that were float32.
A stored value is a JSON heading with each table's `Packing`, and then the columns' packed bytes in turn.
"""

import json
import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple, TypeAlias

import numpy as np

from ...core.numeric.arrays import Array
from .tables import Table, concat, length, table_bytes, widened

_LENGTHS = struct.Struct("<II")  # the bytes of the heading, and the number of rows
# Looking for the bytes that differ has a fixed cost, which a smaller table does not repay.
_WORTH_PACKING = 2**15
_FEW_STRETCHES = 16
_ROWS_PER_LINE = 64


class ColumnPacking(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...]  # of one row's value
    # Both have an entry for each byte of a row's value. They are empty if every byte is kept.
    first_row: bytes = b""
    varies: bytes = b""

    @classmethod
    def of(cls, name: str, column: Array) -> "ColumnPacking":
        matrix = _as_bytes(column)
        return cls(name, _stored_type(column), column.shape[1:], matrix[0].tobytes(), _varying(matrix).tobytes())

    @property
    def width(self) -> int:
        """The bytes that are kept of each row."""
        return self.varies.count(1) if self.varies else np.dtype((self.dtype, self.shape)).itemsize

    def pack(self, column: Array, packed: Array) -> None:
        """Fills a matrix with the kept bytes of each row."""
        matrix = _as_bytes(widened(column, self.shape[0]) if self.shape else column)
        for in_row, in_packed in _stretches(self.varies):
            _copy(matrix, in_row, packed, in_packed)

    def unpack(self, packed: Array) -> Array:
        matrix = packed
        if 0 in self.varies:
            matrix = np.frombuffer(bytearray(self.first_row) * len(packed), np.uint8).reshape(len(packed), -1)
            for in_row, in_packed in _stretches(self.varies):
                _copy(packed, in_packed, matrix, in_row)
        column = np.ascontiguousarray(matrix).view(self.dtype).reshape(len(packed), *self.shape)
        return column if column.flags.aligned else column.copy()


Packing: TypeAlias = tuple[ColumnPacking, ...]


def packing_of(table: Table) -> Packing:
    return tuple([ColumnPacking.of(name, column) for name, column in table.items()])


def covering(packings: Sequence[Packing]) -> Packing:
    """Returns a packing that fits the rows of all of these. They must have the same columns, of any width."""
    by_name = [{column.name: column for column in packing} for packing in packings]
    covered = []
    for name in by_name[0]:
        columns = [packing[name] for packing in by_name]
        widest = max(columns, key=lambda column: len(column.varies))
        first_rows, varies = (
            np.array([list(value.ljust(len(widest.varies), b"\0")) for value in values])
            for values in zip(*[(column.first_row, column.varies) for column in columns], strict=True)
        )
        covered.append(widest._replace(varies=(varies.any(0) | (first_rows != first_rows[0]).any(0)).tobytes()))
    return tuple(covered)


def pack_rows(packing: Packing, table: Table) -> Array:
    """Returns a matrix with all the kept bytes of each row, for readers that want only a few of the rows."""
    matrix, at = np.empty((length(table), packed_width(packing)), np.uint8), 0
    for column in packing:
        column.pack(table[column.name], matrix[:, at : (at := at + column.width)])
    return matrix


def unpack_rows(packing: Packing, matrix: Array) -> Table:
    table, at = {}, 0
    for column in packing:
        table[column.name] = column.unpack(matrix[:, at : (at := at + column.width)])
    return table


def packed_width(packing: Packing) -> int:
    return sum([column.width for column in packing])


@lru_cache(maxsize=256)
def to_json(packing: Packing) -> str:
    columns = [(*column[:3], column.first_row.hex(), column.varies.hex()) for column in packing]
    return json.dumps(columns, separators=(",", ":"))


@lru_cache(maxsize=256)
def from_json(text: str) -> Packing:
    return tuple(
        ColumnPacking(name, dtype, tuple(shape), bytes.fromhex(first_row), bytes.fromhex(varies))
        for name, dtype, shape, first_row, varies in json.loads(text)
    )


def encode(tables: Mapping[str, Table]) -> bytes:
    """Encodes named tables, which must be of one length."""
    lines, pieces, rows = [], [], length(next(iter(tables.values())))
    for table_name, table in tables.items():
        if table_bytes(table) < _WORTH_PACKING:
            packing = _whole(tuple([(name, column.dtype, column.shape[1:]) for name, column in table.items()]))
            pieces += [table[it.name].astype(it.dtype, copy=False).tobytes() for it in packing]
        else:
            packing = packing_of(table)
            pieces += [pack_rows((column,), table).tobytes() for column in packing]
        lines.append(f"{table_name} {to_json(packing)}")
    heading = "\n".join(lines).encode()
    heading += b" " * (-len(heading) % 8)
    return b"".join([_LENGTHS.pack(len(heading), rows), heading, *pieces])


def decode(stored: Sequence[memoryview]) -> dict[str, Table]:
    """Reads values that `encode` wrote, and joins their tables by name. Columns may be read-only views of a value."""
    pieces = defaultdict(list)
    # Small values mostly have the same heading, and are then unpacked as one.
    for heading, alike in groupby(stored, _heading_of):
        bodies = [(_LENGTHS.unpack_from(data)[1], data[_LENGTHS.size + len(heading) :]) for data in alike]
        all_rows, at, tables = sum([rows for rows, _ in bodies]), 0, defaultdict[str, Table](dict)
        for table_name, column, width in _columns_in(heading):
            parts = [body[rows * at : rows * (at + width)] for rows, body in bodies]
            packed = np.ndarray((all_rows, width), np.uint8, parts[0] if len(parts) == 1 else b"".join(parts))
            tables[table_name][column.name] = column.unpack(packed)
            at += width
        for table_name, table in tables.items():
            pieces[table_name].append(table)
    return {table_name: concat(tables) for table_name, tables in pieces.items()}


def names_in(data: memoryview) -> set[str]:
    """Returns the names of the tables in a value."""
    return _table_names(_heading_of(data))


def _heading_of(data: memoryview) -> bytes:
    return bytes(data[_LENGTHS.size : _LENGTHS.size + _LENGTHS.unpack_from(data)[0]])


@lru_cache(maxsize=256)
def _table_names(heading: bytes) -> set[str]:
    return {table_name for table_name, _, _ in _columns_in(heading)}


@lru_cache(maxsize=256)
def _columns_in(heading: bytes) -> list[tuple[str, ColumnPacking, int]]:
    lines = (line.split(" ", 1) for line in heading.decode().split("\n"))
    return [(table_name, column, column.width) for table_name, text in lines for column in from_json(text)]


@lru_cache(maxsize=256)
def _whole(columns: tuple[tuple[str, np.dtype[np.generic], tuple[int, ...]], ...]) -> Packing:
    return tuple(ColumnPacking(name, dtype.newbyteorder("<").str, shape) for name, dtype, shape in columns)


def _stored_type(column: Array) -> str:
    return column.dtype.newbyteorder("<").str


def _as_bytes(column: Array) -> Array:
    return np.ascontiguousarray(column, _stored_type(column)).view(np.uint8).reshape(len(column), -1)


def _varying(matrix: Array) -> Array:
    """Marks the columns of a matrix of bytes whose entries are not all equal."""
    # NumPy reduces long lines far faster than short ones, so many rows are first read as one line.
    whole = len(matrix) - len(matrix) % _ROWS_PER_LINE
    if whole > 4 * _ROWS_PER_LINE:
        lines = matrix[:whole].reshape(whole // _ROWS_PER_LINE, -1)
        extremes = np.concatenate([lines.min(0), lines.max(0)]).reshape(-1, matrix.shape[1])
        matrix = np.concatenate([extremes, matrix[whole:]])
    return np.asarray((matrix != matrix[0]).any(0))


@lru_cache(maxsize=1_024)
def _stretches(varies: bytes) -> list[tuple[slice | Array, slice]]:
    """Pairs each stretch of kept bytes in a row with its place in the packed row."""
    is_kept = np.frombuffer(varies, bool)
    edges = np.diff(is_kept, prepend=False, append=False).nonzero()[0].reshape(-1, 2).tolist()
    if len(edges) > _FEW_STRETCHES:
        return [(is_kept.nonzero()[0], slice(None))]
    ends = np.cumsum([end - start for start, end in edges]).tolist()
    return [(slice(start, end), slice(at - end + start, at)) for (start, end), at in zip(edges, ends, strict=True)]


def _copy(source: Array, taken: slice | Array, target: Array, filled: slice | Array) -> None:
    """Copies some columns of one matrix of bytes into another."""
    if isinstance(taken, slice) and isinstance(filled, slice):
        # As one wide item for each row, which is several times quicker than as single bytes.
        item = f"V{taken.stop - taken.start}"
        target[:, filled].view(item)[...] = source[:, taken].view(item)
    else:
        target[:, filled] = source[:, taken]
