"""Reports as messages. Each function fills a message in place, which saves copying it into its parent."""

from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any

import numpy as np
from google.protobuf.wrappers_pb2 import BytesValue

from evalgauge.v1 import report_pb2

from ..core.arrays import Array
from ..core.curves import Curve
from ..core.estimates import Estimate
from ..core.report import Report
from ..core.thresholds import OperatingPoint, ThresholdChoice
from ..core.warnings import Finding

_LENGTH_DELIMITED = 2


def fill_report(message: report_pb2.Report, report: Report) -> None:
    message.task, message.rows, message.weight = report.kind, report.rows, report.weight
    message.confidence = report.confidence
    message.metric_order.extend(report.metrics)
    for field in ("metrics", "drift", "estimated"):
        metrics = getattr(message, field)
        for name, estimate in getattr(report, field).items():
            _fill_numbers(metrics[name], estimate[:5], estimate.reason)
    for code, finding in report.warnings.items():
        fill_warning(message.warnings.add(), code, finding)
    _fill_classes(message, report)
    _fill_curves(message.curves, report.curves)
    if report.threshold is not None:
        _fill_threshold(message.threshold, report.threshold)
    if isfinite(report.threshold_in_use):
        message.threshold_in_use = report.threshold_in_use
    for column, by_value in report.slices.items():
        for value, sliced in by_value.items():
            fill_report(message.slices.add(column=column, value=value).report, sliced)
    for weak in report.weak_slices:
        message.weak_slices.add(**weak._asdict())
    if report.covers is not None:
        message.start.seconds, message.end.seconds = report.covers
    if report.labelling is not None:
        _fill_known(message.labelling, report.labelling._asdict())


def fill_metric(message: report_pb2.Metric, estimate: Estimate) -> None:
    _fill_numbers(message, estimate[:5], estimate.reason)


def _fill_numbers(message: report_pb2.Metric, numbers: Sequence[Any], reason: str) -> None:
    """`numbers` are the first fields of an Estimate."""
    value, std_error, low, high, error_bound = numbers
    if not isfinite(value):
        message.reason = reason
        return
    message.value = value
    if isfinite(std_error):
        message.std_error = std_error
    if isfinite(low) and isfinite(high):
        message.low, message.high = low, high
    if error_bound:
        message.error_bound = error_bound


def fill_warning(message: report_pb2.Warning, code: str, finding: Finding) -> None:
    message.code, message.message = code, finding.message
    message.severity = getattr(report_pb2, f"SEVERITY_{finding.severity.upper()}")
    message.figures.update({name: float(figure) for name, figure in finding.figures.items()})
    message.classes.extend(finding.classes)
    for name, values in finding.class_figures.items():
        message.class_figures[name].values.extend(values)


def _fill_classes(message: report_pb2.Report, report: Report) -> None:
    size = len(report.classes)
    outcomes = np.zeros((size, 4)) if report.counts is None else report.counts.weights.T
    columns = {name: _by_class(estimate, size) for name, estimate in report.class_metrics.items()}
    for index, (name, cells) in enumerate(zip(report.classes, outcomes.tolist(), strict=True)):
        own = message.classes.add(name=name)
        _fill_outcomes(own.outcomes, cells)
        metrics = own.metrics
        for metric, (rows, reason) in columns.items():
            _fill_numbers(metrics[metric], rows[index], reason)
        if name in report.class_curves:
            _fill_curves(own.curves, report.class_curves[name])
    if report.kind in ("binary", "multiclass"):
        message.confusion.SetInParent()
    if report.counts is not None and (confusion := report.counts.confusion) is not None:
        _extend(message.confusion, "labels", confusion.labels.astype("<u4"))
        _extend(message.confusion, "predictions", confusion.predictions.astype("<u4"))
        _extend(message.confusion, "weights", confusion.sums[0].astype("<f8"))


def _by_class(estimate: Estimate, size: int) -> tuple[list[list[float]], str]:
    table = np.empty((5, size))
    for row, numbers in zip(table, estimate, strict=False):
        row[:] = numbers
    return table.T.tolist(), estimate.reason


def _fill_outcomes(message: report_pb2.Outcomes, cells: Sequence[float]) -> None:
    message.true_positives, message.false_positives, message.false_negatives, message.true_negatives = cells


def _fill_curves(messages: Any, curves: Mapping[str, Curve]) -> None:
    for name, curve in curves.items():
        for field, values in curve._asdict().items():
            if values is not None:
                _extend(messages[name], field, values.astype("<f8"))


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
    message.SetInParent()
    for name, number in numbers.items():
        if isfinite(number):
            setattr(message, name, number if isinstance(number, int) else float(number))


def _extend(message: Any, field: str, values: Array) -> None:
    """For a repeated field of fixed width. On the wire it is like `bytes`, and merging those is far quicker."""
    if len(values):
        tag = message.DESCRIPTOR.fields_by_name[field].number << 3 | _LENGTH_DELIMITED
        message.MergeFromString(bytes([tag]) + BytesValue(value=values.tobytes()).SerializeToString()[1:])
