"""Stores the rows that do not go through the join, and the counts of skipped rows. Neither can be corrected."""

import random

import numpy as np

from ...core.columns.rows import Rows
from ...core.numeric.arrays import rows_by_code
from ...core.summary.keys import INVALID_ROWS
from ...core.summary.summary import Sums
from .. import kinds
from ..buckets import MINUTE, bucket_codes, floor, to_minutes
from ..models.model import LAYOUTS
from ..segments.payloads import PayloadLayout, shared_labels, without_slices
from ..segments.tables import Table
from ..summaries.change import Change
from ..summaries.groupings import BY_VERSION
from .intake import Intake

_PAYLOAD_BYTES_AT_ONCE = 32 * 2**20


def add_final_rows(change: Change, intake: Intake) -> None:
    rows, kind = intake.checked.counted(), kinds.COMPLETE if intake.has_labels else kinds.OUTPUTS
    layout = PayloadLayout.of(intake.version, intake.checked.task, rows)
    # A ranking group must stay whole.
    step = max(rows.count if rows.groups is not None else _PAYLOAD_BYTES_AT_ONCE // layout.dtype().itemsize, 1)
    for start in range(0, rows.count, step):
        some = rows if rows.count <= step else rows.take(np.arange(start, min(start + step, rows.count)))
        change.add_final_rows(kind, _table(change, intake, layout, some))


def add_skipped_rows(change: Change, intake: Intake) -> None:
    """Counts each skipped row at its time if that is valid, or else at its arrival."""
    checked = intake.checked
    if checked.bad is None:
        return
    times = np.full(checked.skipped, change.now)
    if checked.rows.times is not None:
        times = np.nan_to_num(checked.rows.times[checked.bad], nan=change.now)
    codes = bucket_codes(times, change.now)
    for _, index in rows_by_code(np.zeros(len(times), int) if codes is None else codes):
        count = {intake.version: INVALID_ROWS.of(Sums(len(index)))}
        change.add_chunk(kinds.COMPLETE, BY_VERSION, intake.version, times[index[0]], count)


def _table(change: Change, intake: Intake, layout: PayloadLayout, rows: Rows) -> Table:
    model = change.model
    table = {
        "time": np.full(rows.count, float(floor(change.now, MINUTE))) if rows.times is None else to_minutes(rows.times),
        "layout": np.full(rows.count, model.codes(LAYOUTS)[layout.to_json()], np.int32),
        "deadline": np.zeros(rows.count, np.uint32),
        "content": layout.pack(model, rows),
    }
    if intake.has_labels:
        table["label"] = shared_labels(model, intake.checked.task, rows.labels)
    else:
        table["content"] = without_slices(model, table["layout"], table["content"])
    if rows.groups is not None:
        # Equal codes in two batches are two groups. The low bits stay free for telling layouts apart.
        table["group"] = (rows.groups.astype(np.uint64) << np.uint64(24)) + np.uint64(random.getrandbits(64))
    return table
