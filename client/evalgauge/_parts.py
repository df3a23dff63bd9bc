"""The parts of a report, each read from its message."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from evalgauge._named import Named
from evalgauge.v1 import report_pb2

Severity = Literal["info", "warning", "critical"]
_SEVERITIES: dict[int, Severity] = {report_pb2.SEVERITY_INFO: "info", report_pb2.SEVERITY_CRITICAL: "critical"}
_CLASS_METRIC_ORDER = {name: at for at, name in enumerate(("precision", "recall", "specificity", "f1", "roc_auc"))}


@dataclass(frozen=True)
class Metric:
    """One number, and how far to trust it.

    `value` is None if the metric is undefined, and `reason` then says why; `float(metric)` is then NaN.
    `low` and `high` are its interval. `error_bound` is how far a value read from a sketch can be from the exact one.
    """

    value: float | None
    std_error: float | None
    low: float | None
    high: float | None
    error_bound: float
    reason: str | None

    @classmethod
    def from_message(cls, message: report_pb2.Metric) -> Self:
        value, std_error, low, high = (_optional(message, name) for name in ("value", "std_error", "low", "high"))
        return cls(value, std_error, low, high, message.error_bound, message.reason or None)

    def __float__(self) -> float:
        return math.nan if self.value is None else self.value

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else str(self)


@dataclass(frozen=True)
class Outcomes:
    """A two-by-two confusion matrix, in row weight."""

    tp: float
    fp: float
    fn: float
    tn: float

    @classmethod
    def from_message(cls, message: report_pb2.Outcomes) -> Self:
        return cls(message.true_positives, message.false_positives, message.false_negatives, message.true_negatives)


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


@dataclass(frozen=True)
class ClassReport:
    """One class against the rest. `report["recall"]` is a metric; `support` is the weight of its labels."""

    name: str
    support: float
    outcomes: Outcomes
    metrics: Mapping[str, Metric] = field(repr=False)
    curves: Mapping[str, Curve] = field(repr=False)

    @classmethod
    def from_message(cls, message: report_pb2.ClassReport) -> Self:
        outcomes = Outcomes.from_message(message.outcomes)
        order = sorted(message.metrics, key=lambda name: (_CLASS_METRIC_ORDER.get(name, math.inf), name))
        metrics = metrics_from(message.metrics, order)
        return cls(message.name, outcomes.tp + outcomes.fn, outcomes, metrics, curves_from(message.curves))

    def __getitem__(self, name: str) -> Metric:
        return self.metrics[name]


class Confusion:
    """Row weight by label and prediction: `confusion["cat", "dog"]` is the cats that were taken for dogs."""

    def __init__(self, classes: Sequence[str], message: report_pb2.Confusion, *, is_binary: bool) -> None:
        self.classes = tuple(classes)
        self._positions = Named("class", {name: at for at, name in enumerate(classes)}, int)
        self._message = message
        self._is_binary = is_binary

    @functools.cached_property
    def matrix(self) -> NDArray[np.float64]:
        """Labels down and predictions across, in the order of `classes`."""
        matrix = np.zeros((len(self.classes), len(self.classes)))
        labels, predictions = np.array(self._message.labels, np.intp), np.array(self._message.predictions, np.intp)
        matrix[labels, predictions] = np.array(self._message.weights)
        return matrix

    @functools.cached_property
    def cells(self) -> Mapping[tuple[str, str], float]:
        """The cells that are not 0, by label and prediction. With many classes it is far smaller than `matrix`."""
        cells = zip(self._message.labels, self._message.predictions, self._message.weights, strict=True)
        return {(self.classes[label], self.classes[prediction]): weight for label, prediction, weight in cells}

    def __getitem__(self, cell: tuple[object, object]) -> float:
        if not isinstance(cell, tuple) or len(cell) != 2:
            raise TypeError("expected confusion[label, prediction]")
        label, prediction = (self.classes[self._positions[name]] for name in cell)
        return self.cells.get((label, prediction), 0.0)

    @property
    def tp(self) -> float:
        return self._binary_cell(1, 1)

    @property
    def fp(self) -> float:
        return self._binary_cell(0, 1)

    @property
    def fn(self) -> float:
        return self._binary_cell(1, 0)

    @property
    def tn(self) -> float:
        return self._binary_cell(0, 0)

    def __repr__(self) -> str:
        return f"Confusion(classes={np.array(self.classes)}, matrix=\n{self.matrix})"

    def _binary_cell(self, label: int, prediction: int) -> float:
        if not self._is_binary:
            raise AttributeError("Only a binary task has tp, fp, fn and tn. See report.classes[name].outcomes.")
        return float(self.matrix[label, prediction])


@dataclass(frozen=True)
class ReportWarning:
    """Something that makes the metrics misleading, or the model suspect. `class_figures` is by name, then class."""

    code: str
    severity: Severity
    message: str
    figures: dict[str, float]
    classes: tuple[str, ...]
    class_figures: dict[str, dict[str, float]]

    @classmethod
    def from_message(cls, message: report_pb2.Warning) -> Self:
        classes = tuple(message.classes)
        class_figures = {
            name: dict(zip(classes, message.class_figures[name].values, strict=True))
            for name in sorted(message.class_figures)
        }
        severity = _SEVERITIES.get(message.severity, "warning")
        figures = dict(sorted(message.figures.items()))
        return cls(message.code, severity, message.message, figures, classes, class_figures)


@dataclass(frozen=True)
class OperatingPoint:
    """What one threshold does. `objective` is what the goal optimises: cost, recall, precision or F-beta."""

    threshold: float | None
    outcomes: Outcomes | None
    precision: float | None
    recall: float | None
    objective: float | None


@dataclass(frozen=True)
class ThresholdChoice(OperatingPoint):
    """The threshold that best meets a goal, and its `gain` in `objective` over the `present` decisions.

    If none meets the goal, `threshold` is None and `reason` says why.
    """

    gain: float | None
    present: OperatingPoint | None
    error_bound: float
    reason: str | None

    @classmethod
    def from_message(cls, message: report_pb2.ThresholdChoice) -> Self:
        return cls(
            **_point_fields(message.best),
            gain=_optional(message, "gain"),
            present=OperatingPoint(**_point_fields(message.present)) if message.HasField("present") else None,
            error_bound=message.error_bound,
            reason=message.reason or None,
        )


@dataclass(frozen=True)
class WeakSlice:
    """A slice that does significantly worse than the other rows of its column."""

    column: str
    value: str
    metric: str
    slice_value: float
    rest_value: float
    rows: int
    p_value: float

    @classmethod
    def from_message(cls, message: report_pb2.WeakSlice) -> Self:
        return cls(**{name: getattr(message, name) for name in cls.__dataclass_fields__})


@dataclass(frozen=True)
class Labelling:
    """How labels are keeping up with predictions. From `waiting_predictions` on, they ignore the report's range."""

    predictions: int
    coverage: float | None
    delay_median_seconds: float | None
    delay_p90_seconds: float | None
    defaulted_rows: int
    skipped_rows: int
    waiting_predictions: int
    unmatched_labels: int
    expired_predictions: int
    expired_labels: int

    @classmethod
    def from_message(cls, message: report_pb2.Labelling) -> Self:
        values: dict[str, Any] = {
            each.name: _optional(message, each.name) if each.has_presence else getattr(message, each.name)
            for each in message.DESCRIPTOR.fields
            if each.name in cls.__dataclass_fields__
        }
        return cls(**values)


def metrics_from(
    messages: Mapping[str, report_pb2.Metric], order: Sequence[str], noun: str = "metric"
) -> Mapping[str, Metric]:
    names = [name for name in (*order, *sorted(messages)) if name in messages]
    return Named(noun, {name: messages[name] for name in names}, Metric.from_message)


def curves_from(messages: Mapping[str, report_pb2.Curve]) -> Mapping[str, Curve]:
    noun = "curve" if messages else "curves (ask with curves=True), so no"
    return Named(noun, {name: messages[name] for name in sorted(messages)}, Curve.from_message)


def _point_fields(message: report_pb2.OperatingPoint) -> dict[str, Any]:
    fields = {name: _optional(message, name) for name in ("threshold", "precision", "recall", "objective")}
    return {**fields, "outcomes": Outcomes.from_message(message.outcomes) if message.HasField("outcomes") else None}


def _optional(message: Any, name: str) -> float | None:
    return getattr(message, name) if message.HasField(name) else None
