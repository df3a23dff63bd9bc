"""Decodes a column's text as classes, slice values, keys or numbers. A cell that is not one becomes null."""

from collections.abc import Callable, Sequence

import polars as pl

from ..errors import FileError

_MARKS = {"point": ".", "comma": ","}
_NO_BREAK_SPACES = {"\N{NO-BREAK SPACE}": " ", "\N{NARROW NO-BREAK SPACE}": " "}
_TYPOGRAPHY = {"\N{MINUS SIGN}": "-", **_NO_BREAK_SPACES}
_BOOLEANS = {"true": "1", "false": "0"}
# A number such as 1,250, whose mark may stand for decimals or for thousands.
_IN_DOUBT = r"^[-+]?[1-9]\d{{0,2}}[{}]\d{{3}}$"
_MAY_NEED_RESPELLING = r"^$|[\s.]"
_WHOLE_FLOAT = r"^(?:-?(0)|(-?[1-9]\d*))\.0+$"
# It must have a point or a plus sign, since 12e345 may be a hexadecimal id.
_SCIENTIFIC = r"^-?\d(?:[.,]\d+[eE]\+?|[eE]\+)\d+$"
_TRUTH_LETTERS = {"t": "true", "f": "false", "T": "true", "F": "false"}


def trimmed(cells: pl.Series) -> pl.Series:
    """Removes the spaces around a cell, and quotes that a leading space hid from the parser. A blank becomes null."""
    return cells.str.replace(r'^\s+"(.*)"\s*$', "$1").str.strip_chars().replace("", None)


def classes_in(cells: pl.Series, *, booleans: bool) -> pl.Series:
    """Decodes class names. With `booleans`, t and f are true and false, as PostgreSQL writes them."""
    return _by_distinct_value(cells, lambda distinct: _tidy(distinct).replace(_TRUTH_LETTERS if booleans else {}))


def slice_values_in(cells: pl.Series) -> pl.Series:
    def respell(values: pl.Series) -> pl.Series:
        return _without_zero_fraction(_tidy(values).str.replace_many(_NO_BREAK_SPACES))

    return _by_distinct_value(cells, respell)


def keys_in(cells: pl.Series) -> pl.Series:
    """Decodes ids or groups as text."""
    text = _without_nan(cells).cast(pl.String)
    return _without_zero_fraction(trimmed(text)) if text.str.contains(_MAY_NEED_RESPELLING).any() else text


def is_empty(cells: pl.Series) -> pl.Series:
    """Whether each cell is null, NaN or blank. Text such as NA or NULL is a value, since it may be a class."""
    if cells.dtype == pl.String:
        return trimmed(cells).is_null()
    return _without_nan(cells).is_null()


def all_empty(rows: pl.DataFrame, headings: Sequence[str]) -> pl.Series:
    """Whether each row is empty under all these headings, as when its label has not come yet."""
    empty = pl.repeat(True, rows.height, eager=True)
    for heading in headings:
        empty &= is_empty(rows[heading])
    return empty


def is_rounded(keys: pl.Series) -> pl.Series:
    """Whether each id has been through a floating-point number that may have dropped its last digits."""
    if keys.dtype.is_float():
        return keys.is_not_nan() & keys.abs().gt(2**53 if keys.dtype == pl.Float64 else 2**24)
    return keys.str.contains(_SCIENTIFIC) if keys.dtype == pl.String else pl.repeat(False, len(keys), eager=True)


def _without_nan(cells: pl.Series) -> pl.Series:
    return cells.fill_nan(None) if cells.dtype.is_float() else cells


def _by_distinct_value(cells: pl.Series, respell: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Respells each distinct value once, which is quicker than respelling every cell."""
    distinct = cells.unique().drop_nulls()
    respelled = respell(distinct)
    return cells if respelled.equals(distinct) else cells.replace(distinct, respelled)


def _tidy(names: pl.Series) -> pl.Series:
    """Gives a name one spelling: trimmed, in Unicode's NFC form, and with true and false in lower case."""
    names = trimmed(names.str.replace_all(r"^[\u200b\ufeff]+|[\u200b\ufeff]+$", "")).str.normalize("NFC")
    return names.str.replace("(?i)^true$", "true").str.replace("(?i)^false$", "false")


def _without_zero_fraction(text: pl.Series) -> pl.Series:
    """Turns 3.0 into 3, since pandas writes 3.0 once a column has a gap. 007, 1.10 and long ids stay as they are."""
    return text.str.replace(_WHOLE_FLOAT, "$1$2")


class NumberParser:
    """Parses one file's numbers. They share a decimal mark, which is set by the first that can be read only one way."""

    def __init__(self, decimal: str | None, separator: str | None) -> None:
        self.mark = _MARKS.get(decimal or "")
        # Semicolons come from the countries that write a thousand as 1.000.
        self._doubtful_marks = ".," if separator == ";" else ","

    def parse(self, columns: list[pl.Series]) -> list[pl.Series]:
        """Turns columns of text, of lists of text or of decimals into floats. Other columns stay as they are."""
        parsed = iter(self._parse_text([cells for cells in columns if cells.dtype == pl.String]))
        return [next(parsed) if cells.dtype == pl.String else _as_floats(cells) for cells in columns]

    def _parse_text(self, columns: list[pl.Series]) -> list[pl.Series]:
        if self.mark == "." or (self.mark is None and "." not in self._doubtful_marks):
            # Most files have nothing but plain numbers.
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
        """Finds the decimal mark with which the most cells are numbers. It is None if no cell has a mark."""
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
            raise FileError(
                f"in column {name!r}, {cell} may be a fraction or have a thousands mark; "
                "give --decimal point or --decimal comma"
            )
        return None


def _as_floats(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.List(pl.String):
        return cells.cast(pl.List(pl.Float64), strict=False)
    return cells.cast(pl.Float64) if cells.dtype == pl.Decimal else cells


def _with_mark(cells: pl.Series, mark: str) -> pl.Series:
    """Parses numbers that have this decimal mark, and perhaps marks between their thousands."""
    grouping = f"[{',' if mark == '.' else '.'} ']"
    is_grouped = cells.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({grouping}\d{{3}})+([{mark}]\d*)?$").fill_null(False)
    if is_grouped.any():
        cells = cells.str.replace_all(grouping, "").zip_with(is_grouped, cells)
    # The marks are swapped, so that a point among decimal commas makes no number.
    return (cells if mark == "." else cells.str.replace_many({",": ".", ".": ","})).cast(pl.Float64, strict=False)
