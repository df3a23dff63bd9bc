"""Compares a file's first rows with those of an earlier file, as `diff` would.

Fingerprints need a long run of rows, or precise ones. This finds a copy of rounded scores or classes that is too short,
or edited too often, to have such a run. It is slow, so it is only for the last file with the same path or first row.
"""

from difflib import SequenceMatcher

import numpy as np

from .comparing import Alignment, Match
from .hashing import checksums
from .spool import Spool
from .variety import evidence

_OPENING_CHECKSUMS = 256
# Some rows match by chance, and more of them if they may lie anywhere. So each match must first earn these bits.
_BITS_FOR_A_GAP, _BITS_FOR_A_SHIFT = 3, 10
_COPY_BITS = 16
_COPY_SHARE = 0.4


class Opening:
    def __init__(self, alignment: Alignment, spool: Spool, row_bits: int) -> None:
        """`alignment` puts the file's first row where the earlier file's was."""
        self.matches: list[Match] = []
        """Those that are unlikely to be chance."""
        self._bits, offset = 0, alignment.offset
        self._rows, matches = _compare(alignment, spool)
        for match in matches:
            cost = _BITS_FOR_A_GAP if match.offset == offset else _BITS_FOR_A_SHIFT
            if (bits := evidence(spool.hashes(match.start, match.stop), row_bits) - cost) > 0:
                self.matches.append(match)
                self._bits, offset = self._bits + bits, match.offset

    @property
    def is_copy(self) -> bool:
        matched_rows = sum(match.stop - match.start for match in self.matches)
        return self._bits >= _COPY_BITS and matched_rows >= _COPY_SHARE * self._rows


def _compare(alignment: Alignment, spool: Spool) -> tuple[int, list[Match]]:
    """How many rows were compared, and the matches among them."""
    batches = alignment.batches(0, _OPENING_CHECKSUMS)
    rows_per_checksum = {batch.rows_per_checksum for batch in batches}
    if rows_per_checksum != {1}:
        # A checksum of several rows can show that they are in the same place, but not that they have moved.
        rows = min(_OPENING_CHECKSUMS * max(rows_per_checksum, default=0), alignment.stop)
        return rows, alignment.matches(0, rows)
    stored = np.frombuffer(b"".join(batch.checksums for batch in batches), "<u2")
    theirs = stored[alignment.offset - batches[0].start :][:_OPENING_CHECKSUMS].tolist()
    ours = checksums(spool.hashes(0, min(_OPENING_CHECKSUMS, spool.rows)), 1).tolist()
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    matches = [Match(row, row + size, alignment.offset + other - row) for row, other, size in blocks if size]
    return min(len(ours), len(theirs)), matches
