"""Hashes by which a file is found again: of windows of rows, of single rows, and of the file as a whole.

Windows and rows are chosen by their content and not by their position, so two files choose the same ones from the rows
that they share. As with `hashing`, servers keep these, and they must not change.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import xxhash

from ...core.numeric.arrays import Array
from .hashing import hash_of
from .spool import Spool
from .windows import WINDOW_BITS, Windows

_ROWS_PER_WINDOW = 128
_ROWS_PER_SINGLE_ROW = 512
# A small batch stores this many of each kind, so that a short file is found too.
_FEWEST_PER_BATCH = 32
# By kind.
_CHOSEN_BELOW = np.array([2**64 // _ROWS_PER_WINDOW, 2**64 // _ROWS_PER_SINGLE_ROW], np.uint64)
# Near a file's ends, every fingerprint is looked up. That is where a short overlap with another file would be.
_EDGE_ROWS = 16_384
_AT_EACH_END = 3
_LONGEST_WINDOW = 16_384  # rows that a window may reach back before its block

_SAMPLE = np.dtype([("value", np.uint64), ("row", np.int64), ("kind", np.int8), ("priority", np.uint64)])


class Kind(IntEnum):
    WINDOW = 0
    ROW = 1
    KEY = 2


class Origin(NamedTuple):
    """What is known of a file besides its rows."""

    paths: tuple[str, ...]  # absolute, or "-"
    options: str  # how its columns are read
    used_columns: frozenset[str]
    first_cells: Mapping[str, object]
    first_row: str


class Keys(NamedTuple):
    """Fingerprints that belong to a file's first row. Each is equal for two files that have the same..."""

    path: int
    first_row: int  # in all its cells
    first_row_and_options: int
    unused_columns: int  # names, and the same used cells in the first row
    unused_cells: int  # as well
    rows_in_any_order: int
    first_row_in_format_1: int  # as text. Only imports that were migrated from that format have it

    @classmethod
    def of(cls, spool: Spool, origin: Origin) -> "Keys":
        cells = sorted((name, _plain(value)) for name, value in origin.first_cells.items())
        unused = [(name, value) for name, value in cells if name not in origin.used_columns]
        used = spool.hashes(0, 1).item()
        format_1 = xxhash.xxh3_128_intdigest(repr((spool.name, spool.version, origin.first_row)).encode()) >> 64
        return cls(
            path=hash_of(spool.seed, "path", origin.paths),
            first_row=hash_of(spool.seed, "first row", cells),
            first_row_and_options=hash_of(spool.seed, "options", cells, origin.options),
            unused_columns=hash_of(used, "unused columns", [name for name, _ in unused]),
            unused_cells=hash_of(used, "unused cells", unused),
            rows_in_any_order=hash_of(spool.variety.total, spool.rows),
            first_row_in_format_1=format_1,
        )


class Fingerprints:
    """Of one spool. They wait in its scratch file, in arrays with the fields `value`, `row` and `kind`."""

    def __init__(self, spool: Spool, origin: Origin) -> None:
        self.keys = Keys.of(spool, origin)
        self._spool = spool
        self._offsets = {
            start: spool.scratch.put(_sample(spool, start, stop)) for start, stop in spool.ranges(0, spool.rows)
        }
        self._starts = np.array(list(self._offsets))

    def to_look_up(self) -> Iterator[Array]:
        yield np.array([(key, 0, Kind.KEY, 0) for key in self.keys], _SAMPLE)
        yield from map(self._spool.scratch.get, self._offsets.values())

    def to_store(self, start: int, stop: int) -> Array:
        """With the batch of these rows, which are from one block."""
        sample = self._spool.scratch.get(self._offsets[self._starts[self._starts.searchsorted(start, "right") - 1]])
        sample = sample[(sample["row"] >= start) & (sample["row"] < stop)]
        is_stored = sample["priority"] < _CHOSEN_BELOW[sample["kind"]]
        for kind in (Kind.WINDOW, Kind.ROW):
            own = (sample["kind"] == kind).nonzero()[0]
            is_stored[own[sample["priority"][own].argsort()[:_FEWEST_PER_BATCH]]] = True
            is_stored[own[:_AT_EACH_END]] = is_stored[own[-_AT_EACH_END:]] = True
        stored: Array = sample[is_stored]
        return stored


def sampled_share(batch_rows: int) -> float:
    """Of a batch's rows, those that are stored as single fingerprints."""
    return min(max(1 / _ROWS_PER_SINGLE_ROW, _FEWEST_PER_BATCH / batch_rows), 1)


def _sample(spool: Spool, start: int, stop: int) -> Array:
    """The fingerprints that belong to these rows, in order of kind and row."""
    first = max(start - WINDOW_BITS - 1, 0)
    hashes = spool.hashes(first, stop)
    if has_runs := bool((hashes[1:] == hashes[:-1]).any()):
        first = max(start - _LONGEST_WINDOW, 0)
        hashes = spool.hashes(first, stop)

    def chosen(kind: Kind, priorities: Array, rows: Array | range) -> Array:
        """Indexes into both. The rows rise, and count from `first`."""
        own, middle, end = (bisect_left(rows, row - first) for row in (start, _EDGE_ROWS, spool.rows - _EDGE_ROWS))
        is_chosen: Array = priorities < _CHOSEN_BELOW[kind]
        is_chosen[:middle] = is_chosen[end:] = True
        is_chosen[:own] = False
        return is_chosen.nonzero()[0]

    windows = Windows(hashes, has_runs)
    ends, rows, values = windows.at(chosen(Kind.WINDOW, windows.priorities, windows.rows))
    parts = [_distinct(values, rows + first, Kind.WINDOW, windows.priorities[ends])]
    if spool.variety.rows_seldom_repeat:
        rows = chosen(Kind.ROW, hashes, range(len(hashes)))
        parts.append(_distinct(hashes[rows], rows + first, Kind.ROW, hashes[rows]))
    return np.concatenate(parts)


def _distinct(values: Array, rows: Array, kind: Kind, priorities: Array) -> Array:
    """Leaves out the values that occur more than once, since they mark no one place."""
    sample = np.empty(len(values), _SAMPLE)
    sample["value"], sample["row"], sample["kind"], sample["priority"] = values, rows, kind, priorities
    ordered = np.sort(values)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    return sample[~np.isin(values, repeated)] if len(repeated) else sample


def _plain(cell: object) -> str:
    """A cell as text that does not depend on the file's format."""
    text = "" if cell is None else str(cell).strip().casefold()
    with suppress(ValueError):
        return f"{float(text):.7g}" if "." in text and not float(text).is_integer() else f"{float(text):.0f}"
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.upper())
        return str(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return text
