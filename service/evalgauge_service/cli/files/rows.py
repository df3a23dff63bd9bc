"""A file's rows as the arguments of a call, and the service's objections in terms of the file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

import evalgauge as eg

from ..failures import Failure, reworded
from ..file_options import Columns, Notation
from .cells import Numbers, names_in, times_in, trimmed
from .names import PLACE, Wanted
from .source import Source

_ROW_IN_BATCH = re.compile(r" \(row \d+;[^()]*\)$")
_TIME_HINT = "is not a time in ISO 8601 or seconds since 1970; give --time-format, such as '%d/%m/%Y %H:%M'"


class Rows:
    def __init__(self, source: Source, columns: Columns, notation: Notation, task: eg.Task) -> None:
        self.source, self._columns, self._time_format = source, columns.by_argument, notation.time_format
        self._version_column = columns.versions
        self._numbers = Numbers(notation.decimal, source.separator)
        self._numeric = {"scores", "confidences", "weights"}
        if isinstance(task, eg.Regression | eg.Ranking):
            self._numeric |= {"labels", "predictions"}

    def arguments(self, rows: pl.DataFrame) -> dict[str, Any]:
        self._refuse_uneven_lists(rows)
        numeric = [name for argument, names in self._columns.items() if argument in self._numeric for name in names]
        numbers = self._numbers_in(rows.select(list(dict.fromkeys(numeric))))
        arguments = {}
        for argument, names in self._columns.items():
            cells = [numbers[name] if argument in self._numeric else self._read(argument, rows[name]) for name in names]
            arguments[argument] = pl.DataFrame(cells) if len(cells) > 1 or argument == "slices" else cells[0]
        return arguments

    def versions(self, rows: pl.DataFrame) -> pl.Series:
        """Each row's version, as text. It is null where the cell is empty."""
        return trimmed(rows[self._version_column[0]].cast(pl.String))

    def describe(self, rows: pl.DataFrame, column: str, row: int, count: int, message: str) -> str:
        """What the service said of `rows[row]`, with the file's own column and line."""
        cause = _ROW_IN_BATCH.sub("", message.removeprefix(f"{column}: "))
        names = self._columns.get(column) or [n for n in self._columns.get("slices", ()) if column == f"slice {n!r}"]
        if cause.startswith("a value is missing") and column in self._columns:
            names, cause = self._missing(column, rows.slice(row, 1)) or (names, cause)
        listed = ", ".join(map(repr, names)) if len(names) < 4 else f"{names[0]!r} to {names[-1]!r}"
        others = f" (and {count - 1:,} more such {'row' if count == 2 else 'rows'})" if count > 1 else ""
        return f"{self._place(rows, row)}, column{'s' * (len(names) > 1)} {listed}: {reworded(cause)}{others}"

    def failure(self, rows: pl.DataFrame, error: eg.InvalidInput, prefix: str = "") -> Failure:
        if error.column is None or error.first_row is None:
            return Failure(reworded(str(error)))
        return Failure(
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

    def _read(self, argument: str, cells: pl.Series) -> pl.Series:
        if argument == "times" and not cells.dtype.is_temporal():
            return times_in(cells, self._time_format)
        if cells.dtype != pl.String:
            return cells
        if argument in ("ids", "groups"):
            return cells if self.source.separator is None else trimmed(cells)
        return names_in(cells)

    def _numbers_in(self, rows: pl.DataFrame) -> pl.DataFrame:
        text = [cells for cells in rows if cells.dtype == pl.String]
        rows = rows.with_columns(self._numbers.read(text))
        return rows.cast({pl.Decimal: pl.Float64, pl.List(pl.String): pl.List(pl.Float64)}, strict=False)

    def _missing(self, argument: str, row: pl.DataFrame) -> tuple[list[str], str] | None:
        for name in self._columns[argument]:
            read = self._numbers_in(row.select(name))[name] if argument in self._numeric else None
            value = (self._read(argument, row[name]) if read is None else read).item()
            if not isinstance(value, pl.Series) and (value is None or value != value):
                if not (text := str(row[name].cast(pl.String).item() or "").strip()):
                    return [name], "the value is missing"
                mark = " with a decimal comma" if self._numbers.mark == "," else ""
                return [name], f"{text[:40]!r} {_TIME_HINT if argument == 'times' else 'is not a number' + mark}"
        return None

    def _refuse_uneven_lists(self, rows: pl.DataFrame) -> None:
        for cells in rows.select(pl.selectors.list()):
            lengths = cells.list.len()
            if lengths.drop_nulls().n_unique() > 1:
                first = lengths.drop_nulls()[0]
                row = (lengths != first).arg_true()[0]
                raise Failure(
                    f"{self._place(rows, row)}, column {cells.name!r}: a list of {lengths[row]} after lists of {first}"
                )


@contextmanager
def open_rows(
    paths: Sequence[str], columns: Columns, notation: Notation, task: eg.Task, *, may_grow: bool = False
) -> Iterator[Rows]:
    if not columns.names:
        raise Failure("name the file's columns, with --label and --score or --prediction")
    source = Source([paths] if isinstance(paths, str) else paths, Wanted(columns.names), notation, may_grow)
    try:
        yield Rows(source, columns, notation, task)
    finally:
        source.close()
