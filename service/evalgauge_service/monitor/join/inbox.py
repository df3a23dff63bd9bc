"""The inbox keeps acknowledged batches until a round joins them. A *record* is one stored piece of a batch.

An entry is one prediction or one label. Entries are kept in tables, one for each of `LISTS`, with these columns:

    key, check  the two halves of the id's hash. In ranking they are the group's, and `item` tells its rows apart
    time        the row's time
    content     a label, or a prediction's payload
    layout      for a prediction, the code of its payload's layout
    complete    for a prediction, whether its label came with it
    latest      the latest time at which the same content was sent. Of two entries, the later by this time stands
    record      which record of the work batch the entry came from
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...store import Cursor, blobs
from ...store.blobs import NewBlobs
from ...store.inbox import Record
from ...store.progress import Progress
from ..buckets import MINUTE, ceiling, floor
from ..models.model import Model
from ..segments import packing
from ..segments.payloads import widest_payload
from ..segments.tables import Table, length, row_bytes, take

PREDICTIONS, LABELS = "predictions", "labels"
# Only ranking uses these. A loose label was sent without its group. An alias says which group an id was last in.
ALIASES, LOOSE_LABELS = "aliases", "loose_labels"
LISTS = (PREDICTIONS, LABELS, ALIASES, LOOSE_LABELS)

# A round's memory is about ten times its work batch.
WORK_BATCH_BYTES = 12 * 2**20
_WORK_BATCH_RECORDS = 4_000
_BYTES_PER_RECORD = 4 * 2**20
# Ids expire in steps, so that a work batch has one deadline and waiting rows are counted under few deadlines.
_STEPS_PER_WAIT = 1_000
# Clocks that differ by up to this much do not change the order of batches without times.
_CLOCK_SKEW = 10 * MINUTE


class WorkBatch(NamedTuple):
    """The entries that one round takes from the inbox."""

    records: list[Record]  # as they are after the round. Only the last may have rows left
    time: float  # ids that had expired by then are gone
    deadline: int  # when its new ids expire
    last_arrival: float
    entries: dict[str, Table]  # by list

    @property
    def only_held_ids(self) -> bool:
        return bool(self.records[0].only_held_ids)


def new_records(new_blobs: NewBlobs, tables: dict[str, Table], template: Record) -> list[Record]:
    """Stores a batch's tables, by list. A large batch makes several records, so that no round needs it whole."""
    rows, each_row = length(next(iter(tables.values()), {})), sum(map(row_bytes, tables.values()))
    step, records = max(_BYTES_PER_RECORD // max(each_row, 1), 1), []
    for start in range(0, rows, step):
        some = tables if rows <= step else {name: take(it, slice(start, start + step)) for name, it in tables.items()}
        blob_id = new_blobs.add(packing.encode(some))
        records.append(template._replace(id=blob_id, row_count=min(step, rows - start), row_bytes=each_row))
    return records


def records_that_fit(model: Model, pending: Sequence[Record], expired_until: float) -> list[tuple[Record, int]]:
    """Chooses the oldest records that fit in one round and whose ids expire together, and how many rows of each."""
    first, chosen, room = pending[0], list[tuple[Record, int]](), WORK_BATCH_BYTES
    step_end = _end_of_step(first, expired_until)
    # A narrow label brings up a wide prediction.
    payload = widest_payload(model)
    for record in pending[:_WORK_BATCH_RECORDS]:
        is_alike = (record.label_wait, record.only_held_ids) == (first.label_wait, first.only_held_ids)
        if room <= 0 or record.arrived >= step_end or not is_alike:
            break
        each_row = max(record.row_bytes, payload)
        chosen.append((record, min(record.row_count - record.rows_taken, room // each_row + 1)))
        room -= chosen[-1][1] * each_row
    return chosen


def read_work_batch(
    cursor: Cursor, model: Model, chosen: Sequence[tuple[Record, int]], progress: Progress
) -> WorkBatch:
    """Decodes the chosen rows.

    Ids expire by when their rows arrived, not by when they are joined, and stay expired if the clock goes back.
    """
    records = [record for record, _ in chosen]
    stored = blobs.read(cursor, model.id, [record.id for record in records])
    decoded, lists_in = packing.decode(stored), list(map(packing.names_in, stored))
    # A batch that was acknowledged after another is the later one, whatever its replica's clock said.
    last_arrival, at_least = progress.last_arrival, []
    for record in records:
        if not 0 < last_arrival - record.arrived < _CLOCK_SKEW:
            last_arrival = record.arrived
        at_least.append(-np.inf if record.has_times else last_arrival)
    entries: dict[str, Table] = {name: {} for name in LISTS}
    for name, table in decoded.items():
        sizes = [record.row_count * (name in lists) for record, lists in zip(records, lists_in, strict=True)]
        table["record"] = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        # Of an id's aliases the last to arrive stands, so they all keep their one time.
        table["latest"] = table["time"] if name == ALIASES else np.maximum(table["time"], np.repeat(at_least, sizes))
        if any(rows < record.row_count for record, rows in chosen):
            firsts = np.cumsum(sizes) - sizes + [record.rows_taken for record in records]
            places = np.arange(length(table)) - firsts.take(table["record"])
            table = take(table, (places >= 0) & (places < np.take([rows for _, rows in chosen], table["record"])))
        entries[name] = table
    first = records[0]
    deadline = ceiling(_end_of_step(first, progress.expired_until) + first.label_wait, _step(first))
    taken = [record._replace(rows_taken=record.rows_taken + rows) for record, rows in chosen]
    return WorkBatch(taken, max(first.arrived, progress.expired_until), deadline, last_arrival, entries)


def _step(record: Record) -> int:
    return max(int(record.label_wait) // _STEPS_PER_WAIT, 1)


def _end_of_step(record: Record, expired_until: float) -> int:
    return floor(max(record.arrived, expired_until), _step(record)) + _step(record)
