"""`evalgauge evaluate`."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import click

from evalgauge.tasks import Task

from ...files.spec import Columns, Files, Notation
from ..failures import require_file_readers
from ..options.files import (
    column_options,
    files_argument,
    label_file_option,
    notation_options,
    on_invalid_option,
    title_of,
)
from ..options.gate import Requirement, require_option
from ..options.report import report_options
from ..options.task import task_options
from ..output import Output, output_options


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pauses garbage collection, which would spend an eighth of the run on the libraries as they load and at exit."""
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
@label_file_option
@click.option("--version", help="Only the rows that have this in --version-column.")
@on_invalid_option
@notation_options
@report_options
@require_option
@output_options
def evaluate(
    files: tuple[str, ...],
    task: Task,
    columns: Columns,
    label_files: tuple[str, ...],
    version: str | None,
    on_invalid: str,
    notation: Notation,
    contents: dict[str, Any],
    requirements: list[Requirement],
    output: Output,
) -> None:
    """Reports on a FILE of predictions and labels. It needs no server.

    FILE is CSV, TSV, Parquet, JSON or TREC, compressed or not; - is standard input. Several files, or a folder of
    them, are one table.

    \b
    evalgauge evaluate test.csv --task binary --label churned --score p
    evalgauge evaluate run.txt --label-file qrels.txt --task ranking
    """
    if version is not None and not columns.version_column:
        raise click.UsageError("--version needs --version-column")
    require_file_readers()
    from ...files.dataset.evaluation import evaluate_dataset
    from ...files.dataset.loading import Dataset

    dataset = Dataset(Files(files, notation, label_files), columns, task, version=version, skip=on_invalid == "skip")
    report = evaluate_dataset(dataset, partial(click.echo, err=True), **contents)
    for note in dataset.notes:
        click.echo(f"Note: {note}", err=True)
    output.show_report(report, title_of(files), requirements, **dataset.json_fields)
