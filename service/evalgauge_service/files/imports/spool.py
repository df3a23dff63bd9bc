"""One version's rows of a file, kept on disk until it is known which of them are new."""

import bisect
import itertools
import os
import pickle
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, Any, NamedTuple

import numpy as np

from ...core.numeric.arrays import Array, run_starts
from .blocks import Block
from .checking import CheckedBlock
from .hashing import hash_of
from .variety import Variety

# Ids are counted a share at a time, by the top bits of their hashes.
_ID_SHARES = 256
_SHARE_STARTS = np.arange(_ID_SHARES, dtype=np.uint64) << np.uint64(56)
_IDS_IN_MEMORY = 2**21


class Scratch:
    """A temporary file that this process writes and reads back."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def put(self, value: object) -> int:
        """Returns where it is."""
        offset = self._file.seek(0, os.SEEK_END)
        pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)
        return offset

    def get(self, offset: int) -> Any:
        self._file.seek(offset)
        return pickle.load(self._file)

    def put_hashes(self, hashes: Array) -> int:
        offset = self._file.seek(0, os.SEEK_END)
        self._file.write(hashes.data)
        return offset

    def read_hashes(self, offset: int, first: int, into: Array) -> Array:
        self._file.seek(offset + first * into.itemsize)
        self._file.readinto(into.data)  # type: ignore[attr-defined]
        return into


class _Stored(NamedTuple):
    start: int
    stop: int
    block: int  # these three are offsets in the scratch file
    hashes: int
    ids: int
    id_shares: Array | None  # where each share of its sorted ids starts, and where the last ends


class Spool:
    """Rows are numbered from 0, in the order in which they are sent."""

    def __init__(self, scratch: Scratch, version: str, name: str | None) -> None:
        self.scratch, self.version, self.name = scratch, version, name
        self.seed = hash_of(name, version)
        """Part of every hash, so that rows under another version or name match none of these."""
        self.rows = 0
        self.variety = Variety()
        self._stored: list[_Stored] = []
        self._load = lru_cache(maxsize=1)(scratch.get)

    def add(self, checked: CheckedBlock) -> None:
        ids = np.sort(checked.ids)
        shares = np.append(ids.searchsorted(_SHARE_STARTS), len(ids)).astype(np.int32) if len(ids) else None
        offsets = self.scratch.put(checked.block), self.scratch.put_hashes(checked.hashes), self.scratch.put_hashes(ids)
        self._stored.append(_Stored(self.rows, self.rows + len(checked.hashes), *offsets, shares))
        self.rows += len(checked.hashes)
        self.variety.add(checked.hashes, checked.measurements)

    def ranges(self, start: int, stop: int) -> list[tuple[int, int]]:
        """The rows from `start` to `stop`, cut where blocks end."""
        return [(max(start, stored.start), min(stop, stored.stop)) for stored in self._within(start, stop)]

    def block(self, start: int, stop: int) -> Block:
        """The rows must be from one block."""
        (stored,) = self._within(start, stop)
        whole: Block = self._load(stored.block)
        return whole.take(slice(start - stored.start, stop - stored.start))

    def hashes(self, start: int, stop: int) -> Array:
        hashes = np.empty(stop - start, np.uint64)
        for stored in self._within(start, stop):
            first, last = max(start, stored.start), min(stop, stored.stop)
            self.scratch.read_hashes(stored.hashes, first - stored.start, hashes[first - start : last - start])
        return hashes

    def end_of_group(self, row: int) -> int:
        """The row after the ranking group that this one is in. In other tasks, each row is a group."""
        (stored,) = self._within(row, row + 1)
        groups = self.block(row, stored.stop).groups
        return row + (1 if groups is None else int(groups.searchsorted(groups[0], "right")))

    def repeated_ids(self) -> int:
        """How many rows have the id of an earlier row."""
        with_ids = [(stored.ids, stored.id_shares) for stored in self._stored if stored.id_shares is not None]
        step = min(max(_ID_SHARES * _IDS_IN_MEMORY // self.rows, 1), _ID_SHARES)
        repeated = 0
        for first, last in itertools.pairwise([*range(0, _ID_SHARES, step), _ID_SHARES]) if with_ids else ():
            ids = np.concatenate(
                [
                    self.scratch.read_hashes(
                        offset, int(starts[first]), np.empty(starts[last] - starts[first], np.uint64)
                    )
                    for offset, starts in with_ids
                ]
            )
            ids.sort()
            repeated += len(ids) - len(run_starts(ids))
        return repeated

    def _within(self, start: int, stop: int) -> Iterator[_Stored]:
        first = bisect.bisect_right(self._stored, start, key=lambda stored: stored.stop)
        last = bisect.bisect_left(self._stored, stop, key=lambda stored: stored.start)
        return iter(self._stored[first:last] if start < stop else ())
