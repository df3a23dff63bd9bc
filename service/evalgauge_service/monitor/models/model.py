"""A registered model, as it stood at one revision."""

import json
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ...core.columns.checker import Categorical
from ...core.errors import Fault, NotFound, listing, quote
from ...core.numeric.arrays import Array
from ...core.report.objectives import Objective
from ...core.tasks import Task, task_from_dict, task_to_dict
from ..buckets import DAY

DEFAULT_VERSION = "default"
# Labels that are sent alone, and the reference for the whole model, are stored under this version.
NO_VERSION = ""
LAYOUTS = "layouts"  # the name of the list of payload layouts
_SLICE_LIST = "slice:"


class DefaultLabel(NamedTuple):
    """The label that a prediction gets if none has arrived `after` so many seconds."""

    label: str
    after: float


@dataclass(frozen=True)
class Settings:
    task: Task
    created: float
    classes: tuple[str, ...]  # of all versions. It only grows, since the join stores labels as positions in it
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
    versions: dict[str, Task | None]  # None for a version that uses the model's task
    lists: dict[str, list[str]]  # lists of names that only grow, so that a position can stand for a name
    reference_ids: dict[str, int]  # by version
    _tasks: dict[Task, Task] = field(default_factory=dict, init=False)
    _codes: dict[str, dict[str, int]] = field(default_factory=dict, init=False)

    def task_of(self, version: str) -> Task:
        """Returns a version's task. Unset settings come from the model's task."""
        task = self.versions.get(version) or self.settings.task
        if task not in self._tasks:
            self._tasks[task] = task.filled_from(self.settings.task).among(self.settings.classes)
        return self._tasks[task]

    def reported_task(self, version: str) -> Task:
        """Returns the version's task, or the shared task if no version is named."""
        return self.task_of(version) if version else self.shared_task

    @cached_property
    def shared_task(self) -> Task:
        """The task of all versions together, with classes in the order of `settings.classes`."""
        task = self.settings.task.widened(list(filter(None, self.versions.values())))
        return task.with_classes(self.settings.classes)

    @cached_property
    def slice_columns(self) -> list[str]:
        return sorted(name.removeprefix(_SLICE_LIST) for name in self.lists if name.startswith(_SLICE_LIST))

    def codes(self, list_name: str) -> dict[str, int]:
        """Maps each name in one of the model's lists to its position."""
        if list_name not in self._codes:
            self._codes[list_name] = {name: code for code, name in enumerate(self.lists.get(list_name, ()))}
        return self._codes[list_name]

    def slice_codes(self, column: str, values: Categorical) -> Array:
        """Returns the position of each row's value in the column's list, or -1 for a value that is not there."""
        if values.names is self.lists.get(slice_list(column)):
            return values.codes
        positions = map(self.codes(slice_list(column)).get, values.names, repeat(-1))
        return np.fromiter(positions, np.int32, len(values.names))[values.codes]

    def reference_id(self, version: str) -> int | None:
        """Returns the id of the version's reference, or else of the model's."""
        return self.reference_ids.get(version, self.reference_ids.get(NO_VERSION))

    def check_slice_column(self, column: str) -> None:
        if column not in self.slice_columns:
            known = f"it has {listing(self.slice_columns)}" if self.slice_columns else "it has none"
            cause = f"model {quote(self.name)} has no slice column {quote(column)}; {known}"
            raise NotFound(Fault("slice_column_not_found", cause))


def slice_list(column: str) -> str:
    """Names the list of a slice column's values."""
    return _SLICE_LIST + column


def order_list(column: str) -> str:
    """Names the list that has an ordered slice column's values in their order."""
    return "order:" + column
