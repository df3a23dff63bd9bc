"""The hashes by which a file is found again: of windows of rows, of single rows, and of the file as a whole.

As in content-defined chunking, windows and rows are sampled by their hash and not by their position, so two files
sample the same ones from the rows that they share. Servers keep fingerprints, so they must not change.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import xxhash

from evalgauge.v1.imports_pb2 import ImportColumns

from ...core.numeric.arrays import Array
from .hashing import WINDOW_BITS, RollingHashes, hash_of
from .spool import Spool


class Kind(IntEnum):
    """What a fingerprint is a hash of."""

    WINDOW = 0
    ROW = 1
    FILE = 2


# One window in 128 rows is sampled, and one single row in 512: those whose priority is below the limit for their kind.
_ROWS_PER_WINDOW, _ROWS_PER_SINGLE_ROW = 128, 512
_PRIORITY_LIMITS = np.array([2**64 // _ROWS_PER_WINDOW, 2**64 // _ROWS_PER_SINGLE_ROW], np.uint64)
# A batch stores at least this many of each kind, and some at each of its ends, so that a short file is found too.
_FEWEST_PER_BATCH, _AT_EACH_END = 32, 3
# Near a file's ends, every fingerprint is looked up. That is where a short overlap with another file would be.
_EDGE_ROWS = 16_384
# How many rows a window may reach back before its block.
_LONGEST_WINDOW = 16_384

_FINGERPRINT = np.dtype([("value", np.uint64), ("row", np.int64), ("kind", np.int8), ("priority", np.uint64)])


class Origin(NamedTuple):
    """What is known of a file besides its rows."""

    paths: tuple[str, ...]  # absolute, or "-"
    options: str  # how its columns are read
    used_columns: frozenset[str]
    first_cells: Mapping[str, object]
    first_row: str


class FileKeys(NamedTuple):
    """The fingerprints of a file as a whole. They are stored at the position of its first row."""

    path: int
    first_row: int  # all its cells
    first_row_and_options: int
    unused_columns: int  # their names, and the first row's used cells
    unused_cells: int  # the same, and the first row's unused cells too
    rows_in_any_order: int
    first_row_in_format_1: int  # as text. Only imports that were migrated from store format 1 have it

    @classmethod
    def of(cls, spool: Spool, origin: Origin) -> "FileKeys":
        cells = sorted((name, _canonical_text(value)) for name, value in origin.first_cells.items())
        unused = [(name, value) for name, value in cells if name not in origin.used_columns]
        used = spool.hashes(0, 1).item()
        format_1 = xxhash.xxh3_128_intdigest(repr((spool.name, spool.version, origin.first_row)).encode()) >> 64
        return cls(
            path=hash_of(spool.seed, "path", origin.paths),
            first_row=hash_of(spool.seed, "first row", cells),
            first_row_and_options=hash_of(spool.seed, "options", cells, origin.options),
            unused_columns=hash_of(used, "unused columns", [name for name, _ in unused]),
            unused_cells=hash_of(used, "unused cells", unused),
            rows_in_any_order=hash_of(spool.statistics.hash_sum, spool.rows),
            first_row_in_format_1=format_1,
        )


class SpooledFile:
    """One version's rows of a file, all read and checked, with their fingerprints.

    The fingerprints wait in the spool's scratch file, in arrays with the fields `value`, `row` and `kind`.
    """

    def __init__(
        self, spool: Spool, origin: Origin, columns: ImportColumns, title: str, locate: Callable[[int], str]
    ) -> None:
        self.spool, self.columns, self.title, self._locate = spool, columns, title, locate
        self.is_piped = "-" in origin.paths
        self.keys = FileKeys.of(spool, origin)
        blocks = spool.ranges(0, spool.rows)
        self._block_starts = [start for start, _ in blocks]
        self._scratch_offsets = [spool.scratch.put(_sample(spool, start, stop)) for start, stop in blocks]

    def locate(self, row: int) -> str:
        """The file and line of a row."""
        return self._locate(int(self.spool.block(row, row + 1).lines[0]))

    def fingerprints_to_look_up(self) -> Iterator[Array]:
        yield np.array([(key, 0, Kind.FILE, 0) for key in self.keys], _FINGERPRINT)
        yield from map(self.spool.scratch.get, self._scratch_offsets)

    def fingerprints_to_store(self, start: int, stop: int) -> Array:
        """The fingerprints that go with the batch of these rows, which must be from one block."""
        sample: Array = self.spool.scratch.get(self._scratch_offsets[bisect_right(self._block_starts, start) - 1])
        sample = sample[(sample["row"] >= start) & (sample["row"] < stop)]
        is_stored: Array = sample["priority"] < _PRIORITY_LIMITS[sample["kind"]]
        for kind in (Kind.WINDOW, Kind.ROW):
            of_kind = np.flatnonzero(sample["kind"] == kind)
            lowest = of_kind[sample["priority"][of_kind].argsort()[:_FEWEST_PER_BATCH]]
            is_stored[lowest] = is_stored[of_kind[:_AT_EACH_END]] = is_stored[of_kind[-_AT_EACH_END:]] = True
        return sample[is_stored]


def sampled_share(batch_rows: int) -> float:
    """The share of a batch's rows that are stored as single fingerprints."""
    return min(max(1 / _ROWS_PER_SINGLE_ROW, _FEWEST_PER_BATCH / batch_rows), 1)


def _sample(spool: Spool, start: int, stop: int) -> Array:
    """The fingerprints of one block, in order of kind and row."""
    first = max(start - WINDOW_BITS - 1, 0)
    hashes = spool.hashes(first, stop)
    if has_runs := bool((hashes[1:] == hashes[:-1]).any()):
        first = max(start - _LONGEST_WINDOW, 0)
        hashes = spool.hashes(first, stop)

    def sampled(kind: Kind, priorities: Array, rows: Array | range) -> Array:
        """Returns indexes into `priorities` and `rows`. The rows rise, and count from `first`."""
        is_sampled: Array = priorities < _PRIORITY_LIMITS[kind]
        is_sampled[: bisect_left(rows, _EDGE_ROWS - first)] = True
        is_sampled[bisect_left(rows, spool.rows - _EDGE_ROWS - first) :] = True
        is_sampled[: bisect_left(rows, start - first)] = False  # These belong to earlier blocks.
        return np.flatnonzero(is_sampled)

    windows = RollingHashes(hashes, has_runs)
    values, rows, priorities = windows.at(sampled(Kind.WINDOW, windows.priorities, windows.rows))
    samples = [_without_repeats(Kind.WINDOW, values, rows + first, priorities)]
    if spool.statistics.rows_seldom_repeat:
        rows = sampled(Kind.ROW, hashes, range(len(hashes)))
        samples.append(_without_repeats(Kind.ROW, hashes[rows], rows + first, hashes[rows]))
    return np.concatenate(samples)


def _without_repeats(kind: Kind, values: Array, rows: Array, priorities: Array) -> Array:
    """Makes fingerprints of the values that occur once. The others mark no single position."""
    sample = np.empty(len(values), _FINGERPRINT)
    sample["value"], sample["row"], sample["kind"], sample["priority"] = values, rows, kind, priorities
    ordered = np.sort(values)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    return sample[~np.isin(values, repeated)] if len(repeated) else sample


def _canonical_text(cell: object) -> str:
    """A cell as text that does not depend on the file's format."""
    text = "" if cell is None else str(cell).strip().casefold()
    with suppress(ValueError):
        return f"{float(text):.7g}" if "." in text and not float(text).is_integer() else f"{float(text):.0f}"
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.upper())
        return str(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return text
