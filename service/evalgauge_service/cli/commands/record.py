"""`evalgauge record`."""

import dataclasses
import sys
from typing import TYPE_CHECKING

import click

from ..connection import Server, model_names, server_options
from ..failures import Failure, reported
from ..file_options import FILE, Columns, Notation, notation_options, on_invalid_option, recorded_column_options
from ..output import json_option, print_json

if TYPE_CHECKING:
    from evalgauge._calls.fields import OnInvalid

    from ..files.backfill import Backfill


@click.command()
@click.argument("model", shell_complete=model_names)
@click.argument("file", type=FILE)
@click.option("--version", help="The version of the model that made the predictions.  [default: default]")
@recorded_column_options
@click.option("--time-format", metavar="PATTERN", help="For other times, such as '%d/%m/%Y %H:%M'.")
@on_invalid_option
@notation_options
@click.option("--name", help="Tells this file from an earlier one with the same rows, so that both count.")
@json_option
@server_options
def record(
    model: str,
    file: str,
    version: str | None,
    columns: Columns,
    on_invalid: "OnInvalid",
    notation: Notation,
    name: str | None,
    as_json: bool,
    server: Server,
) -> None:
    """Sends a FILE of any size to a registered MODEL.

    Running it again, after an interruption or once the file has grown, counts no row twice. FILE is as for evaluate.

    \b
    evalgauge record churn march.csv.gz --label churned --score p --time day
    """
    from evalgauge._text.figures import counted

    from ..files.backfill import Backfill
    from ..files.rows import open_rows

    with server.client() as client:
        registered = client.get_model(model)
        with open_rows(file, columns, notation, registered.task) as rows:
            backfill = Backfill(client, registered, version, on_invalid, name, rows, columns)
            try:
                with reported():
                    _run_with_progress(backfill)
            except Failure as failure:
                if not backfill.tally.rows:
                    raise
                progress = (
                    f"Recorded so far: {counted(backfill.tally.rows, 'row')}, which a rerun will not count again."
                )
                raise Failure(f"{failure.message}\n{progress}") from None
    tally = backfill.tally
    if as_json:
        print_json(dataclasses.asdict(tally))
        return
    for fault in tally.faults:
        click.echo(f"Skipped {fault}", err=True)
    skipped = f", and skipped {tally.skipped_rows:,} as invalid" if tally.skipped_rows else ""
    click.echo(f"Model {model!r} has {counted(tally.rows, 'row')} from {rows.source.name}{skipped}.")


def _run_with_progress(backfill: "Backfill") -> None:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        bar = progress.add_task("Reading", total=None)

        def advance() -> None:
            share = backfill.file.source.share_read()
            rows = f"{backfill.tally.rows:,} rows"
            progress.update(bar, description=rows, completed=share, total=None if share is None else 1)

        backfill.run(advance)
