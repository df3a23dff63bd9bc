"""A correction appends a *removal*, which is a copy of the row that no longer stands. Readers cancel the two."""

import numpy as np
import xxhash

from ...core.numeric.arrays import Array, run_lengths, run_starts
from ..buckets import MINUTE
from .tables import Table, length, take, widened

_MINUTES_IN_FILTER = 2**18
_MIXER = np.uint64(0xBF58476D1CE4E5B9)


class Removals:
    """Removals that are looking for their rows. Equal rows are interchangeable, so a removal takes any one of them."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._is_used = np.zeros(length(table), bool)
        if table:
            hashes = _hashes(table)
            self._order = hashes.argsort()
            self._hashes = hashes.take(self._order)
            self._has_minute = np.zeros(_MINUTES_IN_FILTER, bool)
            self._has_minute[_minute_slots(table)] = True

    def cancel(self, rows: Table, among: Array | bool = True) -> Array:
        """Returns the positions of the rows that removals take back, among the marked ones. Each is used only once."""
        if not rows or self._is_used.all():
            return np.zeros(0, np.intp)
        candidates = (self._has_minute.take(_minute_slots(rows)) & among).nonzero()[0]
        if not len(candidates):
            return candidates
        hashes = _hashes(take(rows, candidates))
        order = hashes.argsort()
        hashes = hashes.take(order)
        unused = (~self._is_used).nonzero()[0]
        wanted = self._hashes.take(unused)
        # Among equal hashes, the first removal takes the first row, the second the second, and so on.
        starts = run_starts(wanted)
        found = hashes.searchsorted(wanted) + np.arange(len(wanted)) - starts.repeat(run_lengths(starts, len(wanted)))
        has_row = (found < len(hashes)) & (hashes.take(found, mode="clip") == wanted)
        self._is_used[unused[has_row]] = True
        return np.asarray(candidates.take(order.take(found[has_row])))

    def unused(self) -> Table:
        """Returns the removals that have found no row so far."""
        return self._table and take(self._table, np.sort(self._order[~self._is_used]))


def _minute_slots(rows: Table) -> Array:
    return np.asarray((rows["time"] / MINUTE).astype(np.int64) & (_MINUTES_IN_FILTER - 1))


def _hashes(rows: Table) -> Array:
    """Hashes each row to 64 bits. Zeros add nothing, so the padding of a table's wide columns does not matter."""
    hashes = np.zeros(length(rows), np.uint64)
    for name in rows.keys() - {"seq"}:
        matrix = np.ascontiguousarray(rows[name]).view(np.uint8).reshape(len(hashes), -1)
        words = widened(matrix, -(-matrix.shape[1] // 8) * 8).view(np.uint64)
        places = np.arange(words.shape[1], dtype=np.uint64) ^ np.uint64(xxhash.xxh3_64_intdigest(name.encode()))
        hashes += _mixed(_mixed(words) * (_mixed(places) | np.uint64(1))).sum(1)
    return hashes


def _mixed(words: Array) -> Array:
    mixed: Array = (words ^ (words >> np.uint64(32))) * _MIXER
    mixed ^= mixed >> np.uint64(29)
    return mixed
