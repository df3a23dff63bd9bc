"""Decides which rows of a file are to be sent, and to which import, or refuses the file."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evalgauge.v1.imports_pb2 import Import, ImportColumns

from ...core.numeric.arrays import Array
from ..errors import FileError
from .comparing import DIFFERENT, Alignment
from .finding import Candidate, find_candidates
from .fingerprints import Fingerprints, Kind
from .hashing import hash_of
from .openings import Opening
from .overlaps import LONG_RUN_BITS, Overlap, is_no_chance, overlap_of
from .scattered import shares_many_rows
from .server import ModelOnServer
from .spool import Spool
from .variety import COARSE_ROW_BITS, PLAIN_ROW_BITS, PRECISE_ROW_BITS, evidence

# Two sets of class predictions for one test set agree for long stretches, so such rows need more to be a copy.
_PLAIN_RUN_BITS, _PLAIN_RUN_SHARE = 512, 0.25
_ROWS_AROUND_HIT = 2**15
_NAME_IT = "give it a --name if all its rows are new"


class Addition(NamedTuple):
    """Rows of the file that are to be added to an import."""

    found: Import
    offset: int
    start: int
    stop: int
    finishes_open_batch: bool = False
    """Whether they take the place of the import's last batch, which was cut short."""
    only_held_ids: bool = False


class Plan(NamedTuple):
    """In the order of the file."""

    in_front: list[Addition]
    to_restore: list[Overlap]
    """Known rows with ids, which are sent again because other values may stand in their place."""
    at_end: list[Addition]


class File(NamedTuple):
    spool: Spool
    fingerprints: Fingerprints
    columns: ImportColumns
    title: str
    is_piped: bool
    locate: Callable[[int], str]


class Planner:
    def __init__(self, server: ModelOnServer, file: File) -> None:
        self._server, self._file, self._spool, self._keys = server, file, file.spool, file.fingerprints.keys
        self._candidates = find_candidates(server, file.fingerprints)
        self._row_bits = self._estimated_row_bits()
        self._other_files: set[str] = set()  # imports with the same values, which an unused column shows to be others
        self._openings = self._compared_openings()

    def plan(self, taken_ids: Collection[str]) -> Plan:
        """A new import gets none of the `taken_ids`."""
        rows, overlaps = self._spool.rows, self._overlaps()
        start, stop = (overlaps[0].start, overlaps[-1].stop) if overlaps else (rows, rows)
        if (start, stop) != (0, rows):
            if self._is_reordered_copy():
                return Plan([], [], [])
            if start:
                self._refuse_if_read_otherwise()
            finished = self._spool.end_of_group(stop) if overlaps and overlaps[-1].unfinished else stop
            self._refuse_if_edited([(0, start), (finished, rows)])
        if (cut := self._interruption(overlaps)) is not None:
            self._refuse_unless_replaceable([overlap.found for overlap in overlaps], cut)
            overlaps = []
        if not overlaps:
            return Plan([], [], [Addition(self._new_import(taken_ids), 0, 0, rows)])

        first, last = overlaps[0], overlaps[-1]
        in_front, at_end = [Addition(first.found, first.offset, 0, start)] if start else [], []
        if last.unfinished:
            only_held_ids = last.unfinished.batch.ids_expired or not self._file.columns.has_ids
            at_end.append(Addition(last.found, last.offset, stop, self._spool.end_of_group(stop), True, only_held_ids))
            stop = at_end[-1].stop
        if stop < rows:
            at_end.append(Addition(last.found, last.offset, stop, rows))
        # All or none, since a later row of the file may correct an earlier one.
        is_in_doubt = any(it.found.overwritten or not all(held.is_checked for held in it.held) for it in overlaps)
        return Plan(in_front, overlaps if self._file.columns.has_ids and (is_in_doubt or start) else [], at_end)

    def _estimated_row_bits(self) -> int:
        """A row without an id is stored once. If several imports have it, such rows recur, whatever this file shows."""
        imports_with = Counter(row for it in self._candidates for row in _single_rows(it)["row"].tolist())
        recur = (
            not self._file.columns.has_ids and sum(count > 1 for count in imports_with.values()) > len(imports_with) / 5
        )
        return min(self._spool.variety.row_bits, COARSE_ROW_BITS if recur else PRECISE_ROW_BITS)

    def _compared_openings(self) -> dict[str, Opening]:
        """By import. Precise rows need none, since they are found one by one."""
        openings: dict[str, Opening] = {}
        for key in (self._keys.path, self._keys.first_row) if self._row_bits < PRECISE_ROW_BITS else ():
            newest = next((candidate for candidate in self._candidates if key in candidate.keys), None)
            if newest and newest.found.id not in openings:
                alignment = Alignment(self._server, self._spool, newest.found, newest.keys[key])
                openings[newest.found.id] = Opening(alignment, self._spool, self._row_bits)
        return openings

    def _alignments(self) -> Iterator[tuple[Candidate, Alignment, Array]]:
        """Each with the file's rows that suggest it."""
        keys = self._keys
        for candidate in self._candidates:
            by_offset = candidate.alignments(
                [keys.path, keys.first_row, keys.rows_in_any_order, keys.first_row_in_format_1]
            )
            if opening := self._openings.get(candidate.found.id):
                by_offset = {match.offset: np.array([match.start]) for match in opening.matches} | by_offset
            for offset, rows in by_offset.items():
                alignment = Alignment(self._server, self._spool, candidate.found, offset)
                if alignment.start < alignment.stop and candidate.found.id not in self._other_files:
                    yield candidate, alignment, rows

    def _overlaps(self) -> list[Overlap]:
        """In order. None lies within another."""
        overlaps: list[Overlap] = []
        longest_first = sorted(self._alignments(), key=lambda it: (it[1].start - it[1].stop, it[1].found.overwritten))
        for candidate, alignment, _ in longest_first:
            if any(other.start <= alignment.start and alignment.stop <= other.stop for other in overlaps):
                continue
            overlap = overlap_of(alignment, self._spool, self._row_bits)
            if not overlap or self._is_other_file(overlap, candidate):
                continue
            if is_no_chance(overlap, candidate, self._keys, self._spool, self._file.is_piped):
                overlaps.append(overlap)
        return sorted(overlaps, key=lambda overlap: overlap.start)

    def _is_other_file(self, overlap: Overlap, candidate: Candidate) -> bool:
        """An unused column, such as a date, may be all that tells two days' files apart."""
        keys = self._keys
        differs = keys.unused_columns in candidate.keys and keys.unused_cells not in candidate.keys
        if not differs or self._file.columns.has_ids or overlap.unfinished:
            return False
        if overlap.bits < LONG_RUN_BITS:
            self._other_files.add(candidate.found.id)
            return True
        if keys.rows_in_any_order in candidate.keys:
            raise FileError(
                f"{self._file.title} has the same rows as a file that is already recorded, except in columns that are "
                f"not used; {_NAME_IT}"
            )
        return False

    def _interruption(self, overlaps: list[Overlap]) -> int | None:
        """The first row at which new rows lie between known ones, or within a ranking group that is known."""
        for before, after in pairwise(overlaps):
            if before.stop < after.start:
                return before.stop
        edges = (overlaps[0].start, overlaps[-1].stop) if overlaps and not self._file.columns.has_ids else ()
        return next(
            (row for row in edges if 0 < row < self._spool.rows and self._spool.end_of_group(row - 1) > row), None
        )

    def _is_reordered_copy(self) -> bool:
        """With ids that are still held, such a file is sent again, like any that may be a correction."""
        return self._spool.variety.is_known_in_any_order and any(
            self._keys.rows_in_any_order in it.keys
            and it.found.id not in self._other_files
            and not self._can_replace(it.found)
            for it in self._candidates
        )

    def _can_replace(self, found: Import) -> bool:
        """Whether the file's rows would take the place of that import's, or be joined with them."""
        columns = self._file.columns
        can_count_twice = found.ids_expired and columns.has_outputs and found.columns.has_outputs
        return columns.has_ids and found.columns.has_ids and not can_count_twice

    def _refuse_if_read_otherwise(self) -> None:
        if any(self._keys.first_row_and_options in candidate.keys for candidate in self._candidates):
            return
        for candidate in self._candidates:
            if self._can_replace(candidate.found):
                continue
            if self._keys.first_row in candidate.keys or self._differs_from_format_1(candidate):
                raise FileError(
                    f"{self._file.title} seems to be recorded already, with other columns; "
                    "to count it again, give another --version or a --name"
                )

    def _differs_from_format_1(self, candidate: Candidate) -> bool:
        """Such an import began with the same line, and its first batch is that line alone."""
        if self._keys.first_row_in_format_1 not in candidate.keys:
            return False
        alignment = Alignment(self._server, self._spool, candidate.found, 0)
        return any(DIFFERENT in compared.outcomes for compared in alignment.compare(0, 1))

    def _refuse_if_edited(self, new_ranges: list[tuple[int, int]]) -> None:
        """Looks for known rows among those that would be sent."""
        for candidate, alignment, rows in self._alignments():
            if self._can_replace(candidate.found):
                continue
            for start, stop in new_ranges:
                if (row := self._long_match(alignment, rows[(rows >= start) & (rows < stop)], start, stop)) is not None:
                    raise self._edited(row)
                # Format 1 has no checksums to find the rows with. The same first line is rare enough.
                if (
                    start == 0 < stop
                    and self._keys.first_row_in_format_1 in candidate.keys
                    and self._row_bits > PLAIN_ROW_BITS
                ):
                    raise self._edited(0)
        for candidate in self._candidates:
            if self._can_replace(candidate.found) or candidate.found.id in self._other_files:
                continue
            if (row := self._scattered_match(candidate, new_ranges)) is not None:
                raise self._edited(row)
            if new_ranges[0] == (0, self._spool.rows) and self._opens_like(candidate):
                raise self._edited(self._openings[candidate.found.id].matches[0].start)

    def _opens_like(self, candidate: Candidate) -> bool:
        """Two sets of class predictions for one test set agree in most rows, so those must share their path too."""
        opening = self._openings.get(candidate.found.id)
        has_same_path = self._keys.path in candidate.keys and not self._file.is_piped
        return opening is not None and opening.is_copy and (self._spool.variety.has_measurements or has_same_path)

    def _long_match(self, alignment: Alignment, hits: Array, start: int, stop: int) -> int | None:
        """The first row of a long run that both have, near some of the hits."""
        for hit in np.unique(hits[[0, len(hits) // 2, -1]] // _ROWS_AROUND_HIT).tolist() if len(hits) else ():
            near = max((hit - 1) * _ROWS_AROUND_HIT, start), min((hit + 2) * _ROWS_AROUND_HIT, stop)
            if not (matches := alignment.matches(*near)):
                continue
            first, last, _ = max(matches, key=lambda match: match.stop - match.start)
            bits = evidence(self._spool.hashes(first, last), self._row_bits)
            is_much = bits >= _PLAIN_RUN_BITS or last - first >= _PLAIN_RUN_SHARE * (alignment.stop - alignment.start)
            if bits >= LONG_RUN_BITS and (self._spool.variety.has_measurements or is_much):
                return first
        return None

    def _scattered_match(self, candidate: Candidate, new_ranges: list[tuple[int, int]]) -> int | None:
        """The first of many rows that both have, in any order."""
        hits = _single_rows(candidate)
        hits = hits[np.any([(hits["row"] >= start) & (hits["row"] < stop) for start, stop in new_ranges], axis=0)]
        is_copy = shares_many_rows(
            self._server,
            candidate.found,
            positions=hits["row"] + hits["offset"],
            file_rows=sum(stop - start for start, stop in new_ranges),
            repeat_share=self._spool.variety.repeat_share,
            is_precise=self._row_bits == PRECISE_ROW_BITS,
        )
        return int(hits["row"].min()) if is_copy else None

    def _refuse_unless_replaceable(self, imports: list[Import], row: int) -> None:
        if not all(map(self._can_replace, imports)):
            raise self._edited(row)

    def _edited(self, row: int) -> FileError:
        place = self._file.locate(int(self._spool.block(row, row + 1).places[0]))
        why = "Their ids have expired, so they" if self._file.columns.has_ids else "Rows without an --id"
        return FileError(
            f"{place}: this looks like an edited copy of a file that is already recorded. The two share rows here "
            f"and differ elsewhere. {why} cannot be replaced; record the missing rows in a file of "
            f"their own, or {_NAME_IT}"
        )

    def _new_import(self, taken_ids: Collection[str]) -> Import:
        """Two runs of one file choose the same id, so the server lets only one of them add each batch."""
        taken = {*taken_ids, *(candidate.found.id for candidate in self._candidates)}
        newest = next((it.found.id for it in self._candidates if self._keys.first_row in it.keys), "")
        while (newest := f"{hash_of(self._keys.first_row, newest):016x}") in taken:
            continue
        return Import(id=newest)


def _single_rows(candidate: Candidate) -> Array:
    hits: Array = candidate.hits[candidate.hits["kind"] == Kind.ROW]
    return hits
