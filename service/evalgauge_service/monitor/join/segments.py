"""A segment stores joined rows of one version and bucket, so that their chunks can be made again after a correction."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.summary import codec
from ...core.summary.keys import DEFAULTED_ROWS, LABEL_DELAY, UNRETURNED_ROWS
from ...core.summary.sketch import Sketch
from ...core.summary.summary import Summary, Sums, merge
from ...store import Cursor, join_tables
from ...store.join_tables import Segment
from ..chunks.chunk_writer import summaries_of
from ..models.model import Model
from .payloads import layout_at, task_labels
from .ranking import UNRETURNED
from .tables import Table, concat, length, number_rows, split, take


class SliceKey(NamedTuple):
    column: str
    value: str


UNSLICED = SliceKey("", "")


def read_segments(cursor: Cursor, model: Model, segments: Sequence[Segment]) -> Table:
    stored = join_tables.segment_entries(cursor, model.id, [segment.id for segment in segments])
    return concat([codec.decode(data) for data in stored])


def summarise_segment(model: Model, kind: str, table: Table, columns: Sequence[str]) -> dict[SliceKey, Summary]:
    """Summarises a segment's rows for each value of the slice columns, and all together for the column ""."""
    found: dict[SliceKey, list[Summary]] = defaultdict(list)
    for code, stored in split(table, table["layout"]):
        layout = layout_at(model, code)
        task = layout.task.among(model.settings.classes)
        labels = task_labels(model, task, stored["label"]) if "label" in stored else np.zeros(length(stored), bool)
        groups = None
        if "group" in stored:
            # A scored group is written in one round, which tells it from one that had its name before that expired.
            groups = (
                number_rows(stored["group"], stored["round"]) if "label" in stored else number_rows(stored["group"])
            )
        rows = layout.unpack(model, stored["content"], labels, groups)
        if rows.weights is not None and not rows.weights.all():
            counted = rows.weights.nonzero()[0]
            stored, rows = take(stored, counted), rows.take(counted)
        for column in columns if rows.count else ():
            for value, summary in summaries_of(task, rows, kind, column):
                found[SliceKey(column, value)].append(summary)
        if "" in columns and "delay" in stored:
            found[UNSLICED].append(_label_timing(stored))
    return {key: merge(summaries) for key, summaries in found.items()}


def _label_timing(rows: Table) -> Summary:
    """Summarises how late the rows' labels were, and counts the rows that had no label or no prediction."""
    timing = DEFAULTED_ROWS.of(Sums(int(rows["defaulted"].sum()))) if "defaulted" in rows else Summary()
    if unreturned := int(np.count_nonzero(rows["delay"] == UNRETURNED)):
        timing |= UNRETURNED_ROWS.of(Sums(unreturned))
    delays = rows["delay"].compress(rows["delay"] >= 0)
    return timing | LABEL_DELAY.of(Sketch.of(delays.astype(np.float64), None)) if len(delays) else timing
