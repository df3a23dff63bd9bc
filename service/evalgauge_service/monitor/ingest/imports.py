"""Keeps track of imports as their batches are recorded, and finds them again by their fingerprints.

An import is the server's record of the rows of one file. A fingerprint is a hash that the sender made of some rows.
"""

from typing import NamedTuple

import numpy as np

from ...core import limits
from ...core.errors import Conflict, Fault, InvalidInput, quote
from ...core.numeric.arrays import Array, rows_by_code, run_lengths, run_starts
from ...store import Cursor, imports
from ..models.model import Model

FINGERPRINT = np.dtype([("value", "<u8"), ("position", "<i8")])
LONGEST_RANGE = 2**22
_MOST_SOUGHT = 2**20
_MOST_STORED = 2**16
_LONGEST_DIGEST, _LONGEST_CHECKSUMS = 64, 2**20
_FARTHEST_POSITION = 2**60
_IMPORTS_PER_FINGERPRINT = 64
_FILTER_SIZE = 2**22


class ImportStep(NamedTuple):
    """What a batch of rows means for its import. The proto's message of this name describes the fields."""

    import_id: str
    columns: imports.Columns
    batch: imports.Batch | None
    batch_number: int
    fingerprints: Array
    only_held_ids: bool
    restores: bool


class ImportMatch(NamedTuple):
    """An import that has some of the fingerprints that were sought."""

    found: imports.Import
    overwritten: bool
    fingerprints: Array


def check_step(step: ImportStep, has_ids: bool) -> None:
    limits.check_name("the import's id", step.import_id)
    limits.check_count("fingerprints in one batch", len(step.fingerprints), _MOST_STORED)
    if step.only_held_ids and not has_ids:
        raise InvalidInput("only_held_ids is set, but the batch has no ids")
    if step.batch:
        limits.check_count("bytes of digest", len(step.batch.digest), _LONGEST_DIGEST)
        limits.check_count("bytes of checksums", len(step.batch.checksums), _LONGEST_CHECKSUMS)
        if not step.batch.row_count:
            raise InvalidInput("the import's batch has no rows")


def write_step(cursor: Cursor, model: Model, step: ImportStep, now: float, last_row: float) -> None:
    """Notes the batch in its import. Call it in the transaction that stores the rows."""
    imports.note_write(cursor, model.id, step.import_id, step.columns, int(last_row), step.restores)
    if not (batch := step.batch):
        return
    start, end, batches = imports.extent(cursor, model.id, step.import_id)
    if step.batch_number != batches:
        cause = f"import {quote(step.import_id)} has {batches:,} batches, not {step.batch_number:,}"
        raise Conflict(Fault("import_moved_on", cause))
    if not start - batch.row_count <= batch.start <= end:
        raise InvalidInput(f"the batch does not border on the import's rows, which are from {start:,} to {end:,}")
    if step.columns.has_ids:
        batch = batch._replace(ids_expire=int(now + model.settings.label_wait))
    imports.add_batch(cursor, model.id, step.import_id, batch, step.fingerprints.tobytes())


def batches_within(cursor: Cursor, model: Model, import_id: str, start: int, end: int) -> list[imports.Batch]:
    if not -_FARTHEST_POSITION <= start <= end <= _FARTHEST_POSITION:
        raise InvalidInput(f"{start:,} to {end:,} is not a range of an import's rows")
    limits.check_count("rows in one range", end - start, LONGEST_RANGE)
    return imports.batches_within(cursor, model.id, import_id and limits.check_name("the id", import_id), start, end)


def find_imports(cursor: Cursor, model: Model, sought: Array) -> list[ImportMatch]:
    """Returns the imports that have any of the fingerprints, newest first.

    It reads all the model's fingerprints, since an index of them would cost more than they do.
    """
    limits.check_count("fingerprints", len(sought), _MOST_SOUGHT)
    newest_first = imports.of_model(cursor, model.id)
    if not (newest_first and len(sought)):
        return []
    hits, ranks = _hits(cursor, model, sought, {found.id: rank for rank, found in enumerate(newest_first)})
    if not len(hits):
        return []
    # Within a fingerprint, hits are in order of import.
    starts = run_starts(hits["value"])
    lengths = run_lengths(starts, len(hits))
    is_kept = np.arange(len(hits)) - np.repeat(starts, lengths) < _IMPORTS_PER_FINGERPRINT - 1
    is_kept[starts + lengths - 1] = True
    hits, ranks = hits[is_kept], ranks[is_kept]
    last_writers = _last_writers(newest_first)
    return [
        ImportMatch(newest_first[rank], _is_overwritten(newest_first[rank], last_writers), hits[index])
        for rank, index in sorted(rows_by_code(ranks), key=lambda pair: pair[0])
    ]


def _hits(cursor: Cursor, model: Model, sought: Array, rank_of: dict[str, int]) -> tuple[Array, Array]:
    """Returns the last stored copy of each sought fingerprint in each import, and that import's rank.

    They are sorted by fingerprint and then by rank.
    """
    sought = np.sort(sought)
    # Most stored fingerprints are not sought, and a table of low bits rules them out faster than a search does.
    may_be_sought = np.zeros(_FILTER_SIZE, bool)
    may_be_sought[sought % _FILTER_SIZE] = True
    pages, owners = [np.empty(0, FINGERPRINT)], [np.empty((0, 2), np.int64)]
    for page in imports.fingerprints(cursor, model.id):
        stored = np.frombuffer(b"".join(data for _, _, data in page), FINGERPRINT)
        found = may_be_sought[stored["value"] % _FILTER_SIZE].nonzero()[0]
        values = stored["value"][found]
        found = found[sought.take(sought.searchsorted(values), mode="clip") == values]
        ends = np.cumsum([len(data) // FINGERPRINT.itemsize for _, _, data in page])
        batches = np.array([(rank_of[import_id], number) for import_id, number, _ in page])
        pages.append(stored[found])
        owners.append(batches[ends.searchsorted(found, "right")])
    hits, (ranks, numbers) = np.concatenate(pages), np.concatenate(owners).T
    order = np.lexsort((-numbers, ranks, hits["value"]))
    hits, ranks = hits[order], ranks[order]
    is_first = np.ones(len(hits), bool)
    is_first[1:] = (hits["value"][1:] != hits["value"][:-1]) | (ranks[1:] != ranks[:-1])
    return hits[is_first], ranks[is_first]


def _last_writers(known: list[imports.Import]) -> list[imports.Import]:
    """Returns the last two imports that wrote labels by id, and the last two that wrote outputs.

    Two are needed, since one of them may be the import that is asked about.
    """
    by_id = sorted((found for found in known if found.has_ids), key=lambda found: -found.written)
    return [found for found in by_id if found.has_labels][:2] + [found for found in by_id if found.has_outputs][:2]


def _is_overwritten(found: imports.Import, last_writers: list[imports.Import]) -> bool:
    return any(
        other.id != found.id
        and other.written > found.intact_since
        and ((other.has_labels and found.has_labels) or (other.has_outputs and found.has_outputs))
        for other in last_writers
    )
