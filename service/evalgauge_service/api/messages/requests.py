"""Reads the task and the report options that many requests have."""

from collections.abc import Mapping
from typing import Any, TypeVar

from evalgauge.v1 import report_pb2, service_pb2, task_pb2

from ...core.errors import InvalidInput
from ...core.report.report import Options
from ...core.report.thresholds import Goal
from ...core.tasks import KINDS, Task

_Meaning = TypeVar("_Meaning")

_SCORE_TYPES = {
    task_pb2.SCORE_TYPE_PROBABILITY: "probability",
    task_pb2.SCORE_TYPE_LOGIT: "logit",
    task_pb2.SCORE_TYPE_RAW: "raw",
}
_SKIPS = {
    service_pb2.ON_INVALID_UNSPECIFIED: False,
    service_pb2.ON_INVALID_REFUSE: False,
    service_pb2.ON_INVALID_SKIP: True,
}


def task_from(message: task_pb2.Task) -> Task:
    kind = message.WhichOneof("kind")
    if kind is None:
        raise InvalidInput(f"the request has no task; set one of {', '.join(KINDS)}")
    settings: dict[str, Any] = {
        field.name: value if isinstance(value, str | int | float) else tuple(value)
        for field, value in getattr(message, kind).ListFields()
    }
    if "score_type" in settings:
        settings["score_type"] = meaning_of("score_type", settings["score_type"], _SCORE_TYPES)
    return KINDS[kind](**settings)


def options_from(message: report_pb2.ReportOptions) -> Options:
    confidence = {"confidence": message.confidence} if message.HasField("confidence") else {}
    goal = _goal_from(message.threshold_goal) if message.HasField("threshold_goal") else None
    return Options(
        curve_points=message.curve_points,
        threshold_goal=goal,
        slice_metrics=tuple(dict.fromkeys(message.slice_metrics)),
        **confidence,  # type: ignore[arg-type]
    )


def skips(on_invalid: int) -> bool:
    """Returns whether invalid rows are to be skipped."""
    return meaning_of("on_invalid", on_invalid, _SKIPS)


def _goal_from(message: report_pb2.ThresholdGoal) -> Goal:
    kind = message.WhichOneof("goal")
    if kind is None:
        raise InvalidInput("the threshold goal is empty; set one of costs, min_precision, min_recall and f_beta")
    if kind == "costs":
        return Goal(kind, message.costs.false_positive, message.costs.false_negative)
    return Goal(kind, getattr(message, kind))


def meaning_of(name: str, number: int, meanings: Mapping[Any, _Meaning]) -> _Meaning:
    """Looks up the value of an enum field, which on the wire can be any number."""
    if number not in meanings:
        raise InvalidInput(f"{name}: {number} is not one of its values")
    return meanings[number]
