"""Finds the rows of a file that imports already have: in the same order, and with no row between them changed.

Two files may share rows by chance, and to drop new rows is as wrong as to count old ones twice. So an overlap counts
only if it holds enough information, or if the `FileKeys`, such as the path, show that the file is the same.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from evalgauge.v1.imports_pb2 import Import

from ...core.numeric.arrays import Array
from ..errors import FileError
from .alignment import SAME, Alignment, CandidateImport, ComparedBatch, Match, find_candidates
from .calls import ModelOnServer
from .entropy import COARSE_ROW_BITS, PRECISE_ROW_BITS, information_bits
from .fingerprints import SpooledFile

CONCLUSIVE_BITS = 64
"""Rows that hold this much information are not in two files by chance, wherever they lie."""
NAME_ADVICE = "give it a --name if all its rows are new"
# An overlap runs to the end of the file or of the import on both sides. There are few of those, so less will do.
_OVERLAP_BITS = 20
# Class predictions for one test set are much alike, so a small overlap with such an import needs more.
_CLASS_OVERLAP_BITS = 40
_MOST_ROWS_MEASURED = 2**17
# Some rows of a diff match by chance, and more of them if they may lie anywhere. So each match first pays these bits.
_GAP_PENALTY, _SHIFT_PENALTY = 3, 10


class LiveRange(NamedTuple):
    """Rows of an overlap whose ids have not expired, so that sending them again replaces their values."""

    start: int
    stop: int
    is_verified: bool


@dataclass
class Overlap:
    """The file's rows from `start` to `stop`, which an import has too."""

    known: Import
    offset: int
    start: int
    stop: int
    bits: int = 0
    """The information in the rows. Counting ends once it is conclusive."""
    live_ranges: list[LiveRange] = field(default_factory=list)
    unfinished: ComparedBatch | None = None
    """The import's last batch, if it was cut short and the file has more of it. The overlap stops before it."""

    def add_live_range(self, start: int, stop: int, *, is_verified: bool) -> None:
        """Joins the range to the last one if it can, so that many small batches are sent again as one."""
        if self.live_ranges and (self.live_ranges[-1].stop, self.live_ranges[-1].is_verified) == (start, is_verified):
            start = self.live_ranges.pop().start
        if start < stop:
            self.live_ranges.append(LiveRange(start, stop, is_verified))


class HeadDiff(NamedTuple):
    """What a file's first rows have in common with those of an earlier file.

    Fingerprints need many consecutive rows, or precise ones. A diff also finds a copy of rounded scores or classes
    that is too short for that, or is edited too often.
    """

    compared_rows: int
    matches: list[Match]  # only those that are unlikely to be chance
    bits: int


class Matcher:
    """Matches one file against the imports that have any of its fingerprints."""

    def __init__(self, server: ModelOnServer, file: SpooledFile) -> None:
        self.server, self.file, self._spool, self._keys = server, file, file.spool, file.keys
        self.candidates = find_candidates(server, file)
        self.row_bits = self._estimate_row_bits()
        self.head_diffs = self._diff_heads()
        """By the import's id."""
        self.other_files: set[str] = set()
        """The imports with the same values that an unused column shows to be other files. `overlaps` finds them."""

    def overlaps(self) -> list[Overlap]:
        """The overlaps in the order of the file. None lies within another."""
        overlaps: list[Overlap] = []
        longest_first = sorted(self.alignments(), key=lambda each: (-each[1].rows, each[1].known.overwritten))
        for candidate, alignment, _ in longest_first:
            if any(other.start <= alignment.start and alignment.stop <= other.stop for other in overlaps):
                continue
            overlap = self._overlap(alignment)
            if overlap and not self._is_other_file(overlap, candidate) and self._is_beyond_chance(overlap, candidate):
                overlaps.append(overlap)
        return sorted(overlaps, key=lambda overlap: overlap.start)

    def alignments(self) -> Iterator[tuple[CandidateImport, Alignment, Array]]:
        """Every alignment that is worth trying, with its candidate and its anchors."""
        keys = self._keys
        for candidate in self.candidates:
            offsets = candidate.offsets([keys.path, keys.first_row, keys.rows_in_any_order, keys.first_row_in_format_1])
            if diff := self.head_diffs.get(candidate.known.id):
                offsets = {match.offset: np.array([match.start]) for match in diff.matches} | offsets
            for offset, anchors in offsets.items():
                alignment = Alignment(self.server, self._spool, candidate.known, offset)
                if alignment.rows > 0 and candidate.known.id not in self.other_files:
                    yield candidate, alignment, anchors

    def can_replace(self, known: Import) -> bool:
        """Whether the file's rows would replace that import's by id, or be joined with them, and not count twice."""
        columns = self.file.columns
        can_count_twice = known.ids_expired and columns.has_outputs and known.columns.has_outputs
        return columns.has_ids and known.columns.has_ids and not can_count_twice

    def bits_in(self, start: int, stop: int) -> int:
        return information_bits(self._spool.hashes(start, stop), self.row_bits)

    def _estimate_row_bits(self) -> int:
        """Estimates the information in one row, and lowers it if many of the rows are in several imports.

        A row without an id is stored once. So if several imports have it, equal rows do occur by chance.
        """
        row_bits = self._spool.statistics.row_bits
        if self.file.columns.has_ids:
            return row_bits
        imports_by_row = Counter(row for candidate in self.candidates for row in candidate.row_hits["row"].tolist())
        recurring = sum(count > 1 for count in imports_by_row.values())
        return min(row_bits, COARSE_ROW_BITS) if recurring > len(imports_by_row) / 5 else row_bits

    def _diff_heads(self) -> dict[str, HeadDiff]:
        """Diffs the file's first rows against the newest import with its path, and the newest with its first row.

        A diff is too slow to make with every import.
        """
        diffs: dict[str, HeadDiff] = {}
        if self.row_bits == PRECISE_ROW_BITS:
            return diffs  # Precise rows are found one by one.
        for key in (self._keys.path, self._keys.first_row):
            newest = next((candidate for candidate in self.candidates if key in candidate.keys), None)
            if newest and newest.known.id not in diffs:
                alignment = Alignment(self.server, self._spool, newest.known, newest.keys[key])
                diffs[newest.known.id] = self._diff_head(alignment)
        return diffs

    def _diff_head(self, alignment: Alignment) -> HeadDiff:
        compared_rows, matches = alignment.diff_head()
        kept, total_bits, offset = [], 0, alignment.offset
        for match in matches:
            penalty = _GAP_PENALTY if match.offset == offset else _SHIFT_PENALTY
            if (bits := self.bits_in(match.start, match.stop) - penalty) > 0:
                kept.append(match)
                total_bits += bits
                offset = match.offset
        return HeadDiff(compared_rows, kept, total_bits)

    def _overlap(self, alignment: Alignment) -> Overlap | None:
        """Compares all the aligned rows. Returns None if any of them differs."""
        overlap = Overlap(alignment.known, alignment.offset, alignment.start, alignment.stop)
        for compared in alignment.compare(alignment.start, alignment.stop):
            if self._finishes_open_batch(compared, alignment.known):
                overlap.stop, overlap.unfinished = compared.start, compared
                break
            if compared.differs:
                return None
            verified_start = verified_stop = compared.start
            if len(same := compared.start + np.flatnonzero(compared.outcomes == SAME)):
                verified_start, verified_stop = int(same[0]), int(same[-1]) + 1
                if overlap.bits < CONCLUSIVE_BITS:
                    # Measured from the overlap's start, or each of many small batches of equal rows would count anew.
                    overlap.bits = self.bits_in(max(overlap.start, verified_stop - _MOST_ROWS_MEASURED), verified_stop)
            if not compared.batch.ids_expired:
                overlap.add_live_range(compared.start, verified_start, is_verified=False)
                overlap.add_live_range(verified_start, verified_stop, is_verified=True)
                overlap.add_live_range(verified_stop, compared.stop, is_verified=False)
        return overlap

    def _finishes_open_batch(self, compared: ComparedBatch, known: Import) -> bool:
        """Whether this is the import's last batch, which was cut short, and the file now has more of it."""
        batch = compared.batch
        if not batch.open_ended or batch.start + batch.rows != known.end or len(compared.outcomes) < batch.rows:
            return False
        group_end = self._spool.end_of_group(compared.start)
        return group_end > compared.stop or (group_end == compared.stop and compared.differs)

    def _is_other_file(self, overlap: Overlap, candidate: CandidateImport) -> bool:
        """Whether the overlap is chance, as shown by an unused column, such as a date, that differs in the first row.

        It raises FileError if the overlap is conclusive and the files differ in nothing but such columns.
        """
        keys = self._keys
        unused_cells_differ = keys.unused_columns in candidate.keys and keys.unused_cells not in candidate.keys
        if not unused_cells_differ or self.file.columns.has_ids or overlap.unfinished:
            return False
        if overlap.bits < CONCLUSIVE_BITS:
            self.other_files.add(candidate.known.id)
            return True
        if keys.rows_in_any_order in candidate.keys:
            raise FileError(
                f"{self.file.title} has the same rows as a file that is already recorded, except in columns that are "
                f"not used; {NAME_ADVICE}"
            )
        return False

    def _is_beyond_chance(self, overlap: Overlap, candidate: CandidateImport) -> bool:
        known, keys, has_measurements = overlap.known, self._keys, self._spool.statistics.has_measurements
        rows = overlap.stop - overlap.start
        is_most_of_import = 2 * rows > known.end - known.start
        if overlap.bits >= (_OVERLAP_BITS if has_measurements or is_most_of_import else _CLASS_OVERLAP_BITS):
            return True

        # The rows are too few or too much alike to tell, so the file's keys decide.
        shared = {key for key, offset in candidate.keys.items() if offset == overlap.offset}
        if overlap.unfinished:
            is_same_file = keys.path in shared and not self.file.is_piped and (overlap.stop > 0 or self._spool.rows > 1)
            return is_same_file and (has_measurements or known.columns.has_ids)
        is_copy = keys.rows_in_any_order in shared and rows == self._spool.rows
        reaches_end_of_import = overlap.stop + overlap.offset == known.end
        has_grown = reaches_end_of_import and (keys.path in shared or keys.first_row_in_format_1 in shared)
        return is_copy or has_grown
