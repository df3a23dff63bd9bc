"""What a report's plain messages and its tables have in common."""

from typing import Any

import numpy as np

from evalgauge.v1 import report_pb2

from ...core.numeric.arrays import Array
from ...core.report.report import Report
from ...core.summary.confusion import Confusion

SEVERITIES = {
    "info": report_pb2.SEVERITY_INFO,
    "warning": report_pb2.SEVERITY_WARNING,
    "critical": report_pb2.SEVERITY_CRITICAL,
}
_LENGTH_DELIMITED = 2
_FEW_VALUES = 64


def shared_fields(report: Report, covers: tuple[int, int] | None) -> report_pb2.Report:
    """Returns a message with the fields that are the same in all the reports of a stack."""
    shared = report_pb2.Report(task=report.task.kind, confidence=report.confidence, metric_order=report.metrics)
    if report.task.has_one_class_per_row and report.has_decisions:
        shared.confusion.SetInParent()
    if covers is not None:
        shared.start.seconds, shared.end.seconds = covers
    return shared


def class_outcomes(report: Report) -> Array:
    """Returns four rows: TP, FP, FN and TN. Each runs over the classes, and within a class over a stack's reports."""
    if report.counts is None:
        return np.zeros((4, len(report.classes) * np.size(report.rows)))
    outcomes: Array = report.counts.weights
    return outcomes.reshape(4, -1)


def fill_confusion(message: report_pb2.Confusion, cells: Confusion) -> None:
    extend(message, "labels", cells.labels, "<u4")
    extend(message, "predictions", cells.predictions, "<u4")
    extend(message, "weights", cells.sums[0], "<f8")


def extend(message: Any, field: str, values: Array, dtype: str) -> None:
    """Extends a repeated field of fixed width. On the wire it is like `bytes`, and merging those is far quicker."""
    if len(values) <= _FEW_VALUES:
        getattr(message, field).extend(values.tolist())
    else:
        tag = message.DESCRIPTOR.fields_by_name[field].number << 3 | _LENGTH_DELIMITED
        packed = np.ascontiguousarray(values, dtype).data
        message.MergeFromString(b"".join([_varint(tag), _varint(packed.nbytes), packed]))


def _varint(number: int) -> bytes:
    """Encodes a number as protobuf does: seven bits to a byte, lowest first, and the top bit set if more follow."""
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
