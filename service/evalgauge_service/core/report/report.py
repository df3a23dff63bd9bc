"""Makes a report from a summary."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import cancellation, limits
from ..columns.batch import Batch
from ..errors import InvalidInput
from ..estimation.quality import estimate_quality
from ..metrics.context import DEFAULT_CONFIDENCE, MetricContext, SliceContexts
from ..metrics.derived.counts import Counts
from ..metrics.registry import measure, measure_classes, names_of
from ..numeric.arrays import Numeric
from ..numeric.intervals import Estimate
from ..recorded import Labelling, Recorded
from ..summary import keys
from ..summary.summary import Summary, Sums
from ..tasks.base import Purpose, Task
from ..tasks.checking import check
from ..tasks.slices import Sliced, check_slice_count, summarise_slices, within_limit
from ..warnings import find_warnings
from ..warnings.registry import ReportContext
from .curves import Curve, class_curves, report_curves
from .thresholds import Goal, ThresholdChoice, choose_threshold, threshold_in_use
from .weak_slices import SliceColumn, WeakSlice, check_slice_metrics, find_weak_slices


@dataclass(frozen=True)
class Options:
    confidence: float = DEFAULT_CONFIDENCE
    curve_points: int = 0
    threshold_goal: Goal | None = None
    slice_metrics: tuple[str, ...] = ()
    slice_orders: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of the columns that have one
    muted: Collection[str] = ()
    for_comparison: bool = False  # with a report on other rows: see `Task.for_comparison`

    def __post_init__(self) -> None:
        if not 0.5 <= self.confidence <= 0.9999:
            raise InvalidInput(f"confidence must be from 0.5 to 0.9999, not {self.confidence:g}")
        if self.curve_points == 1 or self.curve_points > limits.CURVE_POINTS:
            raise InvalidInput(f"a curve has from 2 to {limits.CURVE_POINTS:,} points, not {self.curve_points:,}")

    @property
    def purpose(self) -> Purpose:
        """How much a summary must hold to give one report with these options. See `Purpose`."""
        return "anything" if self.curve_points else "one report"


@dataclass
class Report:
    """The report on one summary. For a stack, its fields are arrays and lists, with an entry for each summary."""

    task: Task
    rows: Numeric
    weight: Numeric
    confidence: float
    metrics: dict[str, Estimate]
    warnings: Any  # findings by code; for a stack, a list of those
    classes: list[str]
    class_metrics: dict[str, Estimate]  # each holds arrays, by class
    counts: Counts | None = None
    confusion: Any = None  # indexed by `classes`
    has_decisions: bool = True  # if not, `counts` is right only about the labels
    threshold_in_use: Numeric = math.nan
    missing_rows: Numeric = 0  # counted as wrong for want of a prediction
    # The rest is only for one summary.
    curves: dict[str, Curve] = field(default_factory=dict)
    class_curves: dict[str, dict[str, Curve]] = field(default_factory=dict)
    threshold: ThresholdChoice | None = None
    slices: dict[str, "Slices"] = field(default_factory=dict)  # by column
    weak_slices: list[WeakSlice] = field(default_factory=list)
    drift: dict[str, Estimate] = field(default_factory=dict)
    estimated: dict[str, Estimate] = field(default_factory=dict)
    labelling: Labelling | None = None
    covers: tuple[int, int] | None = None  # recorded rows: the range, in seconds


@dataclass
class Slices:
    """The reports on one column's values."""

    values: Sequence[str]  # in the order of `Sliced.report_order`
    stacks: list[tuple[list[int], Report]]  # each with the positions of its values
    covers: tuple[int, int] | None = None


def evaluate(task: Task, batch: Batch, options: Options, skip: bool = False) -> Report:
    checked = check(task, batch, skip)
    rows = checked.counted()
    in_use = (int(np.count_nonzero(np.bincount(column.codes))) for column in rows.slices.values())
    check_slice_count(checked.task, sum(min(count, limits.SLICE_VALUES) for count in in_use))
    summary = checked.task.summarise(rows, options.purpose)
    if checked.skipped:
        summary |= keys.INVALID_ROWS.of(Sums(checked.skipped))
    sliced = {}
    for name, column in rows.slices.items() if rows.count else ():
        names, codes = within_limit(column)
        sliced[name] = Sliced(names, summarise_slices(checked.task, rows, codes, "metrics"))
    options = replace(options, slice_orders=checked.slice_orders) if checked.slice_orders else options
    return make_report(checked.task, summary, options, sliced)


@np.errstate(all="ignore")
def make_report(
    task: Task,
    summary: Summary,
    options: Options,
    sliced: Mapping[str, Sliced] | None = None,
    recorded: Recorded | None = None,
) -> Report:
    check_slice_metrics(task, options.slice_metrics)
    sliced = sliced or {}
    check_slice_count(task, sum(len(each.breakdown.codes) for each in sliced.values()))
    task = task.for_comparison() if options.for_comparison else task
    # A ranking group is one observation, however many rows it has.
    size_key = keys.GROUPS if task.has_groups else keys.ROWS
    slice_sizes = {
        column: dict(zip(each.values, np.ravel(each.breakdown.stack.count(size_key)).tolist(), strict=False))
        for column, each in sliced.items()
    }
    overall = ReportContext(task, summary, options.confidence, slice_sizes, recorded)
    report = _overall_report(overall, options)
    columns = {}
    for column, each in sliced.items():
        cancellation.check()
        values, contexts = each.values, SliceContexts(task, each.breakdown, options.confidence)
        order = each.report_order(options.slice_orders.get(column, ()))
        places = np.argsort(order)
        stacks = [(places[at].tolist(), plain_report(task, context, options.muted)) for at, context in contexts.stacks]
        report.slices[column] = Slices([values[at] for at in order], stacks)
        columns[column] = SliceColumn(values, places, contexts)
    report.weak_slices = find_weak_slices(overall, columns, options.slice_metrics)
    return report


def plain_report(task: Task, context: MetricContext, muted: Collection[str]) -> Report:
    """Makes a report with only metrics, counts and warnings."""
    metrics = {name: measure(context, name) for name in names_of(context)}
    cancellation.check()
    warnings = find_warnings(context, muted)
    report = Report(
        task,
        context.rows if context.shape else int(context.rows),
        context.weight,
        context.confidence,
        metrics,
        warnings if context.shape else warnings[0],
        context.classes,
        measure_classes(context),
    )
    if context.has_rows and context.classes:
        report.counts, report.threshold_in_use = context.counts, threshold_in_use(context)
        report.has_decisions = keys.has_decisions(context.summary)
        report.missing_rows = context.summary.count(keys.MISSING_ROWS)
        if report.has_decisions and context.confusion is not None:
            report.confusion = context.confusion
    return report


def add_recorded(report: Report, context: ReportContext) -> None:
    """Adds what only recorded rows have: the progress of labels, drift, and quality as the scores imply it."""
    if context.recorded:
        report.labelling = context.recorded.labelling
        if context.drift:
            report.drift = context.drift.measures(context.confidence)
            report.estimated = estimate_quality(context.task, context.recorded.versions, context.confidence)


def _overall_report(context: ReportContext, options: Options) -> Report:
    task = context.task
    report = plain_report(task, context, options.muted)
    add_recorded(report, context)
    if options.curve_points:
        points_in_all = min(options.curve_points, report.rows) * len(context.classes)
        limits.check_count("curve points over all classes", points_in_all, limits.CURVE_POINTS_OVER_CLASSES)
        report.curves = report_curves(context, options.curve_points)
        if task.positive_class is None:
            points = options.curve_points
            report.class_curves = {name: class_curves(context, name, points) for name in context.classes}
    if options.threshold_goal is not None:
        report.threshold = choose_threshold(task, context, options.threshold_goal)
    return report
