"""Decides which rows of a file are to be sent, and to which import, or refuses the file."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from evalgauge.v1.imports_pb2 import Import

from ..errors import FileError
from .calls import ModelOnServer
from .edits import EditDetector
from .fingerprints import SpooledFile
from .hashing import hash_of
from .overlaps import NAME_ADVICE, Matcher, Overlap


class Addition(NamedTuple):
    """Rows of the file that are to be added to an import."""

    target: Import
    offset: int
    start: int
    stop: int
    finishes_open_batch: bool = False
    """Whether the rows replace the import's last batch, which was cut short."""
    only_held_ids: bool = False
    """Whether the server is to drop a row whose id it does not have, or no longer has."""


class Plan(NamedTuple):
    """What to send, in the order of the file."""

    prepend: Sequence[Addition] = ()
    resend: Sequence[Overlap] = ()
    """Recorded rows with ids, which are sent again because other values may have replaced theirs."""
    append: Sequence[Addition] = ()


def plan_import(server: ModelOnServer, file: SpooledFile, taken_ids: Collection[str] = ()) -> Plan:
    """Returns the plan for a file, or raises FileError. A new import gets none of the `taken_ids`."""
    matcher = Matcher(server, file)
    overlaps = matcher.overlaps()
    rows = file.spool.rows
    known_start, known_stop = (overlaps[0].start, overlaps[-1].stop) if overlaps else (rows, rows)
    if (known_start, known_stop) != (0, rows):
        edits = EditDetector(matcher)
        if edits.is_reordered_copy():
            return Plan()
        if known_start and edits.was_recorded_with_other_columns():
            raise FileError(
                f"{file.title} seems to be recorded already, with other columns; "
                "to count it again, give another --version or a --name"
            )
        if overlaps and overlaps[-1].unfinished:
            known_stop = file.spool.end_of_group(known_stop)
        if (row := edits.find_known_row([(0, known_start), (known_stop, rows)])) is not None:
            raise _edited_copy(file, row)
    if overlaps:
        if (row := _first_insertion(file, overlaps)) is None:
            return _extend_imports(file, overlaps)
        if not all(matcher.can_replace(overlap.known) for overlap in overlaps):
            raise _edited_copy(file, row)
    return Plan(append=[Addition(_new_import(matcher, taken_ids), 0, 0, rows)])


def _first_insertion(file: SpooledFile, overlaps: list[Overlap]) -> int | None:
    """The first row at which new rows lie between recorded ones, or within a ranking group that is recorded."""
    for before, after in pairwise(overlaps):
        if before.stop < after.start:
            return before.stop
    if not file.columns.has_ids:
        for edge in (overlaps[0].start, overlaps[-1].stop):
            if 0 < edge < file.spool.rows and file.spool.end_of_group(edge - 1) > edge:
                return edge
    return None


def _extend_imports(file: SpooledFile, overlaps: list[Overlap]) -> Plan:
    """Adds the rows before the overlaps to the first one's import, and the rows after them to the last one's."""
    first, last = overlaps[0], overlaps[-1]
    prepend = [Addition(first.known, first.offset, 0, first.start)] if first.start else []
    append, stop = [], last.stop
    if last.unfinished:
        stop = file.spool.end_of_group(last.stop)
        only_held_ids = last.unfinished.batch.ids_expired or not file.columns.has_ids
        append.append(Addition(last.known, last.offset, last.stop, stop, True, only_held_ids))
    if stop < file.spool.rows:
        append.append(Addition(last.known, last.offset, stop, file.spool.rows))
    is_in_doubt = any(
        overlap.known.overwritten or not all(live.is_verified for live in overlap.live_ranges) for overlap in overlaps
    )
    # All the overlaps are sent again or none, since a later row of the file may correct an earlier one.
    resend = overlaps if file.columns.has_ids and (is_in_doubt or prepend) else []
    return Plan(prepend, resend, append)


def _new_import(matcher: Matcher, taken_ids: Collection[str]) -> Import:
    """Returns an empty import with an unused id.

    Two runs of one file choose the same id, so the server lets only one of them add each batch.
    """
    first_row = matcher.file.keys.first_row
    taken = {*taken_ids, *(candidate.known.id for candidate in matcher.candidates)}
    import_id = next((candidate.known.id for candidate in matcher.candidates if first_row in candidate.keys), "")
    while True:
        import_id = f"{hash_of(first_row, import_id):016x}"
        if import_id not in taken:
            return Import(id=import_id)


def _edited_copy(file: SpooledFile, row: int) -> FileError:
    subject = "Their ids have expired, so they" if file.columns.has_ids else "Rows without an --id"
    return FileError(
        f"{file.locate(row)}: this looks like an edited copy of a file that is already recorded. The two share rows "
        f"here and differ elsewhere. {subject} cannot be replaced; record the missing rows in a file of their own, "
        f"or {NAME_ADVICE}"
    )
