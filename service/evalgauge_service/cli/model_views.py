"""Registered models, as tables and as JSON."""

import dataclasses
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

import click

import evalgauge as eg

from .output import print_table

_MOST_LISTED = 8


def model_data(model: eg.Model) -> dict[str, Any]:
    return _plain(model)  # type: ignore[no-any-return]


def print_models(models: Sequence[eg.Model]) -> None:
    rows = [
        (
            model.name,
            _kind(model.task),
            _listed(model.versions),
            _listed(model.slice_columns),
            _time(
                max((each.last_batch_time for each in model.versions.values() if each.last_batch_time), default=None)
            ),
        )
        for model in models
    ]
    print_table(("model", "task", "versions", "slices", "last batch (UTC)"), rows, "<<<<<")


def print_model(model: eg.Model) -> None:
    default = model.default_after is not None and f"{model.default_label} after {_length(model.default_after)}"
    rows = {
        "task": _kind(model.task),
        **_settings(model.task),
        "created (UTC)": _time(model.create_time),
        "label wait": _length(model.label_wait),
        "default label": default,
        "objectives": ", ".join(model.objectives),
        "muted warnings": ", ".join(model.muted_warnings),
        "slices": ", ".join(model.slice_columns),
        "reference": model.has_reference and "set",
    }
    # The name is a cell and not a heading, since cells are escaped.
    print_table(("setting", "value"), [("model", model.name), *((k, v) for k, v in rows.items() if v)], "<<")
    if model.versions:
        click.echo()
        versions = [
            (each.name, _time(each.last_batch_time), _differences(each, model)) for each in model.versions.values()
        ]
        print_table(("version", "last batch (UTC)", "its own"), versions, "<<<")


def _differences(version: eg.Version, model: eg.Model) -> str:
    shared = _settings(model.task)
    own = [
        f"{name} {value}" for name, value in _settings(version.task or model.task).items() if shared.get(name) != value
    ]
    return "; ".join(own + ["reference"] * version.has_reference) or "-"


def _kind(task: eg.Task) -> str:
    return type(task).__name__.lower()


def _settings(task: eg.Task) -> dict[str, str]:
    return {
        name.replace("_", " "): _listed(value) if isinstance(value, tuple) else str(value)
        for name, value in vars(task).items()
        if value is not None
    }


def _listed(values: Iterable[Any]) -> str:
    names = list(map(str, values))
    rest = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + rest or "-"


def _time(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else "-"


def _length(span: timedelta) -> str:
    return str(span).removesuffix(", 0:00:00")


def _plain(value: Any) -> Any:
    """Times are ISO 8601, and lengths of time are seconds."""
    match value:
        case datetime():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case eg.Task():
            return {"kind": _kind(value), **vars(value)}
        case dict():
            return {name: _plain(each) for name, each in value.items()}
    return _plain(vars(value)) if dataclasses.is_dataclass(value) else value
