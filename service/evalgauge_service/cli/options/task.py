"""`--task` and its settings. They are made from the client's declarations, so a new task needs no edit here."""

import csv
import dataclasses
import unicodedata
from typing import Any

import click

from evalgauge.tasks import SETTINGS, TASKS, Setting, Task

from .bundles import Decorator, bundle


def task_options(*, required: bool = True) -> Decorator:
    kind = click.option("--task", "kind", required=required, type=click.Choice(list(TASKS), case_sensitive=False))
    return bundle("task", _task, kind, *(_option(name, setting) for name, setting in SETTINGS.items()))


def _option(name: str, setting: Setting) -> Decorator:
    details: dict[str, Any]
    if setting.type is bool:
        details = {"is_flag": True}
    elif setting.choices:
        details = {"type": click.Choice(setting.choices)}
    elif setting.type is str:
        details = {"metavar": "A,B,..." if setting.is_list else "CLASS"}
    elif setting.is_list:
        details = {"multiple": True, "metavar": "N,..."}
    else:
        details = {"type": setting.type}
    return click.option(_flag(name), name, help=setting.option_help, **details)


def _task(kind: str | None, **options: Any) -> Task | None:
    if kind is None:
        return None
    given = {name: value for name, value in options.items() if value not in (None, ()) and value is not False}
    settings = {name: _parse(SETTINGS[name], value) for name, value in given.items()}
    if unused := sorted(settings.keys() - {field.name for field in dataclasses.fields(TASKS[kind])}):
        raise click.UsageError(f"{_flag(unused[0])} is not used by a {kind} task")
    return TASKS[kind](**settings)


def _parse(setting: Setting, value: Any) -> Any:
    if setting.type is str and setting.is_list:
        return [_class_name(name) for name in next(csv.reader([value], skipinitialspace=True))]
    if setting.type is str:
        return _class_name(value)
    if setting.is_list:
        number = click.types.convert_type(setting.type)
        return [number(each) for text in value for each in text.split(",")]
    return value


def _class_name(text: str) -> str:
    """Spells a class as it is spelled when it is read from a file."""
    return unicodedata.normalize("NFC", text.strip())


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
