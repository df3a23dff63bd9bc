"""Keeps a file's checked rows on disk until it is known which of them are new."""

import bisect
import itertools
import os
import pickle
from functools import lru_cache
from typing import IO, Any, NamedTuple

import numpy as np

from ...core.numeric.arrays import Array, run_starts
from .blocks import Block, CheckedBlock
from .entropy import RowStatistics
from .hashing import hash_of

# To bound memory, repeated ids are counted a few partitions at a time. The top byte of an id's hash is its partition.
_ID_PARTITIONS = 256
_LEAST_IN_PARTITION = np.arange(_ID_PARTITIONS, dtype=np.uint64) << np.uint64(56)
_IDS_IN_MEMORY = 2**21


class ScratchFile:
    """A temporary file that this process appends to and reads back. Each write returns its offset."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def put(self, value: object) -> int:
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
        """Fills `into` from the hashes that were put at `offset`, beginning with number `first`."""
        self._file.seek(offset + first * into.itemsize)
        self._file.readinto(into.data)  # type: ignore[attr-defined]
        return into


class _StoredBlock(NamedTuple):
    start: int
    stop: int
    block_offset: int
    hashes_offset: int
    ids_offset: int
    id_bounds: Array | None  # the index at which each partition of its sorted ids starts, and the last one ends


class Spool:
    """One version's rows of a file. They are numbered from 0, in the order in which they are sent."""

    def __init__(self, scratch: ScratchFile, version: str, name: str | None) -> None:
        self.scratch, self.version, self.name = scratch, version, name
        self.seed = hash_of(name, version)
        """It goes into every hash, so that rows under another version or name match none of these."""
        self.rows = 0
        self.statistics = RowStatistics()
        self._blocks: list[_StoredBlock] = []
        self._load = lru_cache(maxsize=1)(scratch.get)

    def add(self, checked: CheckedBlock) -> None:
        ids = np.sort(checked.ids)
        bounds = np.append(ids.searchsorted(_LEAST_IN_PARTITION), len(ids)).astype(np.int32) if len(ids) else None
        offsets = self.scratch.put(checked.block), self.scratch.put_hashes(checked.hashes), self.scratch.put_hashes(ids)
        self._blocks.append(_StoredBlock(self.rows, self.rows + len(checked.hashes), *offsets, bounds))
        self.rows += len(checked.hashes)
        self.statistics.add(checked.hashes, checked.measurements)

    def ranges(self, start: int, stop: int) -> list[tuple[int, int]]:
        """The rows from `start` to `stop`, cut where blocks end."""
        return [(max(start, stored.start), min(stop, stored.stop)) for stored in self._blocks_with(start, stop)]

    def block(self, start: int, stop: int) -> Block:
        """The rows from `start` to `stop`, which must be from one block."""
        (stored,) = self._blocks_with(start, stop)
        whole: Block = self._load(stored.block_offset)
        return whole.take(slice(start - stored.start, stop - stored.start))

    def hashes(self, start: int, stop: int) -> Array:
        hashes = np.empty(stop - start, np.uint64)
        for stored in self._blocks_with(start, stop):
            first, last = max(start, stored.start), min(stop, stored.stop)
            self.scratch.read_hashes(stored.hashes_offset, first - stored.start, hashes[first - start : last - start])
        return hashes

    def end_of_group(self, row: int) -> int:
        """The first row after the ranking group that `row` is in. In other tasks, each row is a group."""
        (stored,) = self._blocks_with(row, row + 1)
        groups = self.block(row, stored.stop).groups
        return row + (1 if groups is None else int(groups.searchsorted(groups[0], "right")))

    def repeated_ids(self) -> int:
        """Counts the rows that have the id of an earlier row."""
        with_ids = [(stored.ids_offset, stored.id_bounds) for stored in self._blocks if stored.id_bounds is not None]
        if not with_ids:
            return 0
        at_once = max(_ID_PARTITIONS * _IDS_IN_MEMORY // self.rows, 1)
        repeated = 0
        for first, last in itertools.pairwise([*range(0, _ID_PARTITIONS, at_once), _ID_PARTITIONS]):
            by_block = [
                self.scratch.read_hashes(offset, int(bounds[first]), np.empty(bounds[last] - bounds[first], np.uint64))
                for offset, bounds in with_ids
            ]
            ids = np.concatenate(by_block)
            ids.sort()
            repeated += len(ids) - len(run_starts(ids))
        return repeated

    def _blocks_with(self, start: int, stop: int) -> list[_StoredBlock]:
        first = bisect.bisect_right(self._blocks, start, key=lambda stored: stored.stop)
        last = bisect.bisect_left(self._blocks, stop, key=lambda stored: stored.start)
        return self._blocks[first:last] if start < stop else []
