"""A registered model, as it stood at one revision."""

import json
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import NamedTuple

from ...core.errors import NotFound, listing, quote
from ...core.report.objectives import Objective
from ...core.tasks import Task, task_from_dict, task_to_dict
from ..chunks.buckets import DAY

DEFAULT_VERSION = "default"
# Labels that are sent alone, and the model's own reference, are filed under this version.
NO_VERSION = ""
LAYOUTS = "layouts"
_SLICE_LIST = "slice:"


class DefaultLabel(NamedTuple):
    label: str
    after: float


@dataclass(frozen=True)
class Settings:
    task: Task
    created: float
    classes: tuple[str, ...]  # of all versions. It only grows, so that held labels can index it
    muted: tuple[str, ...] = ()
    label_wait: float = 100 * DAY
    default_label: DefaultLabel | None = None
    objectives: tuple[Objective, ...] = ()

    def to_json(self) -> str:
        values = {setting.name: getattr(self, setting.name) for setting in fields(self)}
        return json.dumps(values | {"task": task_to_dict(self.task)})

    @classmethod
    def from_json(cls, text: str) -> "Settings":
        values = json.loads(text)
        default = values["default_label"]
        typed = {
            "task": task_from_dict(values["task"]),
            "classes": tuple(values["classes"]),
            "muted": tuple(values["muted"]),
            "default_label": default and DefaultLabel(*default),
            "objectives": tuple(map(Objective._make, values["objectives"])),
        }
        return cls(**values | typed)


@dataclass(frozen=True, eq=False)
class Model:
    id: int
    name: str
    revision: int
    settings: Settings
    versions: dict[str, Task | None]  # None: it uses the model's task
    lists: dict[str, list[str]]
    reference_ids: dict[str, int]
    _tasks: dict[Task, Task] = field(default_factory=dict, init=False)
    _codes: dict[str, dict[str, int]] = field(default_factory=dict, init=False)

    def task_of(self, version: str) -> Task:
        own = self.versions.get(version) or self.settings.task
        if own not in self._tasks:
            self._tasks[own] = own.filled_from(self.settings.task).among(self.settings.classes)
        return self._tasks[own]

    def reported_task(self, version: str) -> Task:
        """Of one version, or with none named, of them all."""
        return self.task_of(version) if version else self.shared_task

    @cached_property
    def shared_task(self) -> Task:
        """Of all versions together, with classes in the order of `settings.classes`."""
        task = self.settings.task.widened([own for own in self.versions.values() if own])
        return with_classes(task, self.settings.classes)

    @cached_property
    def slice_columns(self) -> list[str]:
        return sorted(name.removeprefix(_SLICE_LIST) for name in self.lists if name.startswith(_SLICE_LIST))

    def codes(self, list_name: str) -> dict[str, int]:
        """Each name's position in one of the model's lists."""
        if list_name not in self._codes:
            self._codes[list_name] = {name: code for code, name in enumerate(self.lists.get(list_name, ()))}
        return self._codes[list_name]

    def reference_id(self, version: str) -> int | None:
        return self.reference_ids.get(version, self.reference_ids.get(NO_VERSION))

    def check_slice_column(self, column: str) -> None:
        if column not in self.slice_columns:
            known = f"it has {listing(self.slice_columns)}" if self.slice_columns else "it has none"
            raise NotFound(f"model {quote(self.name)} has no slice column {quote(column)}; {known}")


def slice_list(column: str) -> str:
    return _SLICE_LIST + column


def order_list(column: str) -> str:
    """The list of an ordered slice column's values, in their order."""
    return "order:" + column


def with_classes(task: Task, classes: tuple[str, ...]) -> Task:
    return replace(task, classes=classes) if "classes" in task.per_version else task  # type: ignore[call-arg]
