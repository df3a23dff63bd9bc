"""Tells whether a file that seems to have new rows is a reordered or edited copy of one that is recorded.

Sending such a file would count its old rows twice. An import whose rows the file would replace by id is no such risk,
and is passed over.
"""

import numpy as np

from evalgauge.v1.imports_pb2 import Import

from ...core.numeric.arrays import Array
from ...monitor.ingest.imports import LONGEST_RANGE
from .alignment import Alignment, CandidateImport
from .entropy import CLASS_ROW_BITS, PRECISE_ROW_BITS
from .fingerprints import sampled_share
from .overlaps import CONCLUSIVE_BITS, Matcher

# Two sets of class predictions for one test set agree for many rows on end, so such a match needs more to be a copy.
_CLASS_MATCH_BITS, _CLASS_MATCH_SHARE = 512, 0.25
_ROWS_AROUND_ANCHOR = 2**15
# Two files have some rows in common by chance, so a shuffled copy has at least this share of the smaller one.
_LEAST_SHARE, _SHARE_BEYOND_CHANCE = 0.2, 0.5
_FEWEST_COARSE_HITS = 12
# What the diff of two files' first rows must find for one to be a copy of the other.
_HEAD_COPY_BITS, _HEAD_COPY_SHARE = 16, 0.4


class EditDetector:
    def __init__(self, matcher: Matcher) -> None:
        """`matcher.overlaps` must have run, so that the imports of other files are known."""
        self._matcher, self._file, self._keys = matcher, matcher.file, matcher.file.keys
        self._statistics = matcher.file.spool.statistics
        self._irreplaceable = [each for each in matcher.candidates if not matcher.can_replace(each.known)]
        self._suspects = [each for each in self._irreplaceable if each.known.id not in matcher.other_files]

    def is_reordered_copy(self) -> bool:
        has_same_rows = any(self._keys.rows_in_any_order in candidate.keys for candidate in self._suspects)
        return has_same_rows and self._statistics.hash_sum_is_distinctive

    def was_recorded_with_other_columns(self) -> bool:
        if any(self._keys.first_row_and_options in candidate.keys for candidate in self._matcher.candidates):
            return False
        return any(
            self._keys.first_row in candidate.keys or self._differs_from_format_1(candidate)
            for candidate in self._irreplaceable
        )

    def find_known_row(self, new_ranges: list[tuple[int, int]]) -> int | None:
        """Looks for recorded rows among those that would be sent, and returns one of them."""
        for candidate, alignment, anchors in self._matcher.alignments():
            if self._matcher.can_replace(candidate.known):
                continue
            # Format 1 has no checksums to find the rows with. The same first line is rare enough.
            has_same_first_line = self._keys.first_row_in_format_1 in candidate.keys
            for start, stop in new_ranges:
                if (row := self._long_match(alignment, anchors, start, stop)) is not None:
                    return row
                if start == 0 < stop and has_same_first_line and self._matcher.row_bits > CLASS_ROW_BITS:
                    return 0
        all_rows_are_new = new_ranges[0] == (0, self._file.spool.rows)
        for candidate in self._suspects:
            if (row := self._unordered_match(candidate, new_ranges)) is not None:
                return row
            if all_rows_are_new and (row := self._head_match(candidate)) is not None:
                return row
        return None

    def _differs_from_format_1(self, candidate: CandidateImport) -> bool:
        """Whether an import from store format 1 began with the same line as this file, but got other values from it.

        Such an import's first batch is that line.
        """
        if self._keys.first_row_in_format_1 not in candidate.keys:
            return False
        alignment = Alignment(self._matcher.server, self._file.spool, candidate.known, 0)
        return any(compared.differs for compared in alignment.compare(0, 1))

    def _long_match(self, alignment: Alignment, anchors: Array, start: int, stop: int) -> int | None:
        """The first of many consecutive rows that both have, near the first, middle or last anchor in the range."""
        anchors = anchors[(anchors >= start) & (anchors < stop)]
        if not len(anchors):
            return None
        for region in np.unique(anchors[[0, len(anchors) // 2, -1]] // _ROWS_AROUND_ANCHOR).tolist():
            nearby = max((region - 1) * _ROWS_AROUND_ANCHOR, start), min((region + 2) * _ROWS_AROUND_ANCHOR, stop)
            if not (matches := alignment.matches(*nearby)):
                continue
            longest = max(matches, key=lambda match: match.rows)
            bits = self._matcher.bits_in(longest.start, longest.stop)
            is_enough_for_classes = bits >= _CLASS_MATCH_BITS or longest.rows >= _CLASS_MATCH_SHARE * alignment.rows
            if bits >= CONCLUSIVE_BITS and (self._statistics.has_measurements or is_enough_for_classes):
                return longest.start
        return None

    def _unordered_match(self, candidate: CandidateImport, new_ranges: list[tuple[int, int]]) -> int | None:
        """The first of many rows that both have in any order, going by the sample of rows that the server keeps."""
        hits = candidate.row_hits
        hits = hits[np.any([(hits["row"] >= start) & (hits["row"] < stop) for start, stop in new_ranges], axis=0)]
        file_rows = sum(stop - start for start, stop in new_ranges)
        import_rows = candidate.known.end - candidate.known.start
        smaller, larger = sorted((file_rows, import_rows))
        is_precise = self._matcher.row_bits == PRECISE_ROW_BITS
        # Eight precise rows are proof. A small file has fewer to give.
        fewest_hits = np.interp(smaller, [4, 8, 20, 40], [2, 4, 4, 8]) if is_precise else _FEWEST_COARSE_HITS
        if len(hits) < fewest_hits:
            return None
        # Rows meet their like in another file twice as often as they repeat an earlier row in their own.
        by_chance = 2 * self._statistics.repeat_share * larger / file_rows
        share = min(_LEAST_SHARE + 2 * by_chance, _SHARE_BEYOND_CHANCE) if is_precise else _SHARE_BEYOND_CHANCE
        upper_bound = len(hits) / sampled_share(import_rows)  # Unlike the estimate, it takes no call.
        if upper_bound < share * smaller or self._estimate_shared_rows(candidate.known, hits) < share * smaller:
            return None
        return int(hits["row"].min())

    def _estimate_shared_rows(self, known: Import, hits: Array) -> float:
        """Scales the hits up. A sampled row of a large batch stands for more rows than one of a small batch."""
        positions = np.sort(hits["row"] + hits["offset"])
        pages = positions // LONGEST_RANGE
        rows = 0.0
        for page in np.unique(pages):
            in_page = positions[pages == page]
            for batch in self._matcher.server.batches(known.id, int(in_page[0]), int(in_page[-1]) + 1):
                first, last = in_page.searchsorted([batch.start, batch.start + batch.rows])
                rows += (last - first) / sampled_share(batch.rows)
        return rows

    def _head_match(self, candidate: CandidateImport) -> int | None:
        """The first row that both have, if the file begins much as the import does."""
        diff = self._matcher.head_diffs.get(candidate.known.id)
        if diff is None or diff.bits < _HEAD_COPY_BITS:
            return None
        if sum(match.rows for match in diff.matches) < _HEAD_COPY_SHARE * diff.compared_rows:
            return None
        # Two sets of class predictions for one test set agree in most rows, so those must share their path too.
        has_same_path = self._keys.path in candidate.keys and not self._file.is_piped
        return diff.matches[0].start if self._statistics.has_measurements or has_same_path else None
