"""Shows registered models as tables and as JSON."""

import dataclasses
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

import click

import evalgauge as eg
from evalgauge.display.numbers import minute

from .output import print_table

_MOST_LISTED = 8


def model_data(model: eg.Model) -> dict[str, Any]:
    return _plain(model)  # type: ignore[no-any-return]


def print_models(models: Sequence[eg.Model]) -> None:
    rows = [
        (model.name, model.task.kind, _listed(model.versions), _listed(model.slice_columns), minute(_last_batch(model)))
        for model in models
    ]
    print_table(("model", "task", "versions", "slices", "last batch (UTC)"), rows)


def print_model(model: eg.Model) -> None:
    after = model.default_after
    settings = {
        "model": model.name,
        "task": model.task.kind,
        **_settings(model.task),
        "created (UTC)": minute(model.create_time),
        "label wait": _duration(model.label_wait),
        "default label": "" if after is None else f"{model.default_label} after {_duration(after)}",
        "objectives": ", ".join(model.objectives),
        "muted warnings": ", ".join(model.muted_warnings),
        "slices": ", ".join(model.slice_columns),
        "reference": "set" if model.has_reference else "",
    }
    print_table(("setting", "value"), [(name, value) for name, value in settings.items() if value])
    if model.versions:
        click.echo()
        versions = [
            (each.name, minute(each.last_batch_time), _overrides(each, model)) for each in model.versions.values()
        ]
        print_table(("version", "last batch (UTC)", "its own"), versions)


def _last_batch(model: eg.Model) -> datetime | None:
    return max((each.last_batch_time for each in model.versions.values() if each.last_batch_time), default=None)


def _overrides(version: eg.Version, model: eg.Model) -> str:
    """Lists what a version does not share with its model."""
    shared, settings = _settings(model.task), _settings(version.task or model.task)
    overrides = [f"{name} {value}" for name, value in settings.items() if shared.get(name) != value]
    if version.has_reference:
        overrides.append("reference")
    return "; ".join(overrides) or "-"


def _settings(task: eg.Task) -> dict[str, str]:
    return {
        name.replace("_", " "): _listed(value) if isinstance(value, tuple) else str(value)
        for name, value in task.settings.items()
    }


def _listed(values: Iterable[Any]) -> str:
    names = list(map(str, values))
    rest = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + rest or "-"


def _duration(span: timedelta) -> str:
    return str(span).removesuffix(", 0:00:00")


def _plain(value: Any) -> Any:
    """Converts a value for JSON, in which times are ISO 8601 and durations are seconds."""
    match value:
        case datetime():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case eg.Task():
            return {"kind": value.kind, **vars(value)}
        case dict():
            return {name: _plain(each) for name, each in value.items()}
    return _plain(vars(value)) if dataclasses.is_dataclass(value) else value
