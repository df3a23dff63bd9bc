"""Builds the fields that several requests have in common, from a call's arguments."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, get_args

from google.protobuf.duration_pb2 import Duration

from evalgauge._goals import ThresholdGoal, goal_message
from evalgauge.columns import OnInvalid
from evalgauge.data._arguments import Names, argument, name_list, one_of, optional_name, required_name
from evalgauge.data.names import name_of, text_of
from evalgauge.data.times import Moment, Span, duration, timestamp
from evalgauge.v1 import report_pb2, service_pb2

Clock: TypeAlias = Literal["prediction", "completion"]

_CURVE_POINTS = 200
_MISSING_SLICE = "(missing)"


def options_message(
    confidence: float | None, curves: bool | int, goal: ThresholdGoal | None, slice_metrics: Names | None
) -> report_pb2.ReportOptions:
    options = report_pb2.ReportOptions(slice_metrics=name_list("slice_metrics", slice_metrics), allow_tables=True)
    if confidence is not None:
        with argument("confidence"):
            options.confidence = float(confidence)
    if curves:
        with argument("curves"):
            options.curve_points = _CURVE_POINTS if curves is True else operator.index(curves)
    if goal is not None:
        with argument("choose_threshold"):
            options.threshold_goal.CopyFrom(goal_message(goal))
    return options


def selection_message(
    model: str,
    version: str | None,
    window: Span | None,
    start: Moment | None,
    end: Moment | None,
    slice: Mapping[str, Any] | None = None,
    clock: Clock | None = None,
    provisional: bool = False,
) -> service_pb2.Selection:
    selection = service_pb2.Selection(
        model=required_name("model", model),
        version=optional_name("version", version),
        window=None if window is None else duration_message("window", window),
        clock=_enum_name("clock", clock, get_args(Clock)),
        provisional=bool(provisional),
    )
    for field, moment in (("start", start), ("end", end)):
        if moment is not None:
            with argument(field):
                getattr(selection, field).CopyFrom(timestamp(moment))
    if slice is not None:
        with argument("slice"):
            if not isinstance(slice, Mapping):
                raise TypeError(f'expected a column and its value, such as {{"country": "DE"}}, got {slice!r:.60}')
            for column, value in slice.items():
                selection.slice[name_of(column)] = _MISSING_SLICE if text_of(value) is None else name_of(value)
    return selection


def on_invalid_choice(choice: OnInvalid | None) -> Any:
    return _enum_name("on_invalid", choice, get_args(OnInvalid))


def _enum_name(title: str, choice: str | None, choices: Sequence[str]) -> Any:
    """Returns the name of a choice in its protobuf enum, such as ON_INVALID_SKIP. None leaves the field unset."""
    if choice is None:
        return None
    with argument(title):
        return f"{title}_{one_of(choices, choice)}".upper()


def duration_message(title: str, span: Span) -> Duration:
    with argument(title):
        return duration(span)
