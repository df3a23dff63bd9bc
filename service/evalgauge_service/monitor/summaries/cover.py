"""Chooses the roll-ups that can serve for a range of time."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.numeric.arrays import Array
from ...store.chunks import Chunk
from ...store.rollups import Rollup
from ...store.segments import Segment
from .. import kinds
from ..buckets import MINUTE
from ..segments.segment_writer import time_bounds

NOTHING = -1  # the sequence number as of which a range without a roll-up is known


class Summarised(NamedTuple):
    """A roll-up, in memory or still in the store. `Rollup` describes the fields."""

    start: int
    stop: float
    as_of: int
    updates: int
    lost_bits: float
    size: int  # when it was last compressed
    value: Any = None
    nbytes: int = 0  # of the value
    stored: Rollup | None = None

    @classmethod
    def of(cls, it: Rollup) -> "Summarised":
        return cls(it.start, it.start + it.width, it.as_of, it.updates, it.lost_bits, it.size, stored=it)


class Mixing:
    """Knows where compaction has mixed earlier and later writes. A roll-up from between those is of no more use."""

    def __init__(self, kind: str, segments: Sequence[Segment], chunks: Sequence[Chunk]) -> None:
        self._chunks = chunks
        # Each has a range of sequence numbers, and the first and the last of its times.
        self._mixed = [
            (it.first_seq, it.last_seq, *time_bounds(it, kinds.time_column(kind))) for it in segments if it.is_mark
        ]
        self._mixed += [
            (it.first_seq, it.last_seq, it.start, it.start + it.width - 1)
            for it in chunks
            if it.first_seq < it.last_seq
        ]

    def spares(self, rollup: Summarised) -> bool:
        start, stop, as_of = rollup[:3]
        # A cutoff can lie within a minute whose rows have become a chunk since.
        if stop % MINUTE and any(it.row_count and it.start < stop < it.start + it.width for it in self._chunks):
            return False
        return not any(low <= as_of < high and first < stop and last >= start for low, high, first, last in self._mixed)


def largest_within(candidates: Sequence[Summarised], start: int, stop: float) -> list[Summarised]:
    """Chooses roll-ups that lie in a range and do not overlap, the largest first. Returns them in order of time."""
    chosen: list[Summarised] = []
    for rollup in sorted(candidates, key=lambda it: (it.start - it.stop, -it.as_of)):
        is_within = start <= rollup.start and rollup.stop <= stop
        if is_within and all(it.stop <= rollup.start or rollup.stop <= it.start for it in chosen):
            chosen.append(rollup)
    return sorted(chosen, key=lambda it: it.start)


class Cover:
    """A range of time, and the sequence number as of which each part of it is known from a roll-up."""

    def __init__(self, start: int, stop: float, rollups: list[Summarised]) -> None:
        self.start, self.stop, self.rollups = start, stop, rollups
        self._starts: list[float] = [start]
        self._seqs = [NOTHING]
        for rollup in rollups:
            if rollup.start == self._starts[-1]:
                del self._starts[-1], self._seqs[-1]
            self._starts += [rollup.start, rollup.stop]
            self._seqs += [rollup.as_of, NOTHING]
        if rollups and rollups[-1].stop >= stop:
            del self._starts[-1], self._seqs[-1]

    def as_of(self, times: Array) -> Array:
        if len(self._seqs) == 1:
            return np.full(len(times), self._seqs[0])
        return np.array(self._seqs).take(np.searchsorted(self._starts, times, "right") - 1)

    def earliest(self, first: float, last: float) -> int:
        """Returns the lowest of the sequence numbers from one time to another."""
        return min(self._seqs_within(first, last))

    def lacks_all(self, segment: Segment, column: str) -> bool:
        first, last = time_bounds(segment, column)
        return self.start <= first and last < self.stop and segment.first_seq > max(self._seqs_within(first, last))

    def _seqs_within(self, first: float, last: float) -> list[int]:
        return self._seqs[max(bisect_right(self._starts, first) - 1, 0) : max(bisect_right(self._starts, last), 1)]
