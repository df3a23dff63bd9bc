"""Request messages as the service's own values, and models as messages."""

from collections.abc import Sequence
from typing import Any

from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp

from evalgauge.v1 import report_pb2, service_pb2, task_pb2

from ..core import limits
from ..core.errors import InvalidInput, quote
from ..core.objectives import MOST_OBJECTIVES, Objective
from ..core.report import Options
from ..core.tasks import KINDS, Task, task_to_dict
from ..core.thresholds import Goal
from ..monitor.catalog import Registration
from ..monitor.kinds import Clock
from ..monitor.model import NO_VERSION, DefaultLabel, Model
from ..monitor.selection import Selection
from ..store.models import VersionRow

_SCORE_TYPES = {
    task_pb2.SCORE_TYPE_PROBABILITY: "probability",
    task_pb2.SCORE_TYPE_LOGIT: "logit",
    task_pb2.SCORE_TYPE_RAW: "raw",
}
_CLOCKS: dict[int, Clock] = {
    service_pb2.CLOCK_UNSPECIFIED: "prediction",
    service_pb2.CLOCK_PREDICTION: "prediction",
    service_pb2.CLOCK_COMPLETION: "completion",
}
_SKIPS = {
    service_pb2.ON_INVALID_UNSPECIFIED: False,
    service_pb2.ON_INVALID_REFUSE: False,
    service_pb2.ON_INVALID_SKIP: True,
}
_LONGEST_SECONDS = 5e10


def task_from(message: task_pb2.Task) -> Task:
    kind = message.WhichOneof("kind")
    if kind is None:
        raise InvalidInput(f"the request has no task; set one of {', '.join(KINDS)}")
    settings: dict[str, Any] = {
        field.name: value if isinstance(value, str | int | float) else tuple(value)
        for field, value in getattr(message, kind).ListFields()
    }
    if "score_type" in settings:
        settings["score_type"] = _known("score_type", settings["score_type"], _SCORE_TYPES)
    return KINDS[kind](**settings)


def task_message(task: Task) -> task_pb2.Task:
    fields = task_pb2.Task.DESCRIPTOR.fields_by_name[task.kind].message_type.fields_by_name  # type: ignore[union-attr]
    settings = {name: value for name, value in task_to_dict(task).items() if name in fields}
    if "score_type" in settings:
        settings["score_type"] = f"SCORE_TYPE_{settings['score_type'].upper()}"
    return task_pb2.Task(**{task.kind: settings})  # type: ignore[arg-type]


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
    return bool(_known("on_invalid", on_invalid, _SKIPS))


def selection_from(message: service_pb2.Selection) -> Selection:
    if len(message.slice) > 1:
        raise InvalidInput("slices are never crossed: give one column and its value")
    return Selection(
        message.version,
        window=seconds_in(message, "window"),
        start=seconds_in(message, "start"),
        end=seconds_in(message, "end"),
        slice=next(iter(message.slice.items()), None),
        clock=_known("clock", message.clock, _CLOCKS),
        provisional=message.provisional,
    )


def registration_from(request: service_pb2.RegisterRequest) -> Registration:
    default = None
    if request.HasField("default_label"):
        default = DefaultLabel(request.default_label.label, seconds_in(request.default_label, "after") or 0)
    muted = request.mute.codes[:] if request.HasField("mute") else None
    objectives = None
    if request.HasField("objectives"):
        limits.check_count("objectives", len(request.objectives.objectives), MOST_OBJECTIVES)
        objectives = [_objective_from(message) for message in request.objectives.objectives]
    label_wait = seconds_in(request, "label_wait")
    return Registration(task_from(request.task), request.version, muted, label_wait, default, objectives)


def seconds_in(message: Any, name: str) -> float | None:
    """A Duration or Timestamp field, if it is set."""
    if not message.HasField(name):
        return None
    value: Duration | Timestamp = getattr(message, name)
    if abs(value.seconds) > _LONGEST_SECONDS or abs(value.nanos) >= 10**9:
        raise InvalidInput(f"{name} is out of range; times are seconds, not milliseconds, since 1970 UTC")
    return value.seconds + value.nanos / 1e9


def model_message(model: Model, versions: Sequence[VersionRow]) -> service_pb2.Model:
    settings = model.settings
    message = service_pb2.Model(
        name=model.name,
        task=task_message(settings.task),
        muted_warnings=settings.muted,
        slice_columns=model.slice_columns,
        has_reference=NO_VERSION in model.reference_ids,
    )
    set_seconds(message.create_time, settings.created)
    set_seconds(message.label_wait, settings.label_wait)
    if settings.default_label:
        message.default_label.label = settings.default_label.label
        set_seconds(message.default_label.after, settings.default_label.after)
    for metric, side, target, class_name in settings.objectives:
        objective = message.objectives.add(metric=metric, class_name=class_name)
        setattr(objective, "at_least" if side == ">=" else "at_most", target)
    for row in versions:
        own = model.versions[row.name]
        task = None if own is None else task_message(own)
        version = message.versions.add(name=row.name, task=task, has_reference=row.name in model.reference_ids)
        if row.last_batch is not None:
            set_seconds(version.last_batch_time, row.last_batch)
    return message


def set_seconds(field: Duration | Timestamp, seconds: float) -> None:
    field.FromMicroseconds(round(seconds * 1e6))


def _objective_from(message: service_pb2.Objective) -> Objective:
    side = message.WhichOneof("target")
    if side is None:
        raise InvalidInput(f"the objective on {quote(message.metric)} has no target; set at_least or at_most")
    return Objective(message.metric, ">=" if side == "at_least" else "<=", getattr(message, side), message.class_name)


def _goal_from(message: report_pb2.ThresholdGoal) -> Goal:
    kind = message.WhichOneof("goal")
    if kind is None:
        raise InvalidInput("the threshold goal is empty; set one of costs, min_precision, min_recall and f_beta")
    if kind == "costs":
        return Goal(kind, message.costs.false_positive, message.costs.false_negative)
    return Goal(kind, getattr(message, kind))


def _known(name: str, number: int, meanings: dict[Any, Any]) -> Any:
    if number not in meanings:
        raise InvalidInput(f"{name}: {number} is not one of its values")
    return meanings[number]
