"""Metrics and curves, each read from its message."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evalgauge._results.reading import Named
from evalgauge.v1 import report_pb2


@dataclass(frozen=True)
class Metric:
    """One number, and how far to trust it.

    `value` is None if the metric is undefined, and `reason` then says why; `float(metric)` is then NaN.
    `low` and `high` are its interval. `error_bound` is the most that compressing stored rows can have moved `value`.
    """

    value: float | None
    std_error: float | None
    low: float | None
    high: float | None
    error_bound: float
    reason: str | None

    @classmethod
    def from_message(cls, message: report_pb2.Metric) -> Self:
        has = message.HasField
        low, high = (message.low, message.high) if has("low") else (None, None)
        value, std_error = message.value if has("value") else None, message.std_error if has("std_error") else None
        return cls(value, std_error, low, high, message.error_bound, message.reason or None)

    def __float__(self) -> float:
        return math.nan if self.value is None else self.value

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else str(self)


@dataclass(frozen=True, eq=False)
class Curve:
    """Points, as arrays of equal length. `thresholds` and `weights` are None where they do not apply.

    roc: recall over false positive rate. precision_recall: precision over recall. calibration: the share of
    positives over the mean probability. residuals: the share of rows at or below each prediction minus label.
    """

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    thresholds: NDArray[np.float64] | None
    weights: NDArray[np.float64] | None

    @classmethod
    def from_message(cls, message: report_pb2.Curve) -> Self:
        x, y, thresholds, weights = (
            np.array(values, np.float64) for values in (message.x, message.y, message.thresholds, message.weights)
        )
        return cls(x, y, thresholds if len(thresholds) else None, weights if len(weights) else None)


def metrics_from(
    messages: Mapping[str, report_pb2.Metric], order: Sequence[str], noun: str = "metric"
) -> Mapping[str, Metric]:
    by_name = {name: messages[name] for name in order if name in messages}
    if len(by_name) < len(messages):
        by_name |= {name: messages[name] for name in sorted(messages)}
    return Named(noun, by_name, Metric.from_message)


def curves_from(messages: Mapping[str, report_pb2.Curve]) -> Mapping[str, Curve]:
    noun = "curve" if messages else "curves (ask with curves=True), so no"
    return Named(noun, {name: messages[name] for name in sorted(messages)}, Curve.from_message)
