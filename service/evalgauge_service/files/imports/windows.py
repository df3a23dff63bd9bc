"""Rolling hashes of windows of rows.

A window ends at each run of equal rows, and reaches back until it holds enough evidence to be rare. That is 48 rows
where no row equals the one before. Among rows that are nearly all `0,0`, it is several positives, however far apart.
"""

import numpy as np

from ...core.numeric.arrays import Array, run_starts
from .hashing import ODD, hash_of, mix

WINDOW_BITS = 48
GRAM = 8  # runs. A window's hash is the sum of the hashes of the n-grams in it


class Windows:
    """Window i is the one whose last n-gram starts at run i."""

    def __init__(self, hashes: Array, has_runs: bool) -> None:
        """Without `has_runs`, no row may equal the one before. That gives the same result sooner."""
        self.rows: Array | range
        """Where each window's last run starts."""
        self.priorities: Array
        """Evenly spread, but lower after a long run, so that a share of them is chosen by row and not by run."""
        # The first and the last run are left out, since they may go on outside these rows.
        if has_runs:
            starts = run_starts(hashes)[1:]
            lengths = np.diff(starts).astype(np.uint64)
            grams = gram_hashes(hashes[starts[:-1]], lengths)
            self.rows, self.priorities = starts[GRAM - 1 : -1], grams // lengths[GRAM - 1 :]
            self._bits_before: Array | None = np.append(0, run_bits(lengths).cumsum())
        else:
            grams = gram_hashes(hashes[1:-1])
            self.rows, self.priorities, self._bits_before = range(GRAM, len(hashes) - 1), grams, None
        self._sum_before = np.zeros(len(grams) + 1, np.uint64)
        grams.cumsum(out=self._sum_before[1:])

    def at(self, windows: Array) -> tuple[Array, Array, Array]:
        """Those of the windows that have enough rows before them, with their `rows` and their hashes."""
        if self._bits_before is None:
            rows, first_runs = windows + GRAM, windows + GRAM - WINDOW_BITS
        else:
            rows = np.asarray(self.rows)[windows]
            first_runs = self._bits_before.searchsorted(self._bits_before[windows + GRAM] - WINDOW_BITS, "right") - 1
        windows, rows, first_runs = (each[first_runs >= 0] for each in (windows, rows, first_runs))
        return windows, rows, mix(self._sum_before[windows + 1] - self._sum_before[np.minimum(first_runs, windows)])


def run_bits(lengths: Array) -> Array:
    """The evidence in the length of each run of equal rows."""
    bits: Array = np.frexp(lengths)[1]
    return bits


def gram_hashes(hashes: Array, lengths: Array | None = None) -> Array:
    """Of every 8 runs in a row: from pairs of runs, then pairs of those, and so on. No `lengths` means all are 1."""
    runs = hashes if lengths is None else hashes + (lengths - 1).astype(np.uint64) * ODD
    for step in (1, 2, 4):
        doubled = runs[:-step] * np.uint64(hash_of(step) | 1)
        doubled += runs[step:]
        runs = doubled
    return mix(runs)
