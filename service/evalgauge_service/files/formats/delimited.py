"""Reads CSV and TSV. Every cell is read as text, so no type is ever guessed from the first rows."""

import csv
import io
import itertools
from contextlib import suppress
from typing import IO, NamedTuple

import polars as pl

from ..errors import FileError
from .headers import Wanted, column_indexes, loose_name
from .table import LINE, TextTable

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 100
_TOTALS = {"total", "totals", "grand total", "sum"}
# A column after the header's last, which catches the cells of a row that is too long.
_SPARE = "spare"
# This is how PostgreSQL, MySQL and Hive export a null.
_SQL_NULL = r"\N"


class _Header(NamedTuple):
    cells: list[str]
    separator: str
    last_line: int


class Delimited(TextTable):
    def __init__(self, head: str, rest: IO[str], wanted: Wanted, may_grow: bool) -> None:
        self._header = _header_in(head, set(map(loose_name, wanted.names)))
        _refuse_spaces_as_separator(self._header, wanted)
        self._indexes = column_indexes(wanted, self._header.cells)
        # Polars reads the columns under their numbers, since headings may be empty or repeated.
        self._numbered = [str(position) for position in range(len(self._header.cells))]
        self.names, self.separator = list(self._indexes), self._header.separator
        below = "".join(head.split("\n", self._header.last_line)[self._header.last_line :])
        super().__init__(below, rest, self._header.last_line + 1, may_grow)

    def _rows(self, text: str, first_line: int) -> pl.DataFrame:
        rows = self._without_blanks_and_headers(self._parsed(text, first_line), text)
        if rows.height:
            self._refuse_extra_cells_and_totals(rows)
            if not self.first_row:
                cells = rows.select(self._numbered).row(0)
                self.first_row = repr(cells)
                self.first_cells = dict(zip(map(loose_name, self._header.cells), cells, strict=True))
        return rows.select(LINE, **{name: pl.col(str(at)) for name, at in self._indexes.items()})

    def _parsed(self, text: str, first_line: int) -> pl.DataFrame:
        try:
            rows = pl.read_csv(
                text.encode(),
                has_header=False,
                separator=self._header.separator,
                schema=dict.fromkeys([*self._numbered, _SPARE], pl.String),
                missing_columns="insert",
                extra_columns="ignore",
                truncate_ragged_lines=True,
                null_values=_SQL_NULL if "\\" in text else None,
            )
        except pl.exceptions.ComputeError:
            odd = (number for number, line in enumerate(text.split("\n"), first_line) if line.count('"') % 2)
            raise FileError(
                f"at line {next(odd, first_line):,} or after, a quote is not closed or stands inside a cell; "
                "put such a cell in quotes, and double its own"
            ) from None
        lines = pl.int_range(first_line, first_line + rows.height)
        if '"' in text and text.count("\n") + (not text.endswith("\n")) != rows.height:
            breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            lines += breaks.cum_sum() - breaks
        return rows.with_columns(lines.alias(LINE))

    def _without_blanks_and_headers(self, rows: pl.DataFrame, text: str) -> pl.DataFrame:
        """Leaves out empty rows, and the header where joined files repeat it."""
        # One column is tried first, so that a tidy block costs little.
        position = next(iter(self._indexes.values()), 0)
        heading = self._header.cells[position].strip()
        if not (rows[str(position)].has_nulls() or any(sign in text for sign in (heading, " ", '"'))):
            return rows
        probe = pl.col(str(position)).str.strip_chars().fill_null("")
        suspects = rows.filter((probe == "") | probe.str.ends_with(heading))
        cells = [pl.col(name).str.strip_chars(" \t\xa0\ufeff").fill_null("") for name in self._numbered]
        is_empty = pl.all_horizontal(cell == "" for cell in cells)
        is_header = pl.all_horizontal(c == name.strip() for c, name in zip(cells, self._header.cells, strict=True))
        return rows.filter(~pl.col(LINE).is_in(suspects.filter(is_empty | is_header)[LINE].implode()))

    def _refuse_extra_cells_and_totals(self, rows: pl.DataFrame) -> None:
        too_long = rows.select(LINE, _SPARE).drop_nulls().filter(pl.col(_SPARE).str.strip_chars() != "")
        if too_long.height == rows.height:
            raise FileError(
                f"from line {rows[LINE][0]:,} on, every row has more cells than the header's {len(self._numbered)}. "
                "If the first holds row names, as R's write.table writes them, save with row.names=FALSE; "
                f"else a cell that holds {self._header.separator!r} needs quotes"
            )
        if too_long.height:
            raise FileError(
                f"line {too_long[LINE][0]:,} has more cells than the header's {len(self._numbered)}; "
                f"a cell that holds {self._header.separator!r} needs quotes"
            )
        first = rows["0"]
        if loose_name(first[-1] or "").rstrip(":") in _TOTALS and (first == first[-1]).sum() == 1:
            raise FileError(f"line {rows[LINE][-1]:,} looks like a row of totals, which is no prediction; remove it")


def _refuse_spaces_as_separator(header: _Header, wanted: Wanted) -> None:
    names = set(map(loose_name, wanted.required))
    words = loose_name(header.cells[0]).replace('"', " ").split() if len(header.cells) == 1 else []
    if len(words) > 1 and names and names.issubset(words):
        raise FileError(
            "its cells are separated by spaces, as R's write.table does by default; "
            "save it with commas or tabs and no row names, as write.csv(row.names=FALSE) does"
        )


def _header_in(head: str, wanted: set[str]) -> _Header:
    """Finds the row and separator that give the most wanted names. A tie goes to the most words, then to the first."""
    rows = []
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):
            for cells in itertools.islice(reader, _ROWS_ABOVE_HEADER):
                rows.append(_Header(cells, separator, reader.line_num))

    def fit(row: _Header) -> tuple[int, int, int]:
        words = sum(any(map(str.isalpha, cell)) for cell in row.cells)
        return len(wanted.intersection(map(loose_name, row.cells))), words, -row.last_line

    return max(rows, key=fit)
