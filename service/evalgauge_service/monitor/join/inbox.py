"""The inbox keeps acknowledged batches until a round joins them. A *record* is one stored piece of a batch.

An entry is one prediction or one label. Entries are kept in tables, one for each of `LISTS`, with these columns:

    key, check  the two halves of the id's hash. In ranking they are the group's, and `item` tells its rows apart
    time        the row's time
    content     a label, or a prediction's payload
    layout      for a prediction, the code of its payload's layout
    complete    for a prediction, whether its label came with it
    latest      the latest time at which the same content was sent
    record      which record of the work batch the entry came from
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.summary import codec
from ..chunks.buckets import ceiling, floor
from ..models.model import Model
from .payloads import widest_payload
from .tables import Table, concat, length, row_bytes, take

PREDICTIONS, LABELS = "predictions", "labels"
# Only ranking uses these. A loose label was sent without its group. An alias says which group an id was last in.
ALIASES, LOOSE_LABELS = "aliases", "loose_labels"
LISTS = (PREDICTIONS, LABELS, ALIASES, LOOSE_LABELS)

# A round's memory is about ten times its work batch.
WORK_BATCH_BYTES = 16 * 2**20
_BYTES_PER_RECORD = 4 * 2**20
# Ids expire in steps, so that a work batch has one deadline and waiting rows are counted under few deadlines.
_STEPS_PER_WAIT = 1_000
_ONLY_HELD_IDS = "only_held_ids"


class WorkBatch(NamedTuple):
    """The entries that one round takes from the inbox."""

    entries: dict[str, Table]  # by list
    records: int  # how many it takes whole
    rest: bytes | None  # what is left of the next record, if it takes only some of that one's rows
    time: float  # ids that had expired by then are gone
    deadline: int  # when its new ids expire
    only_held_ids: bool  # whether to drop the entries whose ids are not in the index yet


def encode_records(model: Model, tables: dict[str, Table], now: float, only_held_ids: bool) -> list[bytes]:
    """Encodes a batch's tables, by list. A large batch makes several records, so that no round needs it whole."""
    if not tables:
        return []
    rows = max(map(length, tables.values()))
    step = max(_BYTES_PER_RECORD // sum(map(row_bytes, tables.values())), 1)
    record = {"arrived": now, "wait": model.settings.label_wait} | tables
    if only_held_ids:
        record[_ONLY_HELD_IDS] = 1
    return [codec.encode(_some_rows(record, slice(start, start + step))) for start in range(0, rows, step)]


def read_work_batch(model: Model, records: Sequence[memoryview], expired_until: float) -> WorkBatch:
    """Decodes the oldest entries that fit in one round and whose ids expire at the same time, their *deadline*.

    Ids expire by when their rows arrived, not by when they are joined, and stay expired if the clock goes back.
    """
    first = codec.decode(records[0])
    wait, time = first["wait"], max(first["arrived"], expired_until)
    step = max(int(wait) // _STEPS_PER_WAIT, 1)
    step_end, most_rows = floor(time, step) + step, WORK_BATCH_BYTES // max(widest_payload(model), 1) + 1
    taken, rows, rest = [], 0, None
    for record in map(codec.decode, records):
        if rows == most_rows or record["wait"] != wait or record["arrived"] >= step_end:
            break
        if record.get(_ONLY_HELD_IDS) != first.get(_ONLY_HELD_IDS):
            break
        size, room = max(length(record.get(name, {})) for name in LISTS), most_rows - rows
        if size > room:
            record, rest = _some_rows(record, slice(room)), codec.encode(_some_rows(record, slice(room, None)))
        taken.append(record)
        rows += min(size, room)
    entries = {}
    for name in LISTS:
        tables = [record.get(name, {}) for record in taken]
        entries[name] = table = concat(tables)
        if table:
            table["latest"] = table["time"]
            table["record"] = np.repeat(np.arange(len(tables), dtype=np.int32), list(map(length, tables)))
    return WorkBatch(
        entries, len(taken) - bool(rest), rest, time, ceiling(step_end + wait, step), _ONLY_HELD_IDS in first
    )


def _some_rows(record: dict[str, Any], rows: slice) -> dict[str, Any]:
    return record | {name: take(record[name], rows) for name in LISTS if name in record}
