"""From the text in a column to names, numbers or times. A cell that is none of them becomes a missing value."""

import math

import polars as pl

from evalgauge._columns.times import seconds_of

from ..failures import Failure

_MARKS = {"point": ".", "comma": ","}
_TYPOGRAPHY = {"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " ", "\N{NARROW NO-BREAK SPACE}": " "}
_BOOLEANS = {"true": "1", "false": "0"}
_IN_DOUBT = r"^[-+]?[1-9]\d{{0,2}}[{}]\d{{3}}$"
# A smaller number is a date such as 20240131, a year or a spreadsheet's count of days, and not a time before 1973.
_FEWEST_SECONDS = 1e8


def trimmed(cells: pl.Series) -> pl.Series:
    """Without the spaces around a cell, and the quotes that a space before them hid from the parser."""
    return cells.str.replace(r'^\s+"(.*)"\s*$', "$1").str.strip_chars().replace("", None)


def names_in(cells: pl.Series) -> pl.Series:
    """An accent is the same whether it is stored with its letter or after it, and TRUE is true."""
    distinct = cells.unique().drop_nulls()
    tidy = trimmed(distinct).str.normalize("NFC").str.replace("(?i)^true$", "true").str.replace("(?i)^false$", "false")
    return cells if tidy.equals(distinct) else cells.replace(distinct, tidy)


def times_in(cells: pl.Series, pattern: str | None) -> pl.Series:
    """Seconds since 1970."""
    text = trimmed(cells.cast(pl.String))
    if pattern:
        try:
            return text.str.to_datetime(pattern, strict=False, time_unit="us").dt.epoch("us") / 1e6
        except pl.exceptions.PolarsError as error:
            raise Failure(f"--time-format: {str(error).splitlines()[0]}") from None
    seconds = text.cast(pl.Float64, strict=False)
    is_count = (seconds >= _FEWEST_SECONDS).fill_null(False)
    dates = text.filter(~is_count).drop_nulls().unique()
    parsed = pl.Series([_seconds_in(date) for date in dates], dtype=pl.Float64)
    return seconds.zip_with(is_count, text.replace_strict(dates, parsed, default=None, return_dtype=pl.Float64))


def _seconds_in(date: str) -> float:
    try:
        return seconds_of(date.removesuffix(" UTC"))
    except ValueError:
        return math.nan


class Numbers:
    """Reads one file's numbers. They share a decimal mark, which the first ones that can only be read one way set."""

    def __init__(self, decimal: str | None, separator: str | None) -> None:
        self.mark = _MARKS.get(decimal or "")
        # Semicolons come from the countries that write a thousand as 1.000.
        self._doubtful_marks = ".," if separator == ";" else ","

    def read(self, columns: list[pl.Series]) -> list[pl.Series]:
        if self.mark == "." or (self.mark is None and "." not in self._doubtful_marks):
            plain = [cells.cast(pl.Float64, strict=False) for cells in columns]
            if all(a.null_count() == b.null_count() for a, b in zip(plain, columns, strict=True)):
                if self.mark is None and any((numbers != numbers.floor()).any() for numbers in plain):
                    self.mark = "."
                return plain
        columns = [
            trimmed(cells).str.to_lowercase().replace(_BOOLEANS).str.replace_many(_TYPOGRAPHY) for cells in columns
        ]
        self.mark = self.mark or self._mark_in(columns)
        return [_with_mark(cells, self.mark or ".") for cells in columns]

    def _mark_in(self, columns: list[pl.Series]) -> str | None:
        votes, doubtful = dict.fromkeys(".,", 0), []
        for cells in columns:
            marked = cells.filter(cells.str.contains("[.,]"))
            in_doubt = marked.str.contains(_IN_DOUBT.format(self._doubtful_marks))
            doubtful += [(cells.name, cell) for cell in marked.filter(in_doubt).head(1)]
            for mark in votes:
                votes[mark] += _with_mark(marked.filter(~in_doubt), mark).count()
        if any(votes.values()):
            return max(votes, key=votes.__getitem__)
        if doubtful:
            name, cell = doubtful[0]
            raise Failure(
                f"in column {name!r}, {cell} may be a fraction or have a thousands mark; "
                "give --decimal point or --decimal comma"
            )
        return None


def _with_mark(cells: pl.Series, mark: str) -> pl.Series:
    grouping = f"[{',' if mark == '.' else '.'} ']"
    is_grouped = cells.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({grouping}\d{{3}})+([{mark}]\d*)?$").fill_null(False)
    if is_grouped.any():
        cells = cells.str.replace_all(grouping, "").zip_with(is_grouped, cells)
    # Swapped, so that a point among decimal commas makes no number.
    return (cells if mark == "." else cells.str.replace_many({",": ".", ".": ","})).cast(pl.Float64, strict=False)
