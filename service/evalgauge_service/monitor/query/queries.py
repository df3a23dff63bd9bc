"""Query, History and CompareVersions. Each report says which range of time it covers."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core import cancellation, limits
from ...core.analyses.candidates import check_names
from ...core.analyses.comparison import Comparison, compare_apart
from ...core.errors import InvalidInput, LimitExceeded
from ...core.report.report import Options, Report
from ...core.tasks.slices import Sliced, check_slice_count
from .. import kinds
from ..buckets import DAY, EVER, HOUR, MINUTE, Span, bucket_of, ceiling, floor, width_at
from ..models.model import order_list, slice_list
from ..summaries.contents import Subject
from ..summaries.groupings import BY_VERSION, COUNTING, BySlice, CountingSlices
from .extent import first_time, last_time
from .reporting import ReportInputs, check_version, inputs_of, report_on
from .selection import Selection, Spans, breakdown_of, labelled_kinds, one_slice, select, slice_subjects, spans_of
from .snapshot import Snapshot

_MOST_STEPS = 5_000
_MOST_NUMBERS = 10_000_000


def query(snapshot: Snapshot, selection: Selection, options: Options, by: Sequence[str] = ()) -> Report:
    if by and selection.slice:
        raise InvalidInput("give either a slice, or columns to break the report down by")
    limits.check_count("slice columns", len(by), limits.SLICE_COLUMNS)
    model, by = snapshot.model, list(dict.fromkeys(by))
    spans = _spans(snapshot, selection, by)
    _check_slice_count(snapshot, selection, by, spans.labelled)
    sliced = {
        column: Sliced(
            model.lists[slice_list(column)], breakdown_of(snapshot, selection, BySlice(column), spans.labelled)
        )
        for column in by
    }
    options = replace(options, slice_orders={column: model.lists.get(order_list(column), []) for column in by})
    report = report_on(model, selection, _inputs(snapshot, selection, spans), options, sliced)
    report.covers = _covered(snapshot, selection, spans)
    for slices in report.slices.values():
        slices.covers = report.covers
    return report


def history(snapshot: Snapshot, selection: Selection, step: float, options: Options) -> list[Report]:
    spans = _spans(snapshot, selection)
    parts = _parts(snapshot, selection, spans)
    first, last = first_time(snapshot, parts), last_time(snapshot, parts)
    widths = [
        chunk.width for subject, span in parts for chunk in snapshot.contents.chunks(subject, span.start, span.stop)
    ]
    coarsest = max([MINUTE if first is None else width_at(first, snapshot.now), *widths])
    if step <= 0 or step % coarsest:
        unit = {MINUTE: "minutes", HOUR: "hours", DAY: "days"}[coarsest]
        raise InvalidInput(
            f"the step must be a whole number of {unit}, since rows in this range are kept by {unit}. "
            "Minutes are kept for 2 hours and hours for 8 days"
        )
    width = int(step)
    starts = range(0) if first is None or last is None else range(floor(first, width), floor(last, width) + 1, width)
    limits.check_count("steps", len(starts), _MOST_STEPS)
    classes = max(len(snapshot.model.reported_task(selection.version).class_names), 1)
    numbers = len(starts) * classes * (30 + 6 * options.curve_points)
    limits.check_count("numbers in one answer (steps by classes by curve points)", numbers, _MOST_NUMBERS)
    reports, has_rows = [], []
    for start in starts:
        cancellation.check()
        in_step = Spans(*(Span(max(start, span.start), min(start + width, span.end), span.cutoff) for span in spans))
        inputs = _inputs(snapshot, selection, in_step)
        reports.append(report_on(snapshot.model, selection, inputs, options))
        reports[-1].covers = _covered(snapshot, selection, in_step)
        has_rows.append(bool(inputs.summary or (inputs.recorded and inputs.recorded.labelling.predictions)))
    # The first or the last row that was found may have been taken back by a correction.
    filled = np.flatnonzero(has_rows)
    return reports[filled[0] : filled[-1] + 1] if len(filled) else []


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


def _spans(snapshot: Snapshot, selection: Selection, by: Sequence[str] = ()) -> Spans:
    columns = selection.slice[:1] if selection.slice else by
    for column in columns:
        snapshot.model.check_slice_column(column)
    return spans_of(snapshot, selection, columns)


def _inputs(snapshot: Snapshot, selection: Selection, spans: Spans) -> ReportInputs:
    if not selection.slice:
        return inputs_of(snapshot, selection, select(snapshot, selection, spans))
    grouping = one_slice(snapshot.model, *selection.slice)
    assert grouping.only_code is not None
    return ReportInputs(breakdown_of(snapshot, selection, grouping, spans.labelled).summary(grouping.only_code))


def _check_slice_count(snapshot: Snapshot, selection: Selection, by: Sequence[str], span: Span) -> None:
    """Refuses a report on too many slices before they are summarised. Only the values that have rows count."""
    model = snapshot.model
    task = model.reported_task(selection.version)
    try:
        check_slice_count(task, sum(len(model.lists[slice_list(column)]) for column in by))
    except LimitExceeded:
        slices = 0
        for column in by:
            subjects = (
                Subject(kind, CountingSlices(column), selection.version) for kind in labelled_kinds(model, selection)
            )
            slices += len(COUNTING.merge([snapshot.read(subject, span) for subject in subjects]))
        check_slice_count(task, slices)


def _parts(snapshot: Snapshot, selection: Selection, spans: Spans) -> list[tuple[Subject, Span]]:
    """Returns each subject that a selection's report reads, with its span."""
    model = snapshot.model
    if selection.slice:
        return [(it, spans.labelled) for it in slice_subjects(model, selection, one_slice(model, *selection.slice))]
    labelled = [
        (Subject(kind, BY_VERSION, selection.version), spans.labelled) for kind in labelled_kinds(model, selection)
    ]
    return [*labelled, (Subject(kinds.OUTPUTS, BY_VERSION, selection.version), spans.predicted)]


def _covered(snapshot: Snapshot, selection: Selection, spans: Spans) -> tuple[int, int]:
    """Returns the start and the end of the range that a report covers. Open ends close at the buckets of its rows."""
    (start, end, cutoff), now, parts = spans.labelled, snapshot.now, _parts(snapshot, selection, spans)
    if end == EVER:
        end = ceiling(now, MINUTE)
        last = last_time(snapshot, [(subject, span._replace(start=floor(now, MINUTE))) for subject, span in parts])
        end = end if last is None else max(end, floor(last, MINUTE) + MINUTE)
    if cutoff is not None:
        end = min(end, math.ceil(cutoff))
    if start == -EVER:
        first = first_time(snapshot, parts)
        start = end if first is None else bucket_of(first, now)[0]
    return min(start, end), end
