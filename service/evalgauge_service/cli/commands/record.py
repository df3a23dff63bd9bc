"""`evalgauge record`."""

import dataclasses
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from evalgauge.columns import OnInvalid
from evalgauge.display import counted

from ...files.spec import Columns, Files, Notation, name_of
from ..failures import Failure, reported, require_file_readers
from ..options.connection import Server, model_names, server_options
from ..options.files import (
    files_argument,
    on_invalid_option,
    recorded_column_options,
    recorded_notation_options,
)
from ..output import json_option, print_json

if TYPE_CHECKING:
    from ...files.imports.importer import RowCounts


@click.command()
@click.argument("model", shell_complete=model_names)
@files_argument
@click.option("--version", help="The version of the model that made the predictions.  [default: default]")
@recorded_column_options
@on_invalid_option
@recorded_notation_options
@click.option("--name", help="Tells this file from an earlier one with the same rows, so that both count.")
@json_option
@server_options
def record(
    model: str,
    files: tuple[str, ...],
    version: str | None,
    columns: Columns,
    on_invalid: OnInvalid,
    notation: Notation,
    name: str | None,
    as_json: bool,
    server: Server,
) -> None:
    """Sends each FILE, of any size, to a registered MODEL.

    Running it again, after an interruption or once the file has grown, counts no row twice. FILE is as for evaluate.

    \b
    evalgauge record churn march.csv.gz --label churned --score p --time day
    """
    require_file_readers()
    from ...files.imports.calls import ModelOnServer
    from ...files.imports.importer import Job, RowCounts, import_files

    if version is not None and columns.version_column:
        raise click.UsageError("give --version or --version-column, not both")
    job, counts = Job(Files(files, notation), columns, version, name, on_invalid), RowCounts()
    try:
        with reported(), server.client() as client, _progress_bar() as on_progress:
            import_files(ModelOnServer(client, model), job, counts, on_progress)
    except Failure as failure:
        if not counts.new_rows:
            raise
        sent = counted(counts.new_rows, "row")
        raise Failure(f"{failure.message}\nRecorded so far: {sent}, which a rerun will not count again.") from None
    if as_json:
        print_json(dataclasses.asdict(counts))
        return
    for note in _notes(counts, has_ids=bool(columns["ids"])):
        click.echo(note, err=True)
    skipped = f", and skipped {counts.skipped_rows:,} as invalid" if counts.skipped_rows else ""
    click.echo(f"Model {model!r} has {counted(counts.rows, 'row')} from {name_of(files)}{skipped}.")


def _notes(counts: "RowCounts", has_ids: bool) -> Iterator[str]:
    yield from (f"Skipped {fault}" for fault in counts.faults)
    if line := counts.unfinished_line:
        yield f"Left out {line}, which seems to be unfinished. If it is not, end it with a line break."
    if counts.repeated_ids:
        yield f"Rows that share an id count as one: {counted(counts.repeated_ids, 'row')} had the id of an earlier row."
    if counts.empty_labels:
        yield f"No label yet: {counted(counts.empty_labels, 'row')}."
    if counts.empty_outputs:
        yield f"A label but no prediction yet: {counted(counts.empty_outputs, 'row')}."
    if known := counts.rows + counts.repeated_ids - counts.new_rows:
        advice = "" if has_ids else "; a --name would count them again"
        yield f"New: {counted(counts.new_rows, 'row')}. Recorded before: {known:,}{advice}."


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, float | None], None]]:
    """Yields a function that shows an activity and the share of it that is done, if there is a terminal."""
    if not sys.stderr.isatty():
        yield lambda activity, share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("Reading", total=None)

        def show(activity: str, share: float | None) -> None:
            progress.update(bar, description=activity, completed=share, total=None if share is None else 1)

        yield show
