"""Tasks and objectives as messages and back, for the calls that send them and the results that return them."""

import re
from contextlib import suppress
from typing import Any

from evalgauge.errors import Error, InvalidInput
from evalgauge.tasks import SETTINGS, TASKS, Task
from evalgauge.v1 import service_pb2, task_pb2

_OBJECTIVE = re.compile(r"([\w@]+)(?:\[(.+)\])?\s*([<>]=)([^<>]+)", re.DOTALL)


def task_message(task: Task) -> task_pb2.Task:
    if not isinstance(task, Task) or not task.kind:
        raise InvalidInput(f"task: expected a task such as evalgauge.Binary(), got {task!r:.60}")
    fields: Any = {
        name: f"{name}_{value}".upper() if SETTINGS[name].choices else value for name, value in task.settings.items()
    }
    return task_pb2.Task(**{task.kind: fields})


def task_from_message(message: task_pb2.Task) -> Task:
    kind = message.WhichOneof("kind")
    if kind is None:
        raise Error("The server has a kind of task that this client does not know. Upgrade evalgauge.")
    settings = {}
    for field, value in getattr(message, kind).ListFields():
        if field.enum_type:
            value = field.enum_type.values_by_number[value].name.lower().removeprefix(f"{field.name}_")
        settings[field.name] = value
    return TASKS[kind](**settings)


def objective_message(text: object) -> service_pb2.Objective:
    if isinstance(text, str) and (found := _OBJECTIVE.fullmatch(text.strip())):
        metric, class_name, sign, number = found.groups()
        with suppress(ValueError):
            message = service_pb2.Objective(metric=metric, class_name=class_name)
            setattr(message, "at_least" if sign == ">=" else "at_most", float(number))
            return message
    raise InvalidInput(
        f'objectives: expected text such as "recall >= 0.8", "rmse <= 3" or "recall[fox] >= 0.7", not {text!r:.80}'
    )


def objective_text(message: service_pb2.Objective) -> str:
    subject = f"{message.metric}[{message.class_name}]" if message.class_name else message.metric
    sign, target = (">=", message.at_least) if message.HasField("at_least") else ("<=", message.at_most)
    return f"{subject} {sign} {target:.15g}"
