"""Reports on recorded rows, for queries and gauges alike."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from ..core import limits
from ..core.drift import DRIFT_MEASURES
from ..core.errors import InvalidInput, listing, quote
from ..core.estimates import Estimate
from ..core.outputs import outputs_of
from ..core.report import Options, Report, make_report
from ..core.running import Compared, Labelling, Running
from ..core.summary import ASIDE, FULL_POINTS, LABEL_DELAY, SLICE_POINTS, Summary, counter, fold, merge, without_errors
from ..store.parts import Part
from . import kinds
from .buckets import DAY, EVER, HOUR, MINUTE, ceiling, floor, width_at
from .filing import finest_width
from .model import NO_VERSION
from .selection import Selection, Span, choose, labelled_kinds, labelled_span, span_of
from .view import View

_Key = TypeVar("_Key")

_MOST_STEPS = 5_000
_MOST_NUMBERS = 10_000_000
_VERSIONS_UNFOLDED = 8
_MINOR_VERSIONS = 20


class Chosen(NamedTuple):
    labelled: list[Part]
    predicted: list[Part]  # of kinds.PREDICTED; none for a slice
    span: Span

    def by_version(self) -> dict[str, "Chosen"]:
        """In order of name. Skipped labels are under NO_VERSION."""
        labelled, predicted = (grouped(parts, lambda part: part.version) for parts in self[:2])
        return {
            it: Chosen(labelled.get(it, []), predicted.get(it, []), self.span) for it in sorted(labelled | predicted)
        }


def query(view: View, selection: Selection, options: Options, by: Sequence[str] = ()) -> Report:
    if by and selection.slice:
        raise InvalidInput("give either a slice, or columns to break the report down by")
    limits.check_count("slice columns", len(by), limits.SLICE_COLUMNS)
    sliced = {column: slice_summaries(view, selection, column) for column in dict.fromkeys(by)}
    report = report_on(view, selection, select(view, selection), options, {n: s for n, (s, _) in sliced.items()})
    for column, by_value in report.slices.items():
        for slice_report in by_value.values():
            slice_report.covers = sliced[column][1]
    return report


def history(view: View, selection: Selection, step: float, options: Options) -> list[Report]:
    chosen = select(view, selection)
    found = chosen.labelled + chosen.predicted
    coarsest = max((part.width for part in found), default=finest_width(selection.slice[0] if selection.slice else ""))
    if step <= 0 or step % coarsest:
        unit = {MINUTE: "minutes", HOUR: "hours", DAY: "days"}[coarsest]
        raise InvalidInput(
            f"the step must be a whole number of {unit}, since rows in this range are kept by {unit}. "
            "Minutes are kept for 2 hours and hours for 8 days, and slices start at hours"
        )
    width = int(step)
    labelled, predicted = (grouped(parts, lambda part: floor(part.start, width)) for parts in chosen[:2])
    starts = range(min(labelled | predicted), max(labelled | predicted) + 1, width) if found else range(0)
    limits.check_count("steps", len(starts), _MOST_STEPS)
    numbers = (
        len(starts)
        * max(len(view.model.reported_task(selection.version).class_names), 1)
        * (30 + 6 * options.curve_points)
    )
    limits.check_count("numbers in one answer (steps by classes by curve points)", numbers, _MOST_NUMBERS)
    first, last, cutoff = chosen.span
    reports = []
    for start in starts:
        span = Span(max(start, first), min(start + width, last), cutoff)
        in_step = Chosen(labelled.get(start, []), predicted.get(start, []), span)
        reports.append(report_on(view, selection, in_step, options))
    return reports


def select(view: View, selection: Selection) -> Chosen:
    column, values = "", None
    if selection.slice:
        column, values = selection.slice[0], selection.slice[1:]
        view.model.check_slice_column(column)
    span = labelled_span(view.model, selection, view.now, column)
    wanted = labelled_kinds(view.model, selection)
    labelled, span = choose(view.listed(column, span, values), span, selection.version, wanted)
    if column:
        return Chosen(labelled, [], span)
    # Outputs need no label, so they are not held back.
    recent = span_of(selection, view.now)
    return Chosen(labelled, choose(view.listed("", recent), recent, selection.version, kinds.PREDICTED)[0], span)


def slice_summaries(
    view: View, selection: Selection, column: str, values: Sequence[str] | None = None, key: Hashable = None
) -> tuple[dict[str, Summary], tuple[int, int]]:
    """By value, and the range that they cover."""
    view.model.check_slice_column(column)
    span = labelled_span(view.model, selection, view.now, column)
    wanted = labelled_kinds(view.model, selection)
    chosen, span = choose(view.listed(column, span, values), span, selection.version, wanted)
    by_value = grouped(chosen, lambda part: part.slice_value)
    summaries = {value: view.summary(parts, span, (key, column, value)) for value, parts in by_value.items()}
    return {value: summary for value, summary in summaries.items() if summary}, _covered(view, span, chosen, column)


def report_on(
    view: View,
    selection: Selection,
    chosen: Chosen,
    options: Options,
    sliced: dict[str, dict[str, Summary]] | None = None,
    key: Hashable = None,
    expected_delay: float = math.nan,
) -> Report:
    """With a `key`, each version is summarised apart, so that a view which remembers can share the work."""
    versions = chosen.by_version()
    unversioned = versions.pop(NO_VERSION, Chosen([], [], chosen.span))
    is_compared = not selection.slice and all(map(view.model.reference_id, versions))
    compared = []
    if is_compared or key is not None:
        summaries = [view.summary(unversioned.labelled, key=(key, NO_VERSION))]
        all_rows = rows_in(chosen.labelled)
        for version, own in versions.items():
            pair = version_summaries(view, version, own if is_compared else own._replace(predicted=[]), key)
            if len(versions) > _VERSIONS_UNFOLDED:
                is_minor = rows_in(own.labelled) * _MINOR_VERSIONS < all_rows and not is_compared
                pair = _shrunk(pair[0], options, is_minor), fold(pair[1])
            summary, outputs = pair
            summaries.append(summary)
            if is_compared and (reference := view.reference(version)):
                compared.append(Compared(summary, outputs, *reference))
        summary = merge([summary for summary in summaries if summary])
    else:
        summary = view.summary(chosen.labelled, chosen.span)
    running = None
    if not selection.slice:
        running = Running(_labelling(view, selection, chosen, summary, expected_delay), compared)
    options = replace(options, muted=view.model.settings.muted)
    report = make_report(view.model.reported_task(selection.version), summary, options, sliced, running)
    _explain_gaps(report, view, selection, [version for version in versions if not view.model.reference_id(version)])
    report.covers = _covered(view, chosen.span, chosen.labelled + chosen.predicted, (selection.slice or [""])[0])
    return report


def _explain_gaps(report: Report, view: View, selection: Selection, without_reference: Sequence[str]) -> None:
    """Gives the reasons that only the store knows."""
    model, reason = view.model, ""
    if selection.version and selection.version not in model.versions:
        reason = f"there is no version {quote(selection.version)}; the model has {listing([*model.versions]) or 'none'}"
    elif not report.rows and model.settings.default_label and not selection.provisional:
        reason = "no rows are older than the default label's delay; provisional=True includes younger ones"
    if reason:
        report.metrics = dict.fromkeys(report.metrics, Estimate(math.nan, reason=reason))
    if without_reference and model.reference_ids and not selection.slice:
        reason = f"version {quote(without_reference[0])} has no reference"
        report.drift = dict.fromkeys(DRIFT_MEASURES, Estimate(math.nan, reason=reason))


def _shrunk(summary: Summary, options: Options, is_minor: bool) -> Summary:
    """One of many versions. Where no bound is reported, the errors of those with few of the rows cancel out."""
    if options.error_bounds:
        return fold(summary)
    return fold(without_errors(summary), SLICE_POINTS if is_minor else FULL_POINTS)


def version_summaries(view: View, version: str, chosen: Chosen, key: Hashable = None) -> tuple[Summary, Summary]:
    """Of one version's labelled rows, and of its outputs."""
    by_kind = grouped(chosen.labelled, lambda part: part.kind == kinds.COMPLETE)
    complete, joined = (
        view.summary(by_kind.get(is_complete, []), chosen.span, (key, version, is_complete))
        for is_complete in (True, False)
    )
    outputs: list[Summary] = []
    if chosen.predicted:
        sent_apart = [part for part in chosen.predicted if part.kind == kinds.OUTPUTS]
        outputs = [outputs_of(view.model.task_of(version), complete), view.summary(sent_apart, key=(key, version))]
    return merge([part for part in (complete, joined) if part]), merge([part for part in outputs if part])


def grouped(parts: Sequence[Part], key: Callable[[Part], _Key]) -> dict[_Key, list[Part]]:
    groups = defaultdict(list)
    for part in parts:
        groups[key(part)].append(part)
    return dict(groups)


def rows_in(parts: Sequence[Part]) -> int:
    return sum([part.row_count for part in parts])


def _covered(view: View, span: Span, found: Sequence[Part], column: str) -> tuple[int, int]:
    end = span.end
    if end == EVER:
        end = max([ceiling(view.now, finest_width(column)), *(part.start + part.width for part in found)])
    if span.cutoff is not None:
        end = min(end, math.ceil(span.cutoff))
    start = min((part.start for part in found), default=end) if span.start == -EVER else span.start
    return min(start, end), end


def _labelling(view: View, selection: Selection, chosen: Chosen, summary: Summary, expected_delay: float) -> Labelling:
    delays = summary.get(ASIDE, {}).get(LABEL_DELAY)
    median, p90 = (math.nan, math.nan) if delays is None else map(float, delays.quantile([0.5, 0.9]))
    labelled, predicted = chosen[:2]
    if view.model.settings.default_label:
        labelled = predicted = []
    elif selection.clock == "completion" and (p90 >= 0 or expected_delay >= 0 or _has_halves(chosen)):
        delay = next((delay for delay in (expected_delay, p90) if delay >= 0), 0)
        span = _moved_back(chosen.span, delay, view.now)
        listed = view.listed("", span)
        labelled, predicted = (
            choose(listed, span, selection.version, wanted)[0]
            for wanted in (kinds.LABELLED["prediction"], kinds.PREDICTED)
        )
    due = rows_in(predicted)
    coverage = min(rows_in(labelled) / due, 1) if due else math.nan
    defaulted, skipped = (int(counter(summary, name)) for name in ("defaulted_rows", "invalid_rows"))
    return Labelling(
        rows_in(chosen.predicted), coverage, median, p90, defaulted, *view.backlog(selection.version), skipped
    )


def _has_halves(chosen: Chosen) -> bool:
    """Without them, the two clocks choose the same parts."""
    return any(part.kind != kinds.COMPLETE for found in chosen[:2] for part in found)


def _moved_back(span: Span, delay: float, now: float) -> Span:
    """The predictions whose labels were due in the span. Of a wide bucket, only a whole one is due."""
    if delay < 1:
        return span
    end = min(span.end, now) - delay
    width = width_at(end, now)
    end = ceiling(end, width) if width == MINUTE else floor(end, width)
    length = min(span.end, ceiling(now, MINUTE)) - span.start
    return Span(-EVER if span.start == -EVER else end - length, end)
