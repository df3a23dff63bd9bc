"""Measures the largest slices in each window, for their gauges. All columns and windows share one stack."""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from ...core.metrics.context import DEFAULT_CONFIDENCE, SliceContexts
from ...core.metrics.registry import measure, names_of
from ...core.numeric.arrays import Array
from ...core.summary.breakdown import Breakdown
from ..models.model import slice_list
from ..query.selection import Selection, breakdown_of, spans_of
from ..query.snapshot import Snapshot
from ..summaries.groupings import BySlice

SLICE_VALUES_SHOWN = 50


class SliceWindows(NamedTuple):
    """The slices are in the order that a limit keeps them: by column, largest value first."""

    labels: list[tuple[str, str, str]]  # the window, the column and the value
    rows: Array
    metrics: dict[str, Array]  # each of shape (3, slices): value, low and high. NaN is undefined
    values_omitted: int
    unmeasured: int  # about how many more slices there are, past the number that was asked for


@np.errstate(all="ignore")
def read_slice_windows(snapshot: Snapshot, selections: Mapping[str, Selection], most_slices: int) -> SliceWindows:
    """`selections` has a selection for each window, the longest first. A value in each window is one slice."""
    labels, parts, omitted, unmeasured = list[tuple[str, str, str]](), [], 0, 0
    for column in snapshot.model.slice_columns if selections else ():
        names, shown = snapshot.model.lists[slice_list(column)], np.zeros(0, np.intp)
        if (room := -(-(most_slices - len(labels)) // len(selections))) <= 0:
            omitted += max(len(names) - SLICE_VALUES_SHOWN, 0)
            unmeasured += min(len(names), SLICE_VALUES_SHOWN) * len(selections)
            continue
        for window, selection in enumerate(selections.values()):
            span = spans_of(snapshot, selection, [column]).labelled
            breakdown = breakdown_of(snapshot, selection, BySlice(column), span)
            if not window:
                codes = breakdown.codes.tolist()
                ranked = sorted(zip((-breakdown.rows).tolist(), map(names.__getitem__, codes), codes, strict=True))
                shown = np.array([code for *_, code in ranked[: min(room, SLICE_VALUES_SHOWN)]], np.intp)
                omitted += len(ranked[SLICE_VALUES_SHOWN:])
                unmeasured += len(ranked[room:SLICE_VALUES_SHOWN]) * len(selections)
            places = np.zeros(len(names), np.intp)
            places[shown] = len(labels) + window + len(selections) * np.arange(len(shown))
            parts.append(breakdown.only(np.sort(shown)).without_error_bounds().renumbered(places))
        labels += [(window, column, names[code]) for code, window in product(shown.tolist(), selections)]
    together, rows, metrics = Breakdown.merge(parts), np.zeros(len(labels)), dict[str, Array]()
    rows[together.codes] = together.rows
    for positions, context in SliceContexts(snapshot.model.shared_task, together, DEFAULT_CONFIDENCE).stacks:
        places = together.codes.take(positions)
        for name in names_of(context):
            if name not in metrics:
                metrics[name] = np.full((3, len(labels)), np.nan)
            value, _, low, high, *_ = measure(context, name)
            metrics[name][0, places], metrics[name][1, places], metrics[name][2, places] = value, low, high
    return SliceWindows(labels, rows, metrics, omitted, unmeasured)
