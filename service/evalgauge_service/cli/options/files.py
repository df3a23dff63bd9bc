"""The options that say what a file's columns are, and how it is written."""

import codecs
from collections.abc import Sequence
from pathlib import Path

import click

from ...files.spec import TIME_UNITS, Columns, Notation, name_of
from .bundles import Decorator, bundle


def title_of(paths: Sequence[str]) -> str:
    return name_of([Path(path).name or path for path in paths])


def column_option(flag: str, argument: str, help: str, most: int | None = None) -> Decorator:
    def checked(context: click.Context, option: click.Parameter, names: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(names)) < len(names):
            raise click.BadParameter("a column is named twice")
        if most and len(names) > most:
            raise click.BadParameter("it takes one column")
        return names

    return click.option(flag, argument, multiple=True, metavar="COLUMN", callback=checked, help=help)


def _encoding(context: click.Context, option: click.Parameter, name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is not an encoding, such as utf-16 or cp1252") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def _notation(encoding: str, decimal: str | None, time_format: str | None, time_unit: str | None) -> Notation:
    if time_format and time_unit:
        raise click.UsageError("give --time-format or --time-unit, not both")
    return Notation(encoding, decimal, time_format, time_unit)


files_argument = click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True)
)
version_column_option = column_option("--version-column", "versions", "The version that made each row.", most=1)
label_option = column_option("--label", "labels", "The truth. Multilabel: once per class.")
weight_option = column_option("--weight", "weights", "How much a row counts.", most=1)
group_option = column_option("--group", "groups", "Ranking: the request that an item belongs to.", most=1)
_COLUMNS = (
    label_option,
    column_option("--score", "scores", "The model's score. Multiclass, multilabel: once per class."),
    column_option("--prediction", "predictions", "The model's decision. Repeat it for the best k, or per class."),
    column_option("--prediction-confidence", "confidences", "Multiclass: the probability of each --prediction."),
    weight_option,
    group_option,
    column_option("--slice", "slices", "Breaks reports down by this column. May be repeated."),
)
id_option = column_option("--id", "ids", "Joins --label-file. A row with an id may have no label yet.", most=1)
label_file_option = click.option(
    "--label-file",
    "label_files",
    multiple=True,
    type=click.Path(exists=True, allow_dash=True),
    help="The labels, if they are in a file or folder of their own. May be repeated.",
)
column_options = bundle("columns", Columns, *_COLUMNS, id_option, version_column_option)
recorded_column_options = bundle(
    "columns",
    Columns,
    *_COLUMNS,
    column_option("--id", "ids", "Joins predictions and labels that are recorded apart.", most=1),
    column_option("--time", "times", "A date (UTC if it has no zone) or a count since 1970.  [default: now]", most=1),
    version_column_option,
)
_NOTATION = (
    click.option("--encoding", default="utf-8", callback=_encoding, help="Of a text file."),
    click.option("--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark, if it is in doubt."),
)
notation_options = bundle("notation", Notation, *_NOTATION)
recorded_notation_options = bundle(
    "notation",
    _notation,
    click.option("--time-format", metavar="PATTERN", help="For other dates, such as '%d/%m/%Y %H:%M'."),
    click.option("--time-unit", type=click.Choice(list(TIME_UNITS)), help="Of a count since 1970.  [default: by size]"),
    *_NOTATION,
)
on_invalid_option = click.option(
    "--on-invalid", type=click.Choice(["refuse", "skip"]), default="refuse", help="What to do with a bad row."
)
