"""Registers, loads, changes and deletes models."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import numpy as np

from ...core import cancellation, limits
from ...core.cancellation import Abandoned
from ...core.columns.batch import Batch, Column
from ...core.columns.checker import ColumnChecker
from ...core.errors import Advice, Conflict, Fault, InvalidInput, LimitExceeded, NotFound, quote
from ...core.numeric.arrays import Array
from ...core.report.objectives import Objective, check_objectives
from ...core.tasks import Task, task_from_dict, task_to_dict
from ...core.warnings import check_codes
from ...store import Cursor, Database, models
from ..buckets import DAY
from .model import LAYOUTS, DefaultLabel, Model, Settings

_LONGEST_WAIT = 3_653 * DAY
_ACTIVE_FOR = 7 * DAY


@dataclass(frozen=True)
class Limits:
    """How much one server keeps."""

    models: int = 1_000
    active_versions: int = 500  # per model, with rows in the last 7 days
    versions: int = 20_000  # per model, ever
    slice_values: int = limits.SLICE_VALUES  # per model and column
    retention: float | None = None  # the age at which rows are deleted


@dataclass(frozen=True)
class Registration:
    """What a Register call asks for. None leaves a setting as it is."""

    task: Task
    version: str = ""
    muted: Sequence[str] | None = None
    label_wait: float | None = None
    default_label: DefaultLabel | None = None
    objectives: Sequence[Objective] | None = None


class Catalog:
    def __init__(self, database: Database, clock: Callable[[], float], allowed: Limits) -> None:
        self._database, self._clock = database, clock
        self.limits = allowed
        self._cached: dict[str, Model] = {}

    def get(self, name: str) -> Model:
        with self._database.read() as cursor:
            return self.load(cursor, name)

    def last_seen(self, name: str) -> Model:
        """Returns the cached model if there is one. Another replica may have changed the model since."""
        return self._cached.get(name) or self.get(name)

    def load(self, cursor: Cursor, name: str) -> Model:
        """Returns the model as the cursor's transaction sees it."""
        found = models.find(cursor, limits.check_name("the model's name", name))
        if found is None:
            self._cached.pop(name, None)
            raise NotFound(Fault("model_not_found", f"there is no model {quote(name)}; register it first"))
        model = self._cached.get(name)
        if model is None or (model.id, model.revision) != found:
            if len(self._cached) > self.limits.models:
                self._cached.clear()
            model = self._cached[name] = read_model(cursor, name, *found)
        return model

    def names(self, after: str = "", limit: int = 2**31) -> list[str]:
        with self._database.read() as cursor:
            return models.names_after(cursor, after, limit)

    @contextmanager
    def changing(self, name: str) -> Iterator[None]:
        """Locks the model. Keep the lock from reading the model until its next revision is written."""
        with self._database.lock(f"model {name}"):
            yield
            self._cached.pop(name, None)

    def register(self, name: str, registration: Registration) -> None:
        limits.check_name("the model's name", name)
        task, version = registration.task.completed(None), registration.version
        if version:
            limits.check_name("the version", version)
        with self.changing(name):
            try:
                model = self.get(name)
            except NotFound:
                settings = _updated_settings(Settings(task, self._clock(), task.class_names), registration, [task])
                self.check_retention(name, settings)
                self._create(name, settings, version)
            else:
                self._revise(model, replace(registration, task=task))

    def delete(self, name: str) -> None:
        with self.changing(name):
            model_id = self.get(name).id
            self._database.write(lambda cursor: models.mark_deleted(cursor, model_id))
        # The model is gone already. If the caller leaves, maintenance erases the rest.
        with suppress(Abandoned):
            for _ in self.erase(model_id):
                cancellation.check()

    def erase(self, model_id: int) -> Iterator[None]:
        """Frees what a deleted model had stored. It yields between transactions."""
        while self._database.write(lambda cursor: models.erase_some(cursor, model_id)):
            yield

    def check_retention(self, name: str, settings: Settings) -> None:
        """Refuses a default label whose rows would be deleted before they count."""
        retention, default = self.limits.retention, settings.default_label
        if retention is not None and default and default.after >= retention:
            cause = (
                f"rows of model {quote(name)} count once they are {default.after / DAY:g} days old (default_after), "
                f"but --retention deletes them at {retention / DAY:g} days"
            )
            advice = Advice(
                "lengthen_retention", "make the retention longer than default_after plus the longest window"
            )
            raise InvalidInput(Fault("retention_too_short", cause, advice))

    def check_room_for_version(self, model: Model) -> None:
        since = self._clock() - _ACTIVE_FOR
        with self._database.read() as cursor:
            active = sum((version.last_row or 0) > since for version in models.versions(cursor, model.id))
        for count, limit, which in (
            (active, self.limits.active_versions, "versions with rows in the last 7 days"),
            (len(model.versions), self.limits.versions, "versions"),
        ):
            if count >= limit:
                raise LimitExceeded(
                    f"model {quote(model.name)} has reached the limit of {limit:,} {which}. A version names a "
                    "release of the model; send values that change more often as slices"
                )

    def _create(self, name: str, settings: Settings, version: str) -> None:
        def create(cursor: Cursor) -> None:
            if models.count(cursor) >= self.limits.models:
                raise LimitExceeded(f"this server has reached its limit of {self.limits.models:,} models")
            model_id = models.create(cursor, name, settings.to_json())
            if version:
                models.add_version(cursor, model_id, version, _task_json(settings.task))

        self._database.write(create)

    def _revise(self, model: Model, registration: Registration) -> None:
        version = registration.version
        registered = model.versions.get(version) if version else model.settings.task
        # A setting that is left unset keeps its value, and one that has no value yet can be given one.
        task = registration.task.filled_from(registered or model.settings.task)
        if (registered and registered.filled_from(task) != task) or not model.settings.task.agrees_with(task):
            raise Conflict(Fault("task_conflict", _conflict_message(model, version, registered, task)))
        adds_task = bool(version) and registered != task
        if adds_task and version not in model.versions:
            self.check_room_for_version(model)
        classes = tuple(dict.fromkeys(model.settings.classes + task.class_names))
        task.with_classes(classes).completed(None)
        settings = replace(model.settings, task=model.settings.task if version else task, classes=classes)
        settings = _updated_settings(settings, registration, [model.shared_task, task])
        self.check_retention(model.name, settings)
        if _label_of(settings) != _label_of(model.settings) and self._has_rows(model):
            raise Conflict(f"model {quote(model.name)} has rows, so its default label cannot be set or changed")

        def revise(cursor: Cursor) -> None:
            models.revise(cursor, model.id, settings.to_json())
            if adds_task:
                models.add_version(cursor, model.id, version, _task_json(task))

        if adds_task or settings != model.settings:
            self._database.write(revise)

    def _has_rows(self, model: Model) -> bool:
        with self._database.read() as cursor:
            return LAYOUTS in model.lists or any(version.last_batch for version in models.versions(cursor, model.id))


def default_labels(task: Task, label: str) -> Array:
    """Checks a default label against the task, and returns it as a column of one row."""
    column = Column(np.zeros((1, *task.label_shape), np.int8), [label])
    try:
        labels = task.read_labels(ColumnChecker(Batch({"labels": column}, {}), skip=False))
    except InvalidInput as error:
        cause = f"the default label does not fit the task: labels: {error.fault.cause}"
        raise InvalidInput(Fault(error.fault.reason, cause, error.fault.advice)) from None
    if labels.any() and not task.allows_any_default_label:
        raise InvalidInput(f"the default label of a {task.kind} task can only be 0")
    return labels


def _updated_settings(settings: Settings, registration: Registration, tasks: Sequence[Task]) -> Settings:
    """Checks the settings that the registration gives, and applies them."""
    if registration.objectives is not None:
        check_objectives(registration.objectives, tasks)
        settings = replace(settings, objectives=tuple(registration.objectives))
    if registration.muted is not None:
        check_codes(registration.muted)
        settings = replace(settings, muted=tuple(sorted(set(registration.muted))))
    if registration.label_wait is not None:
        if not 1 <= registration.label_wait <= _LONGEST_WAIT:
            raise InvalidInput("label_wait must be from 1 second to 10 years")
        settings = replace(settings, label_wait=registration.label_wait)
    settings = replace(settings, default_label=registration.default_label or settings.default_label)
    if settings.default_label:
        default_labels(settings.task.with_classes(settings.classes), settings.default_label.label)
        if not 0 < settings.default_label.after <= settings.label_wait:
            raise InvalidInput("a default label needs a delay above 0 and no longer than label_wait")
    return settings


def _label_of(settings: Settings) -> str | None:
    return settings.default_label and settings.default_label.label


def _conflict_message(model: Model, version: str, registered: Task | None, task: Task) -> str:
    """Says which setting of the task differs from the registered one, and what to do about it."""
    if model.settings.task.agrees_with(task) and registered:
        what = f"version {quote(version)} of model" if version else "model"
        advice = "Register the new task under a new version"
    else:
        what, registered = "model", model.settings.task
        advice = "Use another name for the model, or delete it first"
    old, new = task_to_dict(registered), task_to_dict(task)
    # What a version may change is the cause only if nothing else differs.
    setting = min((name for name in old if old[name] != new.get(name)), key=lambda name: name in task.per_version)
    return f"{what} {quote(model.name)} is registered with {setting} {str(old[setting])[:80]}. {advice}"


def _task_json(task: Task) -> str:
    return json.dumps(task_to_dict(task))


def read_model(cursor: Cursor, name: str, model_id: int, revision: int) -> Model:
    versions = {
        version.name: task_from_dict(json.loads(version.task)) if version.task else None
        for version in models.versions(cursor, model_id)
    }
    settings = Settings.from_json(models.settings(cursor, model_id))
    lists, references = models.name_lists(cursor, model_id), models.reference_ids(cursor, model_id)
    return Model(model_id, name, revision, settings, versions, lists, references)
