"""Reads registrations and selections of rows from their messages, and writes a model into its message."""

from collections.abc import Sequence
from typing import Any

from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp

from evalgauge.v1 import service_pb2, task_pb2

from ...core import limits
from ...core.errors import InvalidInput, quote
from ...core.report.objectives import MOST_OBJECTIVES, Objective
from ...core.tasks import Task, task_to_dict
from ...monitor.kinds import Clock
from ...monitor.models.catalog import Registration
from ...monitor.models.model import NO_VERSION, DefaultLabel, Model
from ...monitor.query.selection import Selection
from ...store.models import VersionRow
from .requests import meaning_of, task_from

_CLOCKS: dict[int, Clock] = {
    service_pb2.CLOCK_UNSPECIFIED: "prediction",
    service_pb2.CLOCK_PREDICTION: "prediction",
    service_pb2.CLOCK_COMPLETION: "completion",
}
_LONGEST_SECONDS = 5e10


def selection_from(message: service_pb2.Selection) -> Selection:
    if len(message.slice) > 1:
        raise InvalidInput("slices are never crossed: give one column and its value")
    return Selection(
        message.version,
        window=seconds_in(message, "window"),
        start=seconds_in(message, "start"),
        end=seconds_in(message, "end"),
        slice=next(iter(message.slice.items()), None),
        clock=meaning_of("clock", message.clock, _CLOCKS),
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
    """Returns a Duration or Timestamp field in seconds, or None if it is not set."""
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
        task=_task_message(settings.task),
        muted_warnings=settings.muted,
        slice_columns=model.slice_columns,
        has_reference=NO_VERSION in model.reference_ids,
    )
    _set_seconds(message.create_time, settings.created)
    _set_seconds(message.label_wait, settings.label_wait)
    if settings.default_label:
        message.default_label.label = settings.default_label.label
        _set_seconds(message.default_label.after, settings.default_label.after)
    for metric, side, target, class_name in settings.objectives:
        objective = message.objectives.add(metric=metric, class_name=class_name)
        setattr(objective, "at_least" if side == ">=" else "at_most", target)
    for row in versions:
        version_task = model.versions[row.name]
        task = None if version_task is None else _task_message(version_task)
        version = message.versions.add(name=row.name, task=task, has_reference=row.name in model.reference_ids)
        if row.last_batch is not None:
            _set_seconds(version.last_batch_time, row.last_batch)
    return message


def _set_seconds(field: Duration | Timestamp, seconds: float) -> None:
    field.FromMicroseconds(round(seconds * 1e6))


def _objective_from(message: service_pb2.Objective) -> Objective:
    side = message.WhichOneof("target")
    if side is None:
        raise InvalidInput(f"the objective on {quote(message.metric)} has no target; set at_least or at_most")
    return Objective(message.metric, ">=" if side == "at_least" else "<=", getattr(message, side), message.class_name)


def _task_message(task: Task) -> task_pb2.Task:
    fields = task_pb2.Task.DESCRIPTOR.fields_by_name[task.kind].message_type.fields_by_name  # type: ignore[union-attr]
    settings = {name: value for name, value in task_to_dict(task).items() if name in fields}
    if "score_type" in settings:
        settings["score_type"] = f"SCORE_TYPE_{settings['score_type'].upper()}"
    return task_pb2.Task(**{task.kind: settings})  # type: ignore[arg-type]
