"""What a report says beside its metrics: warnings, weak slices, the state of labelling and the best threshold."""

from dataclasses import dataclass
from typing import Any, Self

from evalgauge._results.classes import Outcomes
from evalgauge._results.reading import optional_number
from evalgauge.display.blocks import Severity
from evalgauge.v1 import report_pb2

_SEVERITIES: dict[int, Severity] = {report_pb2.SEVERITY_INFO: "info", report_pb2.SEVERITY_CRITICAL: "critical"}


@dataclass(frozen=True)
class ReportWarning:
    """Something that makes the metrics misleading, or the model suspect.

    `figures` has the numbers behind it by name, and `class_figures` by name and then by class.
    """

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
    """How labels are keeping up. The fields from `waiting_predictions` on ignore the report's range."""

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
            each.name: optional_number(message, each.name) if each.has_presence else getattr(message, each.name)
            for each in message.DESCRIPTOR.fields
            if each.name in cls.__dataclass_fields__
        }
        return cls(**values)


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
            gain=optional_number(message, "gain"),
            present=OperatingPoint(**_point_fields(message.present)) if message.HasField("present") else None,
            error_bound=message.error_bound,
            reason=message.reason or None,
        )


def _point_fields(message: report_pb2.OperatingPoint) -> dict[str, Any]:
    fields = {name: optional_number(message, name) for name in ("threshold", "precision", "recall", "objective")}
    return {**fields, "outcomes": Outcomes.from_message(message.outcomes) if message.HasField("outcomes") else None}
