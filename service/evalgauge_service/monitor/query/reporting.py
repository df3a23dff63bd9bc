"""Makes the report on the selected chunks, for queries and gauges alike."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ...core.drift.measures import DRIFT_MEASURES
from ...core.errors import Fault, NotFound, listing, quote
from ...core.numeric.intervals import Estimate
from ...core.recorded import Labelling, Recorded, VersionRows
from ...core.report.report import Options, Report, make_report
from ...core.summary.breakdown import Breakdown
from ...core.summary.keys import DEFAULTED_ROWS, INVALID_ROWS, LABEL_DELAY
from ...core.summary.summary import FULL_POINTS, SLICE_POINTS, Summary, compress, merge, without_error_bounds
from ...core.tasks.slices import Sliced
from ..chunks import kinds
from ..chunks.buckets import EVER, MINUTE, Span, ceiling, floor, width_at
from ..models.model import NO_VERSION, Model
from .selection import Selected, Selection, chunks_in_span, version_summaries
from .snapshot import Snapshot, Subject, SummaryKey

_MOST_UNCOMPRESSED_VERSIONS = 8
_MINOR_VERSIONS = 20


def report_on(
    snapshot: Snapshot,
    selection: Selection,
    selected: Selected,
    options: Options,
    sliced: dict[str, dict[str, Summary]] | None = None,
    window: str = "",
    expected_delay: float = math.nan,
) -> Report:
    """Merges the selected chunks and reports on them.

    The gauges give the name of their `window`. Each version is then merged apart, so that its summary is cached once
    for both its report and the report on all versions.
    """
    without_reference = [version for version in selected.named if not snapshot.model.reference_id(version)]
    is_compared = not (selection.slice or without_reference)
    if is_compared or window:
        summary, compared = _version_by_version(snapshot, selected, options, window, is_compared)
    else:
        summary, compared = snapshot.summary(selected.labelled, selected.span), []
    recorded = None
    if not selection.slice:
        recorded = Recorded(_labelling(snapshot, selection, selected, summary, expected_delay), compared)
    options = replace(options, muted=snapshot.model.settings.muted)
    columns = {
        column: Sliced(list(by_value), Breakdown.of_summaries(dict(enumerate(by_value.values()))))
        for column, by_value in (sliced or {}).items()
    }
    report = make_report(snapshot.model.reported_task(selection.version), summary, options, columns, recorded)
    _explain_gaps(report, snapshot.model, selection, without_reference)
    return report


def check_version(model: Model, version: str) -> None:
    if problem := _unknown_version(model, version):
        raise NotFound(Fault("version_not_found", problem))


def _unknown_version(model: Model, version: str) -> str:
    """Returns a message if the model lacks the named version, or else ""."""
    if not version or version in model.versions:
        return ""
    return f"there is no version {quote(version)}; the model has {listing(sorted(model.versions)) or 'none'}"


def _version_by_version(
    snapshot: Snapshot, selected: Selected, options: Options, window: str, is_compared: bool
) -> tuple[Summary, list[VersionRows]]:
    versions, all_rows = selected.named, selected.labelled_rows
    summaries, compared = [], []
    if unversioned := selected.versions.get(NO_VERSION):
        summaries.append(snapshot.summary(unversioned.labelled, key=SummaryKey(window, Subject("labelled"))))
    for version, chunks in versions.items():
        summary, outputs = version_summaries(snapshot, selected, version, window, with_outputs=is_compared)
        if len(versions) > _MOST_UNCOMPRESSED_VERSIONS:
            is_minor = chunks.labelled_rows * _MINOR_VERSIONS < all_rows and not is_compared
            summary, outputs = _shrunk(summary, options, is_minor), compress(outputs)
        summaries.append(summary)
        if is_compared and (reference := snapshot.reference(version)):
            compared.append(VersionRows(summary, outputs, reference))
    return merge([summary for summary in summaries if summary]), compared


def _shrunk(summary: Summary, options: Options, is_minor: bool) -> Summary:
    """Compresses the summary of one version among many.

    Where no bound is reported, a version with few of the rows is compressed further, since such errors cancel out.
    """
    if options.error_bounds:
        return compress(summary)
    return compress(without_error_bounds(summary), SLICE_POINTS if is_minor else FULL_POINTS)


def _explain_gaps(report: Report, model: Model, selection: Selection, without_reference: Sequence[str]) -> None:
    """Gives undefined values the reasons that only the store knows."""
    reason = _unknown_version(model, selection.version)
    if not (reason or report.rows or selection.provisional) and model.settings.default_label:
        reason = "no rows are older than the default label's delay; provisional=True includes younger ones"
    if reason:
        report.metrics = dict.fromkeys(report.metrics, Estimate(math.nan, reason=reason))
    if without_reference and model.reference_ids and not selection.slice:
        reason = f"version {quote(without_reference[0])} has no reference"
        report.drift = dict.fromkeys(DRIFT_MEASURES, Estimate(math.nan, reason=reason))


def _labelling(
    snapshot: Snapshot, selection: Selection, selected: Selected, summary: Summary, expected_delay: float
) -> Labelling:
    """Says how well labels are keeping up with predictions. If `expected_delay` is NaN, the rows' delays are used."""
    delays = summary.get(LABEL_DELAY)
    median, p90 = (math.nan, math.nan) if delays is None else map(float, delays.quantile([0.5, 0.9]))
    coverage = _coverage(snapshot, selection, selected, expected_delay if expected_delay >= 0 else p90)
    defaulted, skipped = int(summary.count(DEFAULTED_ROWS)), int(summary.count(INVALID_ROWS))
    return Labelling(
        selected.predicted_rows, coverage, median, p90, defaulted, *snapshot.backlog(selection.version), skipped
    )


def _coverage(snapshot: Snapshot, selection: Selection, selected: Selected, delay: float) -> float:
    """Returns the share that has a label, among the predictions whose labels were due by now."""
    if snapshot.model.settings.default_label:
        return math.nan
    due = selected
    if selection.clock == "completion" and (
        delay >= 0 or any(chunks.is_sent_apart for chunks in selected.versions.values())
    ):
        span = _moved_back(selected.span, delay, snapshot.now) if delay >= 1 else selected.span
        labelled, predicted = (
            chunks_in_span(snapshot.listed("", span), span, selection.version, wanted)[0]
            for wanted in (kinds.LABELLED["prediction"], kinds.PREDICTED)
        )
        due = Selected.of(labelled, predicted, span)
    return min(due.labelled_rows / due.predicted_rows, 1) if due.predicted_rows else math.nan


def _moved_back(span: Span, delay: float, now: float) -> Span:
    """Moves the span back by `delay`, to the predictions whose labels were due in it.

    An hour or a day that is only partly due is left out.
    """
    end = min(span.end, now) - delay
    width = width_at(end, now)
    end = ceiling(end, width) if width == MINUTE else floor(end, width)
    length = min(span.end, ceiling(now, MINUTE)) - span.start
    return Span(-EVER if span.start == -EVER else end - length, end)
