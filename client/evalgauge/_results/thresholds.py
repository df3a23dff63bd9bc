"""The answer to `choose_threshold=`."""

from dataclasses import dataclass
from typing import Any, Self

from evalgauge._results.classes import Outcomes
from evalgauge._results.unset import optional_number
from evalgauge.v1 import report_pb2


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
