"""What commands print. The client lays results out; on a terminal Rich, if it is installed, adds colour and rules."""

import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .failures import require_files_extra
from .options.bundles import bundle
from .options.gate import Requirement, enforce

if TYPE_CHECKING:
    from evalgauge import Report

_STYLES = {
    r"\A.*": "bold",
    r"(?m)^\[critical\] \w+": "bold red",
    r"(?m)^\[warning\] \w+": "bold yellow",
    r"(?m)^\[info\] \w+": "cyan",
    r"\bundefined\b": "dim",
}
_FOR_PYTHON = {r"(?m)^(\.\.\. and .* more in )report\.\w+$": r"\1--json", r"\n\nIn report\.curves: .*": ""}


@dataclass(frozen=True)
class Output:
    as_json: bool
    html: Path | None

    def __post_init__(self) -> None:
        if self.html:
            require_files_extra("--html", "matplotlib", "jinja2")

    def show(self, result: Any, title: str, history: "Sequence[Report] | None" = None, **extra: Any) -> None:
        """`extra` is added to the JSON."""
        if self.html:
            self.html.write_text(result.to_html(title=title, history=history), encoding="utf-8")
        if self.as_json:
            steps = {} if history is None else {"history": [step.to_dict() for step in history]}
            print_json(result.to_dict() | steps | extra)
            return
        print_text(str(result))
        if history:
            click.echo()
            _print_history(history)

    def show_report(
        self,
        report: "Report",
        title: str,
        requirements: list[Requirement],
        history: "Sequence[Report] | None" = None,
        **extra: Any,
    ) -> None:
        outcomes = [each.outcome(report) for each in requirements]
        self.show(report, title, history, **extra, **{"requirements": outcomes} if outcomes else {})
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


def print_text(text: str) -> None:
    """For text in which the client has escaped what users wrote."""
    for pattern, replacement in _FOR_PYTHON.items():
        text = re.sub(pattern, replacement, text)
    if not _is_rich():
        _echo(text)
        return
    from rich.console import Console
    from rich.text import Text

    styled = Text(text)
    for pattern, style in _STYLES.items():
        styled.highlight_regex(pattern, style)
    Console().print(styled, soft_wrap=True)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], alignment: str) -> None:
    """Columns past those in `alignment` are aligned right."""
    from evalgauge._render.text.layout import escaped, text_table

    rows = [[escaped(cell) for cell in row] for row in rows]
    if not _is_rich():
        _echo("\n".join(text_table(header, rows, alignment)))
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, heading in enumerate(header):
        table.add_column(Text(heading), justify="left" if position < len(alignment) else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)


def _print_history(history: "Sequence[Report]") -> None:
    from evalgauge._render.text.figures import number
    from evalgauge._render.text.history import warning_lines
    from evalgauge._render.text.wording import headline_metrics

    if lines := warning_lines(history):
        print_text("\n".join(["Warnings over time:", *lines, ""]))
    names = list(dict.fromkeys(name for step in history for name in headline_metrics(step)))
    rows = [
        [
            f"{step.start:%Y-%m-%d %H:%M}",
            f"{step.rows:,}",
            *(number(step[name].value) if step.rows and name in step.metrics else "-" for name in names),
        ]
        for step in history
    ]
    print_table(["from (UTC)", "rows", *names], rows, "<")


def _is_rich() -> bool:
    return sys.stdout.isatty() and find_spec("rich") is not None


def _echo(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding))
