"""The kinds of task. Each reads its own columns and makes its own summary."""

from dataclasses import asdict
from typing import Any

from .base import ScoreType, Task, Use
from .binary import Binary
from .classifier import Classifier
from .multiclass import Multiclass
from .multilabel import Multilabel
from .ranking import Ranking
from .regression import Regression

__all__ = [
    "KINDS",
    "Binary",
    "Classifier",
    "Multiclass",
    "Multilabel",
    "Ranking",
    "Regression",
    "ScoreType",
    "Task",
    "Use",
]

KINDS: dict[str, type[Task]] = {task.kind: task for task in (Binary, Multiclass, Multilabel, Regression, Ranking)}


def task_to_dict(task: Task) -> dict[str, Any]:
    return {"kind": task.kind, **asdict(task)}


def task_from_dict(settings: dict[str, Any]) -> Task:
    values = {name: tuple(value) if isinstance(value, list) else value for name, value in settings.items()}
    return KINDS[values.pop("kind")](**values)  # type: ignore[index]
