"""A file's rows as the arguments of a call, and the service's objections in terms of the file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import polars as pl

import evalgauge as eg

from ..errors import FileError, reworded
from ..formats.headers import PLACE, Wanted
from ..formats.source import Source
from ..spec import Columns, Notation
from .cells import trimmed
from .decoder import BadCell, Decoder

_ROW_IN_BATCH = re.compile(r" \(row \d+;[^()]*\)$")


class Rows:
    def __init__(self, source: Source, columns: Columns, notation: Notation, task: eg.Task) -> None:
        self.source, self._columns = source, columns.by_argument
        self._version_column = columns.versions
        self._decoder = Decoder(columns, notation, task, source.separator)

    def arguments(self, rows: pl.DataFrame) -> dict[str, Any]:
        try:
            return self._decoder.arguments(rows)
        except BadCell as cell:
            raise FileError(f"{self._place(rows, cell.row)}, column {cell.column!r}: {cell.cause}") from None

    def versions(self, rows: pl.DataFrame) -> pl.Series:
        """Each row's version, as text. It is null where the cell is empty."""
        return trimmed(rows[self._version_column[0]].cast(pl.String))

    def describe(self, rows: pl.DataFrame, column: str, row: int, count: int, message: str) -> str:
        """What the service said of `rows[row]`, with the file's own column and line."""
        cause = _ROW_IN_BATCH.sub("", message.removeprefix(f"{column}: "))
        names = self._columns.get(column) or [n for n in self._columns.get("slices", ()) if column == f"slice {n!r}"]
        advice = ""
        is_missing = cause.startswith("a value is missing") and column in self._columns
        if is_missing and (found := self._decoder.why_missing(column, rows.slice(row, 1))):
            advice = "".join(cause.partition("; ")[1:])
            names, cause = [found[0]], found[1]
        listed = ", ".join(map(repr, names)) if len(names) < 4 else f"{names[0]!r} to {names[-1]!r}"
        others = f" (and {count - 1:,} more such {'row' if count == 2 else 'rows'})" if count > 1 else ""
        place = f"{self._place(rows, row)}, column{'s' * (len(names) > 1)} {listed}"
        return f"{place}: {reworded(cause)}{others}{reworded(advice)}"

    def failure(self, rows: pl.DataFrame, error: eg.InvalidInput, prefix: str = "") -> FileError:
        if error.column is None or error.first_row is None:
            return FileError(reworded(str(error)))
        return FileError(
            self.describe(rows, error.column, error.first_row, error.rows or 1, str(error).removeprefix(prefix))
        )

    @contextmanager
    def located_errors(self, rows: pl.DataFrame) -> Iterator[None]:
        try:
            yield
        except eg.InvalidInput as error:
            raise self.failure(rows, error) from None

    def _place(self, rows: pl.DataFrame, row: int) -> str:
        return self.source.locate(rows[PLACE][row])


def require_columns(columns: Columns) -> None:
    if not columns.names:
        raise FileError("name the file's columns, with --label and --score or --prediction")


@contextmanager
def open_rows(paths: Sequence[str], columns: Columns, notation: Notation, task: eg.Task) -> Iterator[Rows]:
    """For `record`, whose files may still be being written."""
    require_columns(columns)
    with closing(Source(paths, Wanted(columns.names), notation, may_grow=True)) as source:
        yield Rows(source, columns, notation, task)
