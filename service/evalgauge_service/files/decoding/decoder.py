"""Decodes a block of cells into the arguments of a call, and traces the service's objections back to the cells."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from evalgauge.columns import COLUMNS
from evalgauge.data.names import number_in
from evalgauge.errors import InvalidInput
from evalgauge.tasks import Task

from ...core.errors import Fault, quote
from ..errors import FileError, explain, fault_of, with_options
from ..formats.source import Source
from ..formats.table import LINE
from ..spec import Columns, Notation
from .cells import NumberParser, classes_in, is_rounded, keys_in, slice_values_in, trimmed
from .lists import as_lists, without_gaps
from .times import times_in, why_no_time

_SUM_TOLERANCE = 0.01
_IN_BRACKETS = r"^\s*[\[{]"


class EmptyCell(FileError):
    """A cell that must have a value has none."""


class Decoder:
    """Decodes the blocks of one source. It remembers the decimal mark that they show."""

    def __init__(self, source: Source, columns: Columns, notation: Notation, task: Task) -> None:
        self.source, self._columns, self._notation, self._task = source, columns, notation, task
        self._numbers = NumberParser(notation.decimal, source.separator)

    def arguments(self, rows: pl.DataFrame) -> dict[str, Any]:
        """A Series or a DataFrame for each column. A cell that cannot be decoded becomes a missing value.

        It raises FileError for a cell that casts doubt on its whole column, since skipping that row would not help.
        """
        given = self._columns.given
        cells = {(name, heading): self._read(name, rows, heading) for name in given for heading in given[name]}
        # Numbers are parsed together, since any of their columns may show the decimal mark.
        numeric = [(name, heading) for name, heading in cells if self.is_numeric(name)]
        cells.update(zip(numeric, self._numbers.parse([cells[key] for key in numeric]), strict=True))
        arguments: dict[str, Any] = {}
        for name, headings in given.items():
            series = [cells[name, heading].alias(heading) for heading in headings]
            arguments[name] = pl.DataFrame(series) if len(series) > 1 or COLUMNS[name].holds == "table" else series[0]
        if self._task.has_positive_class and isinstance(arguments.get("scores"), pl.Series):
            arguments["scores"] = self._positive_scores(rows, arguments["scores"])
        return arguments

    def versions(self, rows: pl.DataFrame) -> pl.Series:
        """Each row's version, as text. It is null where the cell is empty."""
        return trimmed(rows[self._columns.version_column[0]].cast(pl.String))

    def headings_at_fault(self, fault: Fault) -> tuple[str, ...]:
        """The file's headings for the fault's column. There are none if that column did not come from here."""
        slices = (heading for heading in self._columns["slices"] if fault.column == f"slice {quote(heading)}")
        return self._columns[fault.column or ""] or tuple(slices)

    def locate_fault(self, rows: pl.DataFrame, fault: Fault) -> FileError:
        """Words a fault in some of `rows` with the file's own line, column and cell."""
        fault, row, headings = with_options(fault), fault.first_row or 0, self.headings_at_fault(fault)
        cause, kind = fault.cause, FileError
        if fault.reason == "missing_value" and (found := self._undecoded_cell(fault.column or "", rows.slice(row, 1))):
            heading, why = found
            headings, cause, kind = (heading,), why or "the value is missing", FileError if why else EmptyCell
        if others := (fault.rows or 1) - 1:
            cause += f" (and {others:,} more such {'row' if others == 1 else 'rows'})"
        if fault.advice:
            cause += f"; {fault.advice.text}"
        return kind(self.describe(rows, row, headings, cause))

    def locate_error(self, rows: pl.DataFrame, error: InvalidInput) -> FileError:
        if error.column is None or error.first_row is None:
            return FileError(explain(error))
        return self.locate_fault(rows, fault_of(error))

    @contextmanager
    def located_errors(self, rows: pl.DataFrame) -> Iterator[None]:
        try:
            yield
        except InvalidInput as error:
            raise self.locate_error(rows, error) from None

    def describe(self, rows: pl.DataFrame, row: int, headings: Sequence[str], cause: str) -> str:
        """Puts the file, line and column in front of the cause."""
        listed = ", ".join(map(repr, headings)) if len(headings) < 4 else f"{headings[0]!r} to {headings[-1]!r}"
        noun = "columns" if len(headings) > 1 else "column"
        return f"{self.source.locate(rows[LINE][row])}, {noun} {listed}: {cause}"

    def is_numeric(self, name: str) -> bool:
        holds = COLUMNS[name].holds
        return holds == "number" or (holds == "target" and self._task.target_type == "number")

    def _read(self, name: str, rows: pl.DataFrame, heading: str) -> pl.Series:
        """Decodes the cells under one heading, except that numbers may still be text."""
        cells, holds = rows[heading], COLUMNS[name].holds
        if holds == "time":
            return cells if cells.dtype.is_temporal() else times_in(cells, self._notation)
        if holds == "key":
            return self._exact_keys(rows, cells)
        if holds == "table":
            return slice_values_in(cells) if cells.dtype == pl.String else cells
        if self._may_hold_lists(name, rows):
            cells = as_lists(cells)
        if cells.dtype == pl.List:
            return self._lists_of_one_length(name, rows, cells)
        booleans = holds == "target" and self._task.takes_booleans
        is_text = cells.dtype == pl.String and (booleans or not self.is_numeric(name))
        return classes_in(cells, booleans=booleans) if is_text else cells

    def _may_hold_lists(self, name: str, rows: pl.DataFrame) -> bool:
        if len(self._columns[name]) > 1:
            return False
        if self.is_numeric(name) or self._task.target_type == "flags":
            return True
        cells = rows[self._columns[name][0]]
        if name != "predictions" or not self._task.has_top_k or cells.dtype != pl.String:
            return False
        # The best k classes are a list, but one class may also be named like one, as the interval [0, 10] is.
        classes = pl.Series(self._task.settings.get("classes", []), dtype=pl.String)
        labels = [rows[heading] for heading in self._columns["labels"] if rows[heading].dtype == pl.String]
        return bool(cells.str.contains(_IN_BRACKETS).all()) and not any(
            cells.is_in(known.implode()).any() for known in (classes, *labels)
        )

    def _exact_keys(self, rows: pl.DataFrame, cells: pl.Series) -> pl.Series:
        keys = keys_in(cells) if cells.dtype in (pl.String, pl.Decimal) else cells
        if (rounded := is_rounded(keys)).any():
            row = rounded.arg_true()[0]
            cause = (
                f"{keys[row]} has been through a spreadsheet or a floating-point column, which rounds long ids "
                "until different ones are equal; export the column again as text"
            )
            raise FileError(self.describe(rows, row, [cells.name], cause))
        return keys

    def _lists_of_one_length(self, name: str, rows: pl.DataFrame, cells: pl.Series) -> pl.Series:
        lengths = cells.list.len()
        if lengths.drop_nulls().n_unique() > 1:
            first = lengths.drop_nulls()[0]
            row = (lengths != first).arg_true()[0]
            cause = f"a list of {lengths[row]} after lists of {first}"
            if self._task.target_type == "flags" and COLUMNS[name].holds == "target":
                cause += "; give a 0 or 1 for each class, not the classes that apply"
            raise FileError(self.describe(rows, row, [cells.name], cause))
        return without_gaps(cells)

    def _positive_scores(self, rows: pl.DataFrame, scores: pl.Series) -> pl.Series:
        """Picks the positive class's score from pairs. Spark ML and scikit-learn give that of 0 and then of 1."""
        if scores.dtype != pl.List or scores.list.len().max() != 2:
            return scores
        way_out = "give a column with the positive class's score, or --task multiclass with --classes"
        if not self._task.takes_booleans:
            cause = f"a pair of scores does not say which class is first; {way_out}"
            raise FileError(self.describe(rows, 0, [scores.name], cause))
        totals = (scores.list.get(0) + scores.list.get(1)).fill_nan(None)
        if (unfit := (totals - 1).abs() > _SUM_TOLERANCE).any():
            cause = f"two scores that do not sum to 1; {way_out}"
            raise FileError(self.describe(rows, unfit.arg_true()[0], [scores.name], cause))
        return scores.list.get(0 if number_in(self._task.settings.get("positive", "1")) == 0 else 1)

    def _undecoded_cell(self, name: str, row: pl.DataFrame) -> tuple[str, str | None] | None:
        """Finds the cell of one row that became a missing value. Returns its heading and, unless it is empty, why."""
        for heading in self._columns[name]:
            cells = self._read(name, row, heading)
            value = (self._numbers.parse([cells])[0] if self.is_numeric(name) else cells).item()
            is_list = isinstance(value, pl.Series)
            is_missing = value.has_nulls() if is_list else value is None or value != value
            if is_missing:
                text = "" if row[heading].dtype.is_nested() else (row[heading].cast(pl.String).item() or "").strip()
                return heading, f"{text[:40]!r} {self._why_undecoded(name, text, is_list)}" if text else None
        return None

    def _why_undecoded(self, name: str, text: str, is_list: bool) -> str:
        if COLUMNS[name].holds == "time":
            return why_no_time(text, self._notation)
        if is_list and "..." in text:
            return "was shortened with ... when it was printed; save lists with .tolist(), or as Parquet"
        if is_list:
            return "is not a list of numbers"
        return "is not a number" + (" with a decimal comma" if self._numbers.mark == "," else "")
