"""Writes the reports of a stack, or the classes of a report, as tables. Each array goes into its list in one piece."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence, Sized
from itertools import chain, count
from operator import methodcaller
from typing import Any

import numpy as np

from evalgauge.v1 import report_pb2

from ...core.metrics.derived.counts import FN, TP
from ...core.numeric.arrays import Array
from ...core.numeric.intervals import Estimate
from ...core.report.report import Report
from ...core.summary.confusion import ConfusionStack
from ...core.warnings import Finding
from .report_fields import SEVERITIES, class_outcomes, extend, fill_confusion, shared_fields

_OUTCOMES = ("true_positives", "false_positives", "false_negatives", "true_negatives")
_flattened = chain.from_iterable
_values_of = methodcaller("values")


def fill_report_table(
    message: report_pb2.ReportTable, positions: Sequence[int], stack: Report, covers: tuple[int, int] | None
) -> None:
    shape = (len(positions),)
    message.positions.extend(positions)
    message.shared.CopyFrom(shared_fields(stack, covers))
    extend(message, "rows", np.asarray(stack.rows, np.uint64), "<u8")
    extend(message, "weights", np.asarray(stack.weight), "<f8")
    extend(message, "thresholds_in_use", np.full(shape, stack.threshold_in_use), "<f8")
    _fill_metric_table(message.metrics, stack.metrics, shape)
    _fill_warning_table(message.warnings, stack.warnings)
    if stack.classes:
        fill_class_table(message.classes, stack)
    if isinstance(stack.confusion, ConfusionStack):
        fill_confusion(message.confusion, stack.confusion.cells)
        extend(message, "confusion_counts", np.diff(stack.confusion.bounds), "<u4")


def fill_class_table(message: report_pb2.ClassTable, report: Report) -> None:
    outcomes = class_outcomes(report)
    message.names.extend(report.classes)
    extend(message, "supports", outcomes[TP] + outcomes[FN], "<f8")
    if report.has_decisions:
        for field, weights in zip(_OUTCOMES, outcomes, strict=True):
            extend(message, field, weights, "<f8")
    _fill_metric_table(message.metrics, report.class_metrics, (len(report.classes), *np.shape(report.rows)))


def _fill_metric_table(
    message: report_pb2.MetricTable, estimates: Mapping[str, Estimate], shape: tuple[int, ...]
) -> None:
    """Each field of an estimate is an array of this shape, or one value for all the entries."""
    message.names.extend(estimates)
    numbers = np.empty((5, len(estimates), *shape))
    values, std_errors, lows, highs, error_bounds = numbers
    for at, estimate in enumerate(estimates.values()):
        values[at], std_errors[at], lows[at], highs[at], error_bounds[at] = estimate.numbers()
    for field, column in (("values", values), ("std_errors", std_errors), ("lows", lows), ("highs", highs)):
        extend(message, field, column.ravel(), "<f8")
    if error_bounds.any():
        extend(message, "error_bounds", error_bounds.ravel(), "<f8")
    is_undefined = ~np.isfinite(values).reshape(len(estimates), math.prod(shape))
    if is_undefined.any():
        _fill_reasons(message, [estimate.reason for estimate in estimates.values()], is_undefined)


def _fill_reasons(message: report_pb2.MetricTable, reasons: Sequence[Any], is_undefined: Array) -> None:
    """`is_undefined` is metrics x entries. Each metric has one reason, or an array with a reason for each entry."""
    index_of: defaultdict[str, int] = defaultdict(count().__next__)
    indices = np.zeros(is_undefined.shape, np.uint32)
    for at in np.flatnonzero(is_undefined.any(1)).tolist():
        if isinstance(reasons[at], str):
            indices[at] = index_of[reasons[at]]
        else:
            texts = np.ravel(reasons[at])[is_undefined[at]].tolist()
            indices[at, is_undefined[at]] = list(map(index_of.__getitem__, texts))
    message.reasons.extend(index_of)
    extend(message, "reason_indices", indices.ravel(), "<u4")


def _fill_warning_table(message: report_pb2.WarningTable, by_report: Sequence[Mapping[str, Finding]]) -> None:
    _fill_counts(message, "counts", by_report)
    if not any(by_report):
        return
    severities, texts, figures, classes, class_figures = zip(*_flattened(map(_values_of, by_report)), strict=True)
    message.codes.extend(_flattened(by_report))
    message.severities.extend(map(SEVERITIES.__getitem__, severities))
    message.messages.extend(texts)
    _fill_counts(message, "figure_counts", figures)
    message.figure_names.extend(_flattened(figures))
    extend(message, "figures", np.fromiter(_flattened(map(_values_of, figures)), float), "<f8")
    _fill_counts(message, "class_counts", classes)
    message.classes.extend(_flattened(classes))
    _fill_counts(message, "class_figure_counts", class_figures)
    message.class_figure_names.extend(_flattened(filter(None, class_figures)))
    by_class = _flattened(_flattened(map(_values_of, filter(None, class_figures))))
    extend(message, "class_figures", np.fromiter(by_class, float), "<f8")


def _fill_counts(message: report_pb2.WarningTable, field: str, runs: Sequence[Sized]) -> None:
    extend(message, field, np.fromiter(map(len, runs), np.uint32, len(runs)), "<u4")
