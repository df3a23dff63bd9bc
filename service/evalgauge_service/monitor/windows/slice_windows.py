"""Measures the largest slices in each window, for their gauges."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ...core.metrics.context import DEFAULT_CONFIDENCE, MetricContext, SliceContexts
from ...core.metrics.registry import measure, names_of
from ...core.numeric.arrays import Array
from ...core.numeric.intervals import Estimate
from ...core.summary.breakdown import Breakdown
from ...core.summary.summary import ROWS, Summary, without_error_bounds
from ...store import chunks
from ..chunks.buckets import HOUR, bucket_of
from ..query.selection import Selection, labelled_span, select_slices, slice_summaries
from ..query.snapshot import Snapshot

SLICE_VALUES_SHOWN = 50


class SliceWindow(NamedTuple):
    window: str
    column: str
    value: str
    rows: float
    metrics: dict[str, Estimate]


class SliceWindows(NamedTuple):
    """The slices are in the order that a limit keeps them: by column, largest value first."""

    labels: list[tuple[str, str, str]]  # the window, the column and the value
    rows: Array
    metrics: dict[str, Array]  # each of shape (3, slices): value, low and high. NaN is undefined
    values_omitted: int


@np.errstate(all="ignore")
def read_slice_windows(snapshot: Snapshot, selections: Mapping[str, Selection]) -> SliceWindows:
    """`selections` has a selection for each window, the longest first."""
    shown, omitted = list[SliceWindow](), 0
    for column in snapshot.model.slice_columns if selections else ():
        start = labelled_span(snapshot.model, next(iter(selections.values())), snapshot.now, column).start
        values = chunks.largest_values(
            snapshot.cursor, snapshot.model.id, column, bucket_of(start, snapshot.now, HOUR)[0]
        )
        omitted += len(values[SLICE_VALUES_SHOWN:])
        by_window = [_read(snapshot, *window, column, values[:SLICE_VALUES_SHOWN]) for window in selections.items()]
        shown += [window for of_value in zip(*by_window, strict=True) for window in of_value]
    metrics = {
        name: np.array([it.metrics.get(name, Estimate(*[np.nan] * 4))[:4] for it in shown]).T[[0, 2, 3]]
        for name in dict.fromkeys(name for it in shown for name in it.metrics)
    }
    return SliceWindows([it[:3] for it in shown], np.array([it.rows for it in shown]), metrics, omitted)


def _read(
    snapshot: Snapshot, window: str, selection: Selection, column: str, values: list[str]
) -> Iterator[SliceWindow]:
    by_value = slice_summaries(snapshot, select_slices(snapshot, selection, column, values), window)
    summaries = [without_error_bounds(by_value.get(value, Summary())) for value in values]
    task, breakdown = snapshot.model.shared_task, Breakdown.of_summaries(dict(enumerate(summaries)))
    metrics = SliceContexts(task, breakdown, DEFAULT_CONFIDENCE).gather(_metrics_of_each)
    by_code, [empty] = (
        dict(zip(breakdown.codes.tolist(), metrics, strict=True)),
        _metrics_of_each(MetricContext(task, Summary())),
    )
    for code, (value, summary) in enumerate(zip(values, summaries, strict=True)):
        yield SliceWindow(window, column, value, summary.count(ROWS), by_code.get(code, empty))


def _metrics_of_each(context: MetricContext) -> list[dict[str, Estimate]]:
    numbers = {name: np.column_stack(measure(context, name)[:4]).tolist() for name in names_of(context)}
    return [
        {name: Estimate(*fields) for name, fields in zip(numbers, of_slice, strict=True)}
        for of_slice in zip(*numbers.values(), strict=True)
    ]
