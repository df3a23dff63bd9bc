"""Query, History and CompareVersions. Each report says which range of time it covers."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ...core import limits
from ...core.analyses.candidates import check_names
from ...core.analyses.comparison import Comparison, compare_apart
from ...core.errors import InvalidInput
from ...core.report.report import Options, Report
from ..chunks.buckets import DAY, EVER, HOUR, MINUTE, Span, ceiling, floor
from ..chunks.chunk_writer import finest_width
from ..models.model import order_list
from .reporting import check_version, report_on
from .selection import Selected, Selection, select, select_slices, slice_summaries
from .snapshot import Snapshot, by_version, grouped

_MOST_STEPS = 5_000
_MOST_NUMBERS = 10_000_000


def query(snapshot: Snapshot, selection: Selection, options: Options, by: Sequence[str] = ()) -> Report:
    if by and selection.slice:
        raise InvalidInput("give either a slice, or columns to break the report down by")
    limits.check_count("slice columns", len(by), limits.SLICE_COLUMNS)
    by_column = {column: select_slices(snapshot, selection, column) for column in dict.fromkeys(by)}
    sliced = {column: slice_summaries(snapshot, of_column) for column, of_column in by_column.items()}
    selected = select(snapshot, selection)
    options = replace(options, slice_orders={column: snapshot.model.lists.get(order_list(column), []) for column in by})
    report = report_on(snapshot, selection, selected, options, sliced)
    report.covers = _covered(snapshot, selected, selection.column)
    for column, slices in report.slices.items():
        slices.covers = _covered(snapshot, by_column[column], column)
    return report


def history(snapshot: Snapshot, selection: Selection, step: float, options: Options) -> list[Report]:
    selected = select(snapshot, selection)
    found = selected.labelled, selected.predicted
    coarsest = max((chunk.width for chunks in found for chunk in chunks), default=finest_width(selection.column))
    if step <= 0 or step % coarsest:
        unit = {MINUTE: "minutes", HOUR: "hours", DAY: "days"}[coarsest]
        raise InvalidInput(
            f"the step must be a whole number of {unit}, since rows in this range are kept by {unit}. "
            "Minutes are kept for 2 hours and hours for 8 days, and slices start at hours"
        )
    width = int(step)
    labelled, predicted = (grouped(chunks, lambda chunk: floor(chunk.start, width)) for chunks in found)
    starts = range(min(labelled | predicted), max(labelled | predicted) + 1, width) if any(found) else range(0)
    limits.check_count("steps", len(starts), _MOST_STEPS)
    classes = max(len(snapshot.model.reported_task(selection.version).class_names), 1)
    numbers = len(starts) * classes * (30 + 6 * options.curve_points)
    limits.check_count("numbers in one answer (steps by classes by curve points)", numbers, _MOST_NUMBERS)
    first, last, cutoff = selected.span
    reports = []
    for start in starts:
        span = Span(max(start, first), min(start + width, last), cutoff)
        in_step = Selected.of(by_version(labelled.get(start, [])), by_version(predicted.get(start, [])), span)
        reports.append(report_on(snapshot, selection, in_step, options))
        reports[-1].covers = _covered(snapshot, in_step, selection.column)
    return reports


def check_comparison(versions: Sequence[str], selection: Selection) -> None:
    check_names("version", versions)
    if selection.version:
        raise InvalidInput("selection: leave its version empty, and list the versions to compare")


def compare_versions(
    snapshot: Snapshot, versions: Sequence[str], selection: Selection, options: Options, metric: str
) -> Comparison:
    for version in versions:
        check_version(snapshot.model, version)
    options = replace(options, for_comparison=True)
    reports = {version: query(snapshot, replace(selection, version=version), options) for version in versions}
    return compare_apart(reports, metric)


def _covered(snapshot: Snapshot, selected: Selected, column: str) -> tuple[int, int]:
    """Returns the start and the end of the range that a report covers. Open ends close at the selected chunks."""
    span, found = selected.span, selected.labelled + selected.predicted
    end = span.end
    if end == EVER:
        end = max([ceiling(snapshot.now, finest_width(column)), *(chunk.start + chunk.width for chunk in found)])
    if span.cutoff is not None:
        end = min(end, math.ceil(span.cutoff))
    start = min((chunk.start for chunk in found), default=end) if span.start == -EVER else span.start
    return min(start, end), end
