"""The hashes of rows: of one row, of a range of rows, and rolling hashes of windows of rows.

Servers keep these for as long as they keep the rows. If any result here changed, no recorded file would be recognised.
"""

from collections.abc import Sequence

import numpy as np
import xxhash

from evalgauge.columns import COLUMNS, PREDICTION_COLUMNS, Batch

from ...core.columns.batch import as_text
from ...core.numeric.arrays import Array, run_starts
from ...monitor.ingest.intake import Intake

SKIPPED_ROW = np.uint64(0)
"""The hash of an invalid row, which is not recorded."""
WINDOW_BITS = 48
"""The information that a window must hold."""
NGRAM_RUNS = 8
"""The length of an n-gram, in runs of equal rows."""
# It is odd, so multiplying by it spreads each bit over the higher ones and loses none.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def hash_of(*values: object) -> int:
    return xxhash.xxh3_64_intdigest(repr(values).encode())


@np.errstate(over="ignore")
def row_hashes(intake: Intake, batch: Batch, seed: int) -> Array:
    """Hashes each row's checked values, so that the file's format and its spelling of them do not matter."""
    rows, checked = intake.checked.rows, intake.checked.rows.columns()
    # Saving a file again often changes a float's last digits. With ids, the least change may be a correction.
    width = 4 if intake.ids is None else 8
    # The columns' names and order go into the hash.
    columns = {}
    for name in (*PREDICTION_COLUMNS, "labels") if intake.has_labels else PREDICTION_COLUMNS:
        if name in checked and COLUMNS[name].holds == "key":
            columns[name] = checked[name]  # It is a hash already.
        elif name in checked:
            columns[name] = (checked[name].astype(f"f{width}") + 0).view(f"u{width}")  # Adding 0 turns -0.0 into 0.0.
    if rows.times is not None:
        columns["times"] = np.rint(rows.times * 1000).view(np.uint64)
    if intake.ids is not None:
        columns["ids"] = intake.ids[:, 0]
    for number, named in enumerate(rows.slices.values()):
        columns[f"slice {number}"] = _text_hashes(*named)
    if "groups" in batch.columns:
        columns["groups"] = _text_hashes(*as_text(batch.columns["groups"]))

    hashes = np.full(rows.count, hash_of(seed, *columns), np.uint64)
    for values in columns.values():
        for column in values.reshape(rows.count, -1).T:
            hashes ^= column
            _mix(hashes)
    return _mix(hashes)


def _text_hashes(texts: Sequence[str], codes: Array) -> Array:
    """The code -1, of a missing value, gets the hash 0."""
    return np.array([*map(xxhash.xxh3_64_intdigest, map(str.encode, texts)), 0], np.uint64).take(codes)


def digest(hashes: Array) -> bytes:
    """A 64-bit hash of a range of rows."""
    return xxhash.xxh3_64_digest(hashes.astype("<u8", copy=False).data)


def checksums(hashes: Array, rows_per_checksum: int) -> Array:
    """A 16-bit hash of every `rows_per_checksum` rows, and one of the rows that are left over."""
    padded = np.pad(hashes, (0, -len(hashes) % rows_per_checksum)).reshape(-1, rows_per_checksum)
    sums: Array = padded @ np.full(rows_per_checksum, _MULTIPLIER).cumprod()
    return (sums >> np.uint64(48)).astype("<u2")


class RollingHashes:
    """The hashes of windows of rows. A window's hash is the sum of the hashes of the n-grams in it.

    A window ends at each run of equal rows, and reaches back until it holds enough information to be rare. That takes
    48 rows where no row equals the one before. Among rows that are nearly all `0,0`, it takes several positives,
    however far apart they are. Window i is the one whose last n-gram starts at run i.
    """

    def __init__(self, hashes: Array, has_runs: bool) -> None:
        """`has_runs=False` promises that no row equals the one before, and gives the same result sooner."""
        self.rows: Array | range
        """The row at which each window's last run starts."""
        self.priorities: Array
        """A uniform hash of each window, but lower after a long run, so that sampling is by row and not by run."""
        # The first and the last run are left out, since they may go on outside these rows.
        if has_runs:
            starts = run_starts(hashes)[1:]
            lengths = np.diff(starts).astype(np.uint64)
            ngrams = ngram_hashes(hashes[starts[:-1]], lengths)
            self.rows = starts[NGRAM_RUNS - 1 : -1]
            self.priorities = ngrams // lengths[NGRAM_RUNS - 1 :]
            self._bits_before: Array | None = np.append(0, run_length_bits(lengths).cumsum())
        else:
            ngrams = ngram_hashes(hashes[1:-1])
            self.rows = range(NGRAM_RUNS, len(hashes) - 1)
            self.priorities = ngrams
            self._bits_before = None
        self._sum_before = np.zeros(len(ngrams) + 1, np.uint64)
        ngrams.cumsum(out=self._sum_before[1:])

    def at(self, windows: Array) -> tuple[Array, Array, Array]:
        """The hashes, `rows` and `priorities` of those of the `windows` that have enough rows before them."""
        ends = windows + NGRAM_RUNS
        if self._bits_before is None:
            rows, first_runs = ends, ends - WINDOW_BITS
        else:
            rows = np.asarray(self.rows)[windows]
            first_runs = self._bits_before.searchsorted(self._bits_before[ends] - WINDOW_BITS, "right") - 1
        is_full = first_runs >= 0
        windows, first_runs = windows[is_full], first_runs[is_full]
        sums = self._sum_before[windows + 1] - self._sum_before[np.minimum(first_runs, windows)]
        return _mix(sums), rows[is_full], self.priorities[windows]


def run_length_bits(lengths: Array) -> Array:
    """The information in the length of each run of equal rows: its number of binary digits."""
    bits: Array = np.frexp(lengths)[1]
    return bits


def ngram_hashes(hashes: Array, lengths: Array | None = None) -> Array:
    """Hashes every 8 consecutive runs: first pairs of runs, then pairs of those, and so on. Lengths default to 1."""
    ngrams = hashes if lengths is None else hashes + (lengths - 1).astype(np.uint64) * _MULTIPLIER
    for step in (1, 2, 4):
        doubled = ngrams[:-step] * np.uint64(hash_of(step) | 1)
        doubled += ngrams[step:]
        ngrams = doubled
    return _mix(ngrams)


def _mix(hashes: Array) -> Array:
    """Scrambles the bits of each hash, in place."""
    hashes *= _MULTIPLIER
    hashes ^= hashes >> np.uint64(32)
    return hashes
