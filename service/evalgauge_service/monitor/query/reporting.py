"""The report on some chosen parts, for queries and gauges alike."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace

from ...core.drift.measures import DRIFT_MEASURES
from ...core.errors import listing, quote
from ...core.numeric.intervals import Estimate
from ...core.recorded import Compared, Running
from ...core.report.report import Options, Report, make_report
from ...core.summary.summary import FULL_POINTS, SLICE_POINTS, Summary, compress, merge, without_errors
from ..models.model import NO_VERSION, Model
from .labelling import labelling_of
from .plan import Chosen, version_summaries
from .selection import Selection
from .snapshot import Snapshot

_VERSIONS_UNFOLDED = 8
_MINOR_VERSIONS = 20


def report_on(
    view: Snapshot,
    selection: Selection,
    chosen: Chosen,
    options: Options,
    sliced: dict[str, dict[str, Summary]] | None = None,
    key: Hashable = None,
    expected_delay: float = math.nan,
) -> Report:
    """With a `key`, each version is summarised apart, so that a view which remembers can share the work."""
    without_reference = [version for version in chosen.named if not view.model.reference_id(version)]
    is_compared = not (selection.slice or without_reference)
    if is_compared or key is not None:
        summary, compared = _version_by_version(view, chosen, options, key, is_compared)
    else:
        summary, compared = view.summary(chosen.labelled, chosen.span), []
    running = None
    if not selection.slice:
        running = Running(labelling_of(view, selection, chosen, summary, expected_delay), compared)
    options = replace(options, muted=view.model.settings.muted)
    report = make_report(view.model.reported_task(selection.version), summary, options, sliced, running)
    _explain_gaps(report, view.model, selection, without_reference)
    return report


def unknown_version(model: Model, version: str) -> str:
    """What to say if a version is named that the model lacks, or else nothing."""
    if not version or version in model.versions:
        return ""
    return f"there is no version {quote(version)}; the model has {listing(sorted(model.versions)) or 'none'}"


def _version_by_version(
    view: Snapshot, chosen: Chosen, options: Options, key: Hashable, is_compared: bool
) -> tuple[Summary, list[Compared]]:
    versions, all_rows = chosen.named, chosen.labelled_rows
    summaries, compared = [], []
    if unversioned := chosen.versions.get(NO_VERSION):
        summaries.append(view.summary(unversioned.labelled, key=(key, NO_VERSION)))
    for version, own in versions.items():
        summary, outputs = version_summaries(view, chosen, version, key, with_outputs=is_compared)
        if len(versions) > _VERSIONS_UNFOLDED:
            is_minor = own.labelled_rows * _MINOR_VERSIONS < all_rows and not is_compared
            summary, outputs = _shrunk(summary, options, is_minor), compress(outputs)
        summaries.append(summary)
        if is_compared and (reference := view.reference(version)):
            compared.append(Compared(summary, outputs, *reference))
    return merge([summary for summary in summaries if summary]), compared


def _shrunk(summary: Summary, options: Options, is_minor: bool) -> Summary:
    """One of many versions. Where no bound is reported, the errors of those with few of the rows cancel out."""
    if options.error_bounds:
        return compress(summary)
    return compress(without_errors(summary), SLICE_POINTS if is_minor else FULL_POINTS)


def _explain_gaps(report: Report, model: Model, selection: Selection, without_reference: Sequence[str]) -> None:
    """Gives the reasons that only the store knows."""
    reason = unknown_version(model, selection.version)
    if not (reason or report.rows or selection.provisional) and model.settings.default_label:
        reason = "no rows are older than the default label's delay; provisional=True includes younger ones"
    if reason:
        report.metrics = dict.fromkeys(report.metrics, Estimate(math.nan, reason=reason))
    if without_reference and model.reference_ids and not selection.slice:
        reason = f"version {quote(without_reference[0])} has no reference"
        report.drift = dict.fromkeys(DRIFT_MEASURES, Estimate(math.nan, reason=reason))
