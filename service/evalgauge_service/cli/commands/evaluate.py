"""`evalgauge evaluate`."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from ..file_options import (
    Columns,
    Notation,
    column_options,
    files_argument,
    notation_options,
    on_invalid_option,
    title_of,
)
from ..gate import Requirement, require_option
from ..output import Output, output_options
from ..report_options import report_options
from ..task_options import task_options

if TYPE_CHECKING:
    from evalgauge import Task


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Searching the libraries' objects for cycles, as they load and at exit, would be an eighth of the run."""
    atexit.register(gc.freeze)
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@click.command()
@_collector_paused()
@files_argument
@task_options()
@column_options
@on_invalid_option
@notation_options
@report_options
@require_option
@output_options
def evaluate(
    files: tuple[str, ...],
    task: "Task",
    columns: Columns,
    on_invalid: str,
    notation: Notation,
    contents: dict[str, Any],
    requirements: list[Requirement],
    output: Output,
) -> None:
    """Reports on a FILE of predictions and labels. It needs no server.

    FILE is CSV, TSV, Parquet or JSON Lines, compressed or not; - is standard input.

    \b
    evalgauge evaluate test.csv --task binary --label churned --score p
    """
    from ..files.whole import evaluate_file, note_look_alikes

    report = evaluate_file(files, task, columns, notation, on_invalid, **contents)
    note_look_alikes(report)
    output.show_report(report, title_of(files), requirements)
