"""Types and decorators that the options of several commands are made of."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])

PORT = click.IntRange(0, 65_535)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def setting(name: str, **details: Any) -> Callable[[_Command], _Command]:
    """Declares an option that is also an EVALGAUGE_* variable."""
    variable = "EVALGAUGE_" + name.removeprefix("--").replace("-", "_").upper()
    return click.option(name, envvar=variable, show_envvar=True, **details)


def data_dir(command: _Command) -> _Command:
    folder = click.Path(path_type=Path)
    return setting("--data-dir", default="evalgauge-data", type=folder, help="Where the store is kept.")(command)


def seconds_in(text: str) -> float:
    from evalgauge.data.times import duration

    try:
        return duration(text).ToTimedelta().total_seconds()
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a length of time, such as 5m, 1h or 30d") from None
