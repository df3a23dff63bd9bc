"""Finds the rows of a file that imports already have: in the same order, and with no row between them changed."""

from dataclasses import dataclass, field
from typing import NamedTuple

from evalgauge.v1.imports_pb2 import Import

from .comparing import DIFFERENT, SAME, Alignment, Compared
from .finding import Candidate
from .fingerprints import Keys
from .spool import Spool
from .variety import evidence

LONG_RUN_BITS = 64
"""Rows that hold this much evidence are in two files by no chance, wherever they lie."""
# An overlap runs to the end of the file or the import on both sides. There are few of those, so less will do.
_OVERLAP_BITS = 20
# Class predictions for one test set are much alike, so a small part of such an import needs more.
_PLAIN_OVERLAP_BITS = 40


class Stretch(NamedTuple):
    """Rows of an overlap whose ids have not expired."""

    start: int
    stop: int
    is_checked: bool


@dataclass
class Overlap:
    found: Import
    offset: int
    start: int
    stop: int
    bits: int = 0  # of evidence, counted until there is enough
    held: list[Stretch] = field(default_factory=list)
    unfinished: Compared | None = None
    """The import's last batch, if it was cut short and the file has more of it. The overlap stops before it."""

    def add_held(self, stretch: Stretch) -> None:
        """Joins it to the last if it can, so that many small batches are sent again as one."""
        if self.held and (self.held[-1].stop, self.held[-1].is_checked) == (stretch.start, stretch.is_checked):
            stretch = stretch._replace(start=self.held.pop().start)
        if stretch.start < stretch.stop:
            self.held.append(stretch)


def overlap_of(alignment: Alignment, spool: Spool, row_bits: int) -> Overlap | None:
    """None if any row differs."""
    overlap = Overlap(alignment.found, alignment.offset, alignment.start, alignment.stop)
    for compared in alignment.compare(alignment.start, alignment.stop):
        batch, start, outcomes = compared
        if _is_finished_now(compared, alignment, spool):
            overlap.stop, overlap.unfinished = start, compared
            break
        if (outcomes == DIFFERENT).any():
            return None
        same = (outcomes == SAME).nonzero()[0]
        first, last = (start + int(same[0]), start + int(same[-1]) + 1) if len(same) else (start, start)
        if overlap.bits < LONG_RUN_BITS:
            # From the overlap's start, or each of many small batches of equal rows would count anew.
            overlap.bits = (
                evidence(spool.hashes(max(overlap.start, last - 2**17), last), row_bits) if len(same) else overlap.bits
            )
        if not batch.ids_expired:
            overlap.add_held(Stretch(start, first, is_checked=False))
            overlap.add_held(Stretch(first, last, is_checked=True))
            overlap.add_held(Stretch(last, compared.stop, is_checked=False))
    return overlap


def is_no_chance(overlap: Overlap, candidate: Candidate, keys: Keys, spool: Spool, is_piped: bool) -> bool:
    """Where the rows are too few or too much alike to tell, it goes by what else is known of the file."""
    is_most_of_import = 2 * (overlap.stop - overlap.start) > overlap.found.end - overlap.found.start
    if overlap.bits >= (_OVERLAP_BITS if spool.variety.has_measurements or is_most_of_import else _PLAIN_OVERLAP_BITS):
        return True

    def has(key: int) -> bool:
        return candidate.keys.get(key) == overlap.offset

    if overlap.unfinished:
        is_own_file = has(keys.path) and not is_piped and (overlap.stop > 0 or spool.rows > 1)
        return is_own_file and (spool.variety.has_measurements or overlap.found.columns.has_ids)
    is_copy = has(keys.rows_in_any_order) and overlap.stop - overlap.start == spool.rows
    has_grown = overlap.stop + overlap.offset == overlap.found.end and (
        has(keys.path) or has(keys.first_row_in_format_1)
    )
    return is_copy or has_grown


def _is_finished_now(compared: Compared, alignment: Alignment, spool: Spool) -> bool:
    batch = compared.batch
    if not batch.open_ended or batch.start + batch.rows != alignment.found.end or len(compared.outcomes) < batch.rows:
        return False
    group_end = spool.end_of_group(compared.start)
    return group_end > compared.stop or (group_end == compared.stop and bool((compared.outcomes == DIFFERENT).any()))
