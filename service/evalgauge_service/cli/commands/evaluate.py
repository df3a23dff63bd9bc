"""`evalgauge evaluate`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..file_options import FILE, Columns, Notation, column_options, notation_options, on_invalid_option
from ..gate import Requirement, require_option
from ..output import Output, output_options
from ..task_options import report_options, task_options

if TYPE_CHECKING:
    from evalgauge import Task


@click.command()
@click.argument("file", type=FILE)
@task_options()
@column_options
@on_invalid_option
@notation_options
@report_options
@require_option
@output_options
def evaluate(
    file: str,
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
    import evalgauge as eg

    from ..files.rows import open_rows
    from ..files.whole import call_on, note_look_alikes, with_classes

    with open_rows(file, columns, notation, task) as rows, eg.Client.local() as client:
        report = call_on(rows, partial(client.evaluate, with_classes(task, columns.scores), **contents), on_invalid)
    note_look_alikes(report)
    output.show_report(report, Path(rows.source.name).name, requirements)
