"""Makes the report on selected rows, for queries and gauges alike."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...core.drift.measures import DRIFT_MEASURES
from ...core.errors import Fault, NotFound, listing, quote
from ...core.numeric.intervals import Estimate
from ...core.recorded import Labelling, Recorded, VersionRows
from ...core.report.report import Options, Report, make_report
from ...core.summary.keys import DEFAULTED_ROWS, INVALID_ROWS, LABEL_DELAY
from ...core.summary.summary import Summary, merge
from ...core.tasks.slices import Sliced
from .. import kinds
from ..buckets import EVER, MINUTE, Span, bucket_of, ceiling, floor, width_at
from ..models.model import NO_VERSION, Model
from ..summaries.contents import Subject
from ..summaries.groupings import COUNTING
from .selection import Selected, Selection, widened
from .snapshot import Snapshot

# Their counts give the share of predictions that have a label.
_COUNTED_KINDS = (kinds.COMPLETE, kinds.BY_PREDICTION, kinds.OUTPUTS)


class ReportInputs(NamedTuple):
    """All that a report is made from. That of a slice has only a summary."""

    summary: Summary
    recorded: Recorded | None = None
    without_reference: Sequence[str] = ()  # the versions that have rows, and no reference


def inputs_of(
    snapshot: Snapshot, selection: Selection, selected: Selected, expected_delay: float = math.nan
) -> ReportInputs:
    labelled = {version: selected.labelled_of(version) for version in (NO_VERSION, *selected.versions)}
    summary = merge(list(filter(None, labelled.values())))
    del labelled[NO_VERSION]
    without_reference = [version for version in labelled if not snapshot.model.reference_id(version)]
    compared = [
        VersionRows(of_version, selected.outputs_of(snapshot.model, version), reference)
        for version, of_version in labelled.items()
        if not without_reference and (reference := snapshot.reference(version))
    ]
    labelling = _labelling(snapshot, selection, selected, summary, expected_delay)
    return ReportInputs(summary, Recorded(labelling, compared), without_reference)


def report_on(
    model: Model,
    selection: Selection,
    inputs: ReportInputs,
    options: Options,
    sliced: Mapping[str, Sliced] | None = None,
) -> Report:
    options = replace(options, muted=model.settings.muted)
    report = make_report(model.reported_task(selection.version), inputs.summary, options, sliced, inputs.recorded)
    explain_gaps(report, model, selection, inputs.without_reference)
    return report


def check_version(model: Model, version: str) -> None:
    if problem := _unknown_version(model, version):
        raise NotFound(Fault("version_not_found", problem))


def _unknown_version(model: Model, version: str) -> str:
    """Returns a message if the model lacks the named version, or else ""."""
    if not version or version in model.versions:
        return ""
    return f"there is no version {quote(version)}; the model has {listing(sorted(model.versions)) or 'none'}"


def explain_gaps(report: Report, model: Model, selection: Selection, without_reference: Sequence[str]) -> None:
    """Gives undefined values the reasons that only the store knows."""
    reason = _unknown_version(model, selection.version)
    if not (reason or report.rows or selection.provisional) and model.settings.default_label:
        reason = "no rows are older than the default label's delay; provisional=True includes younger ones"
    if reason:
        report.metrics = dict.fromkeys(report.metrics, Estimate(math.nan, reason=reason))
    if without_reference and model.reference_ids:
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
    labelled, predicted = selected.labelled_rows, selected.predicted_rows
    if selection.clock == "completion" and (selected.joined or selected.sent_alone):
        span = _moved_back(selected.spans.labelled, delay, snapshot.now) if delay >= 1 else selected.spans.labelled
        span = widened(snapshot, span, [Subject(kind, COUNTING) for kind in _COUNTED_KINDS])
        by_kind = (snapshot.counts(kind, span) for kind in _COUNTED_KINDS)
        complete, joined, alone = (
            it.get(selection.version, 0) if selection.version else sum(it.values()) for it in by_kind
        )
        labelled, predicted = complete + joined, complete + alone
    return min(labelled / predicted, 1) if predicted else math.nan


def _moved_back(span: Span, delay: float, now: float) -> Span:
    """Moves the span back by `delay`, to the predictions whose labels were due in it.

    It is in whole buckets, and an hour or a day that is only partly due is left out.
    """
    end = min(span.end, now) - delay
    width = width_at(end, now)
    end = ceiling(end, width) if width == MINUTE else floor(end, width)
    length = min(span.end, ceiling(now, MINUTE)) - span.start
    return Span(-EVER if span.start == -EVER else bucket_of(end - length, now)[0], end)
