"""Estimates the information in a file's rows, and so how unlikely it is that another file has them by chance.

A match of n bits has a chance of about one in 2**n. Ten rows of precise scores are proof, while a thousand rows of
`0,0` say next to nothing.
"""

import numpy as np

from ...core.numeric.arrays import Array, run_lengths, run_starts
from .hashing import NGRAM_RUNS, ngram_hashes, run_length_bits

# Low estimates of the entropy of a row: with numbers of many digits, with rounded or recurring ones, or with classes.
PRECISE_ROW_BITS, COARSE_ROW_BITS, CLASS_ROW_BITS = 7, 3, 1
_SAMPLE_SIZE = 16_384
_MOST_REPEATED = 0.1
_MANY_DISTINCT = 16


class RowStatistics:
    """Measures how much a file's rows vary, in bounded memory."""

    def __init__(self) -> None:
        self.has_measurements = False
        """Whether the rows hold scores, numeric predictions or times of day, and not only classes."""
        self.hash_sum = 0
        """The sum of the rows' hashes, which is the same in any order."""
        self._is_precise = False
        # A bottom-k sample: the smallest hashes, each at most twice. It draws every copy of a row or none, so
        # repeats show in it.
        self._sample = np.empty(0, np.uint64)

    def add(self, hashes: Array, measurements: Array) -> None:
        self.hash_sum = (self.hash_sum + int(hashes.sum())) % 2**64
        self.has_measurements |= len(measurements) > 0
        self._is_precise = self._is_precise or any(map(_has_many_digits, measurements[:100].tolist()))
        if len(self._sample) == _SAMPLE_SIZE:
            hashes = hashes[hashes < self._sample[-1]]
        sample = np.sort(np.concatenate([self._sample, hashes]))
        self._sample = np.append(sample[:2], sample[2:][sample[2:] != sample[:-2]])[:_SAMPLE_SIZE]

    @property
    def repeat_share(self) -> float:
        """The share of the distinct rows that occur more than once."""
        return len(self._sample) / self._distinct() - 1

    @property
    def rows_seldom_repeat(self) -> bool:
        """Whether a single row says something about which file it is from."""
        return self.has_measurements and self.repeat_share <= _MOST_REPEATED

    @property
    def hash_sum_is_distinctive(self) -> bool:
        """Whether another file is unlikely to have the same `hash_sum`."""
        return self._distinct() >= _MANY_DISTINCT or self.row_bits == PRECISE_ROW_BITS

    @property
    def row_bits(self) -> int:
        """A low estimate of the entropy of one row."""
        if self.rows_seldom_repeat:
            return PRECISE_ROW_BITS if self._is_precise else COARSE_ROW_BITS
        return COARSE_ROW_BITS if self.has_measurements and self._distinct() >= _MANY_DISTINCT else CLASS_ROW_BITS

    def _distinct(self) -> int:
        return len(run_starts(self._sample))


def information_bits(hashes: Array, row_bits: int) -> int:
    """The information in consecutive rows.

    A run of equal rows counts as one row, or by its length if both its ends are among these rows. An n-gram counts
    only the first time, so classes that take turns, as in some test sets, prove little.
    """
    starts = run_starts(hashes)
    lengths = run_lengths(starts, len(hashes))
    lengths[:1] = lengths[-1:] = 1
    bits = np.maximum(run_length_bits(lengths), row_bits)
    _, first_seen = np.unique(ngram_hashes(hashes[starts], lengths), return_index=True)
    return int(bits[: NGRAM_RUNS - 1].sum() + bits[NGRAM_RUNS - 1 :][first_seen].sum())


def _has_many_digits(number: float) -> bool:
    """Whether the number has more than three significant digits, apart from those that a float32 adds."""
    return abs(float(f"{number:.3g}") - number) > 1e-6 * abs(number)
