"""Query and History: reports that say which range they cover."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ...core import limits
from ...core.errors import InvalidInput
from ...core.report.report import Options, Report
from ..chunks.buckets import DAY, EVER, HOUR, MINUTE, ceiling, floor
from ..chunks.chunk_writer import finest_width
from ..models.model import order_list
from .plan import Chosen, select, select_slices, slice_summaries
from .reporting import report_on
from .selection import Selection, Span, by_version, grouped
from .snapshot import Snapshot

_MOST_STEPS = 5_000
_MOST_NUMBERS = 10_000_000


def query(view: Snapshot, selection: Selection, options: Options, by: Sequence[str] = ()) -> Report:
    if by and selection.slice:
        raise InvalidInput("give either a slice, or columns to break the report down by")
    limits.check_count("slice columns", len(by), limits.SLICE_COLUMNS)
    by_column = {column: select_slices(view, selection, column) for column in dict.fromkeys(by)}
    sliced = {column: slice_summaries(view, own) for column, own in by_column.items()}
    chosen = select(view, selection)
    options = replace(options, slice_orders={column: view.model.lists.get(order_list(column), []) for column in by})
    report = report_on(view, selection, chosen, options, sliced)
    report.covers = _covered(view, chosen, selection.column)
    for column, slices in report.slices.items():
        slices.covers = _covered(view, by_column[column], column)
    return report


def history(view: Snapshot, selection: Selection, step: float, options: Options) -> list[Report]:
    chosen = select(view, selection)
    found = chosen.labelled, chosen.predicted
    coarsest = max((part.width for own in found for part in own), default=finest_width(selection.column))
    if step <= 0 or step % coarsest:
        unit = {MINUTE: "minutes", HOUR: "hours", DAY: "days"}[coarsest]
        raise InvalidInput(
            f"the step must be a whole number of {unit}, since rows in this range are kept by {unit}. "
            "Minutes are kept for 2 hours and hours for 8 days, and slices start at hours"
        )
    width = int(step)
    labelled, predicted = (grouped(own, lambda part: floor(part.start, width)) for own in found)
    starts = range(min(labelled | predicted), max(labelled | predicted) + 1, width) if any(found) else range(0)
    limits.check_count("steps", len(starts), _MOST_STEPS)
    classes = max(len(view.model.reported_task(selection.version).class_names), 1)
    numbers = len(starts) * classes * (30 + 6 * options.curve_points)
    limits.check_count("numbers in one answer (steps by classes by curve points)", numbers, _MOST_NUMBERS)
    first, last, cutoff = chosen.span
    reports = []
    for start in starts:
        span = Span(max(start, first), min(start + width, last), cutoff)
        in_step = Chosen.of(by_version(labelled.get(start, [])), by_version(predicted.get(start, [])), span)
        reports.append(report_on(view, selection, in_step, options))
        reports[-1].covers = _covered(view, in_step, selection.column)
    return reports


def _covered(view: Snapshot, chosen: Chosen, column: str) -> tuple[int, int]:
    span, found = chosen.span, chosen.labelled + chosen.predicted
    end = span.end
    if end == EVER:
        end = max([ceiling(view.now, finest_width(column)), *(part.start + part.width for part in found)])
    if span.cutoff is not None:
        end = min(end, math.ceil(span.cutoff))
    start = min((part.start for part in found), default=end) if span.start == -EVER else span.start
    return min(start, end), end
