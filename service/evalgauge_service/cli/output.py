"""Prints what commands have to show: a result's document, a table or JSON.

On a terminal Rich, if it is installed, adds colours and rules. Anywhere else the output is plain text.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evalgauge.display import Document, escaped, styled_lines
from evalgauge.display.text import Role, text_table

from .failures import require_files_extra
from .options.bundles import bundle
from .options.gate import Requirement, enforce

if TYPE_CHECKING:
    from evalgauge import Report

_STYLES: dict[Role, str] = {
    "plain": "",
    "heading": "bold",
    "critical": "bold red",
    "warning": "bold yellow",
    "info": "cyan",
    "undefined": "dim",
}


@dataclass(frozen=True)
class Output:
    """The forms that `--json` and `--html` ask for."""

    as_json: bool
    html: Path | None

    def __post_init__(self) -> None:
        if self.html:
            require_files_extra("--html", "matplotlib", "jinja2")

    def show(self, result: Any, title: str, history: "Sequence[Report] | None" = None, **extra: Any) -> None:
        """Prints the result, and writes its page if that was asked for. `extra` is added to the JSON."""
        if self.html:
            self.html.write_text(result.to_html(title=title, history=history), encoding="utf-8")
        if self.as_json:
            steps = {} if history is None else {"history": [step.to_dict() for step in history]}
            print_json(result.to_dict() | steps | extra)
        else:
            print_document(result.to_document(history))

    def show_report(
        self,
        report: "Report",
        title: str,
        requirements: list[Requirement],
        history: "Sequence[Report] | None" = None,
        **extra: Any,
    ) -> None:
        """Shows the report, and then fails if it does not meet the requirements."""
        outcomes = [each.outcome(report) for each in requirements]
        if outcomes:
            extra["requirements"] = outcomes
        self.show(report, title, history, **extra)
        enforce(outcomes)


json_option = click.option("--json", "as_json", is_flag=True, help="Prints JSON.")
output_options = bundle(
    "output",
    Output,
    json_option,
    click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Also writes a page with charts."),
)


def print_json(data: Any) -> None:
    click.echo(json.dumps(data, indent=2))


def print_document(document: Document) -> None:
    lines = styled_lines(document, data_option="--json")
    if not _is_rich():
        _echo("\n".join("".join(span.text for span in line) for line in lines))
        return
    from rich.console import Console
    from rich.text import Text

    styled = (Text.assemble(*((span.text, _STYLES[span.role]) for span in line)) for line in lines)
    Console().print(Text("\n").join(styled), soft_wrap=True)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints a table of words. On a terminal, a long cell is folded to fit."""
    if not _is_rich():
        _echo(text_table(header, rows))
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in header:
        table.add_column(Text(escaped(heading)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(escaped(cell)) for cell in row))
    Console().print(table)


def _is_rich() -> bool:
    return sys.stdout.isatty() and find_spec("rich") is not None


def _echo(text: str) -> None:
    """Prints text, spelling out any character that the output's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding))
