"""Makes the reports on many summaries as one stack, such as those of a model's versions and windows."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ..metrics.context import DEFAULT_CONFIDENCE, SliceContexts
from ..numeric.arrays import Numeric
from ..numeric.intervals import Estimate
from ..recorded import Recorded
from ..summary import keys
from ..summary.breakdown import Breakdown
from ..summary.summary import Summary, without_aside, without_error_bounds
from ..tasks.base import Task
from ..warnings import find_warnings
from ..warnings.registry import ReportContext
from .report import Report, add_recorded, plain_report

# Fewer summaries are quicker one by one.
_WORTH_STACKING = 3


@np.errstate(all="ignore")
def make_reports(task: Task, inputs: Sequence[tuple[Summary, Recorded | None]], muted: Collection[str]) -> list[Report]:
    """Gives what `make_report` does with the default options, but without error bounds."""
    contexts = [
        ReportContext(task, without_error_bounds(it), DEFAULT_CONFIDENCE, {}, recorded) for it, recorded in inputs
    ]
    reports: dict[int, Report] = {}
    if len(contexts) >= _WORTH_STACKING:
        breakdown = Breakdown.of_summaries({at: without_aside(it.summary) for at, it in enumerate(contexts)})
        for positions, stack in SliceContexts(task, breakdown, DEFAULT_CONFIDENCE).stacks:
            if stack.shape:
                places = breakdown.codes.take(positions).tolist()
                stacked = plain_report(task, stack, muted)
                reports |= zip(places, _unstacked(stacked, [contexts[at] for at in places], muted), strict=True)
    for at, context in enumerate(contexts):
        if at not in reports:
            reports[at] = plain_report(task, context, muted)
        add_recorded(reports[at], context)
    return [reports[at] for at in range(len(contexts))]


def _unstacked(stacked: Report, contexts: Sequence[ReportContext], muted: Collection[str]) -> list[Report]:
    """Splits a stack's report, and adds the warnings that only a whole report can raise."""
    count, reports = len(contexts), []
    metrics = {name: _entries(estimate, count) for name, estimate in stacked.metrics.items()}
    thresholds = np.broadcast_to(stacked.threshold_in_use, count).tolist()
    for at, context in enumerate(contexts):
        context.estimates = {name: entries[at] for name, entries in metrics.items()}
        report = replace(
            stacked,
            rows=int(context.rows),
            weight=context.weight,
            metrics=dict(context.estimates),
            warnings=stacked.warnings[at] | find_warnings(context, muted, only_of_reports=True)[0],
            class_metrics={
                name: Estimate(*(_of_classes(it, at) for it in each)) for name, each in stacked.class_metrics.items()
            },
            threshold_in_use=thresholds[at],
            missing_rows=context.summary.count(keys.MISSING_ROWS),
        )
        if stacked.counts is not None:
            report.counts, report.confusion = context.counts, None if stacked.confusion is None else context.confusion
        reports.append(report)
    return reports


def _entries(estimate: Estimate, count: int) -> list[Estimate]:
    columns = (np.broadcast_to(field, count).tolist() for field in estimate)
    return [it if math.isnan(it.value) else it._replace(reason="") for it in map(Estimate, *columns)]


def _of_classes(field: Numeric, at: int) -> Numeric:
    """Takes one summary's entries of a field that is by class and summary, unless it is the same for all."""
    return field[..., at] if np.ndim(field) else field
