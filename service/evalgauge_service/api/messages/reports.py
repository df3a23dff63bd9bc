"""Writes a report into its message. Each function fills a message in place, which saves copying it into its parent."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import product, repeat
from math import inf, isfinite
from operator import itemgetter
from typing import Any

import numpy as np

from evalgauge.v1 import report_pb2

from ...core.metrics.derived.counts import FN, TP
from ...core.metrics.registry import metric_named
from ...core.numeric.intervals import Estimate
from ...core.report.curves import Curve
from ...core.report.report import Report, Slices
from ...core.report.thresholds import OperatingPoint, ThresholdChoice
from ...core.summary.confusion import ConfusionStack
from ...core.tasks import KINDS
from ...core.warnings import Finding
from .report_fields import SEVERITIES, class_outcomes, extend, fill_confusion, shared_fields
from .report_tables import fill_class_table, fill_report_table

# With fewer classes, their messages are as quick to write as a table.
_MANY_CLASSES = 12
_DIRECTIONS = {
    "higher": report_pb2.DIRECTION_HIGHER,
    "lower": report_pb2.DIRECTION_LOWER,
    "nearer 0": report_pb2.DIRECTION_NEARER_ZERO,
}


def fill_report(message: report_pb2.Report, report: Report, allow_tables: bool) -> None:
    _fill_one(message, report, report.covers, allow_tables)
    message.MergeFrom(_metric_traits(report.task.kind, tuple(report.metrics)))
    for field in ("drift", "estimated"):
        for name, estimate in getattr(report, field).items():
            fill_metric(getattr(message, field)[name], estimate)
    _fill_curves(message.curves, report.curves)
    for class_message, curves in zip(message.classes, report.class_curves.values(), strict=False):
        _fill_curves(class_message.curves, curves)
    if report.threshold is not None:
        _fill_threshold(message.threshold, report.threshold)
    for column, slices in report.slices.items():
        if not allow_tables:
            _fill_slices([message.slices.add(column=column, value=value).report for value in slices.values], slices)
        elif slices.values:
            _fill_slice_table(message.slice_tables.add(column=column, values=slices.values), slices)
    for weak in report.weak_slices:
        message.weak_slices.add(**weak._asdict())
    if report.labelling is not None:
        _fill_known(message.labelling, report.labelling._asdict())


def fill_metric(message: report_pb2.Metric, estimate: Estimate) -> None:
    _fill_metrics([message], estimate)


def fill_warning(message: report_pb2.Warning, code: str, finding: Finding) -> None:
    message.code, message.message, message.severity = code, finding.message, SEVERITIES[finding.severity]
    figures = message.figures
    for name, figure in finding.figures.items():
        figures[name] = figure
    if finding.classes:
        message.classes.extend(finding.classes)
    for name, values in finding.class_figures.items():
        message.class_figures[name].values.extend(values)


@lru_cache(maxsize=64)
def _metric_traits(kind: str, names: tuple[str, ...]) -> report_pb2.Report:
    """A report that holds only the traits of these metrics, to be merged into another."""
    message = report_pb2.Report()
    for name in names:
        metric, traits = metric_named(KINDS[kind](), name), message.metric_traits[name]
        traits.better, traits.is_bounded = _DIRECTIONS[metric.better], all(map(isfinite, metric.span))
    return message


def _fill_one(message: report_pb2.Report, report: Report, covers: tuple[int, int] | None, allow_tables: bool) -> None:
    _fill_plain([message], report, covers)
    if allow_tables and len(report.classes) >= _MANY_CLASSES and not report.class_curves:
        fill_class_table(message.class_table, report)
    else:
        _fill_classes([message.classes.add], report)


def _fill_slices(messages: Sequence[report_pb2.Report], slices: Slices) -> None:
    for positions, stack in slices.stacks:
        stacked = [messages[position] for position in positions]
        _fill_plain(stacked, stack, slices.covers)
        _fill_classes([message.classes.add for message in stacked], stack)


def _fill_slice_table(message: report_pb2.SliceTable, slices: Slices) -> None:
    for positions, stack in slices.stacks:
        if np.ndim(stack.rows):
            fill_report_table(message.tables.add(), positions, stack, slices.covers)
        else:
            _fill_one(message.reports[positions[0]], stack, slices.covers, allow_tables=True)


def _fill_plain(messages: Sequence[report_pb2.Report], report: Report, covers: tuple[int, int] | None) -> None:
    """Fills in what every report has, but for its classes. A stack's report fills one message for each summary."""
    shared = shared_fields(report, covers)
    columns = (report.rows, report.weight, report.threshold_in_use, report.warnings, report.confusion)
    for message, rows, weight, threshold, warnings, confusion in zip(messages, *map(_entries, columns), strict=False):
        message.CopyFrom(shared)
        message.rows, message.weight = int(rows), weight
        if isfinite(threshold):
            message.threshold_in_use = threshold
        for code, finding in warnings.items():
            fill_warning(message.warnings.add(), code, finding)
        if confusion:
            fill_confusion(message.confusion, confusion)
    _fill_maps([message.metrics for message in messages], report.metrics)


def _fill_classes(adders: Sequence[Callable[[], report_pb2.ClassReport]], report: Report) -> None:
    if not report.classes:
        return
    maps, outcomes = [], zip(*class_outcomes(report).tolist(), strict=True)
    for (name, add), cells in zip(product(report.classes, adders), outcomes, strict=True):
        message = add()
        message.name, message.support = name, cells[TP] + cells[FN]
        if report.has_decisions:
            _fill_outcomes(message.outcomes, cells)
        maps.append(message.metrics)
    _fill_maps(maps, report.class_metrics)


def _fill_maps(maps: Sequence[Any], estimates: Mapping[str, Estimate]) -> None:
    for name, estimate in estimates.items():
        _fill_metrics(map(itemgetter(name), maps), estimate)


def _fill_metrics(messages: Iterable[report_pb2.Metric], estimate: Estimate) -> None:
    """Fills one message for each entry of the estimate's arrays."""
    entries = zip(*map(_entries, estimate), strict=False) if type(estimate.value) is np.ndarray else repeat(estimate)
    for message, (value, std_error, low, high, error_bound, reason) in zip(messages, entries, strict=False):
        if not -inf < value < inf:
            message.reason = reason
            continue
        message.value = value
        if std_error < inf:
            message.std_error = std_error
        if -inf < low and high < inf:
            message.low, message.high = low, high
        if error_bound:
            message.error_bound = error_bound


def _entries(column: Any) -> Any:
    """Returns one entry for each report of a stack. A value for all of them is repeated."""
    if type(column) is np.ndarray:
        return column.ravel().tolist()
    return column if type(column) in (list, ConfusionStack) else repeat(column)


def _fill_outcomes(message: report_pb2.Outcomes, cells: Sequence[float]) -> None:
    message.true_positives, message.false_positives, message.false_negatives, message.true_negatives = cells


def _fill_curves(messages: Any, curves: Mapping[str, Curve]) -> None:
    for name, curve in curves.items():
        for field, values in curve._asdict().items():
            if values is not None:
                extend(messages[name], field, values, "<f8")


def _fill_threshold(message: report_pb2.ThresholdChoice, choice: ThresholdChoice) -> None:
    message.reason = choice.reason
    _fill_known(message, {"gain": choice.gain, "error_bound": choice.error_bound})
    for field in ("best", "present"):
        point: OperatingPoint | None = getattr(choice, field)
        if point is not None:
            numbers = point._asdict()
            _fill_outcomes(getattr(message, field).outcomes, numbers.pop("outcomes").tolist())
            _fill_known(getattr(message, field), numbers)


def _fill_known(message: Any, numbers: Mapping[str, Any]) -> None:
    """Sets the fields whose numbers are finite, and leaves the others unset."""
    message.SetInParent()
    for name, number in numbers.items():
        if isfinite(number):
            setattr(message, name, number if isinstance(number, int) else float(number))
