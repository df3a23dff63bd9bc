"""The options that name files and their columns, and say how values are written.

There is an option for each column in the client's table, so a new column needs no edit here.
"""

import codecs
from collections.abc import Sequence
from pathlib import Path

import click

from evalgauge.columns import COLUMNS, ColumnSpec

from ...files.spec import TIME_UNITS, Columns, Notation, name_of
from .bundles import Decorator, bundle

_INPUT = click.Path(exists=True, allow_dash=True)


def title_of(paths: Sequence[str]) -> str:
    """The title of a page about these files."""
    return name_of([Path(path).name or path for path in paths])


def _heading_option(flag: str, name: str, help: str, may_repeat: bool = False) -> Decorator:
    def checked(context: click.Context, option: click.Parameter, headings: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(headings)) < len(headings):
            raise click.BadParameter("a column is named twice")
        if len(headings) > 1 and not may_repeat:
            raise click.BadParameter("it takes one column")
        return headings

    return click.option(flag, name, multiple=True, metavar="COLUMN", callback=checked, help=help)


def _column_option(column: ColumnSpec) -> Decorator:
    return _heading_option(column.option, column.name, column.option_help or column.help, column.may_be_wide)


def _encoding(context: click.Context, option: click.Parameter, name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is not an encoding, such as utf-16 or cp1252") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def _notation_with_times(
    encoding: str, decimal: str | None, time_format: str | None, time_unit: str | None
) -> Notation:
    if time_format and time_unit:
        raise click.UsageError("give --time-format or --time-unit, not both")
    return Notation(encoding, decimal, time_format, time_unit)


files_argument = click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_INPUT)
label_file_option = click.option(
    "--label-file",
    "label_files",
    multiple=True,
    type=_INPUT,
    help="The labels, if they are in a file or folder of their own. May be repeated.",
)
on_invalid_option = click.option(
    "--on-invalid", type=click.Choice(["refuse", "skip"]), default="refuse", help="What to do with a bad row."
)

_VERSION_COLUMN = _heading_option("--version-column", "version_column", "The version that made each row.")
# In `evaluate` and `compare`, ids join the files here and are not sent.
_JOINING_ID = _heading_option("--id", "ids", "Joins --label-file. A row with an id may have no label yet.")
_EVALUATED = [column for column in COLUMNS.values() if not column.is_record_only]
column_options = bundle("columns", Columns, *map(_column_option, _EVALUATED), _JOINING_ID, _VERSION_COLUMN)
recorded_column_options = bundle("columns", Columns, *map(_column_option, COLUMNS.values()), _VERSION_COLUMN)
# A comparison has no slices, and each of its candidates names its own outputs.
_SHARED = [column for column in _EVALUATED if column.role != "output" and column.holds != "table"]
shared_column_options = bundle("columns", Columns, *map(_column_option, _SHARED), _JOINING_ID)

_NOTATION = (
    click.option("--encoding", default="utf-8", callback=_encoding, help="Of a text file."),
    click.option("--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark, if it is in doubt."),
)
notation_options = bundle("notation", Notation, *_NOTATION)
recorded_notation_options = bundle(
    "notation",
    _notation_with_times,
    click.option("--time-format", metavar="PATTERN", help="For other dates, such as '%d/%m/%Y %H:%M'."),
    click.option("--time-unit", type=click.Choice(list(TIME_UNITS)), help="Of a count since 1970.  [default: by size]"),
    *_NOTATION,
)
