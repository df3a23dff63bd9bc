"""`evalgauge query`."""

from typing import Any

import click

from ..options.connection import Server, model_names, server_options
from ..options.gate import Requirement, require_option
from ..options.report import report_options
from ..options.selection import selection_options
from ..output import Output, output_options


@click.command()
@click.argument("model", shell_complete=model_names)
@click.option("--version", help="Only this version.  [default: all together]")
@selection_options
@click.option("--by", multiple=True, metavar="COLUMN", help="Breaks the report down by this slice column.")
@click.option("--step", metavar="LENGTH", help="Adds the history, in steps such as 1h or 1d.")
@report_options
@require_option
@output_options
@server_options
def query(
    model: str,
    version: str | None,
    selection: dict[str, Any],
    by: tuple[str, ...],
    step: str | None,
    contents: dict[str, Any],
    requirements: list[Requirement],
    output: Output,
    server: Server,
) -> None:
    """Reports on the rows that a server holds for MODEL.

    \b
    evalgauge query churn --window 7d --step 1d --by country
    """
    with server.client() as client:
        report = client.query(model, version=version, by=by, **selection, **contents)
        history = None
        if step is not None:
            history = client.history(model, step=step, version=version, confidence=contents["confidence"], **selection)
    output.show_report(report, model if version is None else f"{model} {version}", requirements, history)
