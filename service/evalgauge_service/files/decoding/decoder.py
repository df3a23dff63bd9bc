"""From a block's cells to the columns that the client takes, each read as its role and the task demand."""

from typing import Any

import polars as pl

import evalgauge as eg
from evalgauge.data.names import number_in

from ..spec import Columns, Notation
from .cells import Numbers, is_rounded, keys_in, names_in, slice_values_in
from .lists import as_lists, without_gaps
from .times import times_in, why_no_time

_SUM_TOLERANCE = 0.01
_IN_BRACKETS = r"^\s*[\[{]"


class BadCell(Exception):
    """A cell that casts doubt on its whole column, so that skipping its row would not help."""

    def __init__(self, row: int, column: str, cause: str) -> None:
        self.row, self.column, self.cause = row, column, cause


class Decoder:
    def __init__(self, columns: Columns, notation: Notation, task: eg.Task, separator: str | None) -> None:
        self._columns, self._notation, self._task = columns.by_argument, notation, task
        self._numbers = Numbers(notation.decimal, separator)
        self._numeric = {"scores", "confidences", "weights"}
        if isinstance(task, eg.Regression | eg.Ranking):
            self._numeric |= {"labels", "predictions"}

    def arguments(self, rows: pl.DataFrame) -> dict[str, Any]:
        cells = {
            (argument, name): self._read(argument, rows, name)
            for argument, names in self._columns.items()
            for name in names
        }
        # Numbers are read together, since any of the columns may show the decimal mark.
        numeric = [key for key in cells if key[0] in self._numeric]
        cells.update(zip(numeric, self._numbers_in([cells[key] for key in numeric]), strict=True))
        arguments: dict[str, Any] = {}
        for argument, names in self._columns.items():
            own = [cells[argument, name].alias(name) for name in names]
            arguments[argument] = pl.DataFrame(own) if len(own) > 1 or argument == "slices" else own[0]
        if isinstance(self._task, eg.Binary) and isinstance(arguments.get("scores"), pl.Series):
            arguments["scores"] = _positive_scores(self._task, arguments["scores"])
        return arguments

    def why_missing(self, argument: str, row: pl.DataFrame) -> tuple[str, str] | None:
        """For a row that the service found a value missing in: the column, and what is wrong with its cell."""
        for name in self._columns[argument]:
            read = self._read(argument, row, name)
            value = (self._numbers_in([read])[0] if argument in self._numeric else read).item()
            is_list = isinstance(value, pl.Series)
            if value.has_nulls() if is_list else value is None or value != value:
                text = "" if row[name].dtype.is_nested() else (row[name].cast(pl.String).item() or "").strip()
                return name, f"{text[:40]!r} {self._why(argument, text, is_list)}" if text else "the value is missing"
        return None

    def _why(self, argument: str, text: str, is_list: bool) -> str:
        if argument == "times":
            return why_no_time(text, self._notation)
        if is_list and "..." in text:
            return "was shortened with ... when it was printed; save lists with .tolist(), or as Parquet"
        if is_list:
            return "is not a list of numbers"
        return "is not a number" + (" with a decimal comma" if self._numbers.mark == "," else "")

    def _read(self, argument: str, rows: pl.DataFrame, name: str) -> pl.Series:
        """Numbers may still be text in the result."""
        cells = rows[name]
        if argument == "times":
            return cells if cells.dtype.is_temporal() else times_in(cells, self._notation)
        if argument in ("ids", "groups"):
            return _exact_keys(cells)
        if argument == "slices":
            return slice_values_in(cells) if cells.dtype == pl.String else cells
        if self._may_hold_lists(argument, rows):
            cells = as_lists(cells)
        if cells.dtype == pl.List:
            hint = "; give a 0 or 1 for each class, not the classes that apply" if argument != "scores" else ""
            return _even_lists(cells, hint if isinstance(self._task, eg.Multilabel) else "")
        booleans = argument in ("labels", "predictions") and _takes_booleans(self._task)
        is_text = cells.dtype == pl.String and (booleans or argument not in self._numeric)
        return names_in(cells, booleans=booleans) if is_text else cells

    def _may_hold_lists(self, argument: str, rows: pl.DataFrame) -> bool:
        if len(self._columns[argument]) > 1:
            return False
        if argument in self._numeric or isinstance(self._task, eg.Multilabel):
            return True
        cells = rows[self._columns[argument][0]]
        if argument != "predictions" or not isinstance(self._task, eg.Multiclass) or cells.dtype != pl.String:
            return False
        # The best k classes are a list, but one class may also be named like one, as the interval [0, 10] is.
        classes = pl.Series(self._task.classes or [], dtype=pl.String)
        labels = [rows[name] for name in self._columns.get("labels", ()) if rows[name].dtype == pl.String]
        return bool(cells.str.contains(_IN_BRACKETS).all()) and not any(
            cells.is_in(known.implode()).any() for known in (classes, *labels)
        )

    def _numbers_in(self, columns: list[pl.Series]) -> list[pl.Series]:
        parsed = iter(self._numbers.read([cells for cells in columns if cells.dtype == pl.String]))
        return [next(parsed) if cells.dtype == pl.String else _as_floats(cells) for cells in columns]


def _as_floats(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.List(pl.String):
        return cells.cast(pl.List(pl.Float64), strict=False)
    return cells.cast(pl.Float64) if cells.dtype == pl.Decimal else cells


def _exact_keys(cells: pl.Series) -> pl.Series:
    keys = keys_in(cells) if cells.dtype in (pl.String, pl.Decimal) else cells
    if (rounded := is_rounded(keys)).any():
        row = rounded.arg_true()[0]
        raise BadCell(
            row,
            cells.name,
            f"{keys[row]} has been through a spreadsheet or a floating-point column, which rounds long ids "
            "until different ones are equal; export the column again as text",
        )
    return keys


def _even_lists(cells: pl.Series, hint: str) -> pl.Series:
    lengths = cells.list.len()
    if lengths.drop_nulls().n_unique() > 1:
        first = lengths.drop_nulls()[0]
        row = (lengths != first).arg_true()[0]
        raise BadCell(row, cells.name, f"a list of {lengths[row]} after lists of {first}{hint}")
    return without_gaps(cells)


def _positive_scores(task: eg.Binary, scores: pl.Series) -> pl.Series:
    """Spark ML and scikit-learn give the probabilities of both classes, first of 0 and then of 1."""
    if scores.dtype != pl.List or scores.list.len().max() != 2:
        return scores
    way_out = "give a column with the positive class's score, or --task multiclass with --classes"
    if not _takes_booleans(task):
        raise BadCell(0, scores.name, f"a pair of scores does not say which class is first; {way_out}")
    totals = (scores.list.get(0) + scores.list.get(1)).fill_nan(None)
    if (unfit := (totals - 1).abs() > _SUM_TOLERANCE).any():
        raise BadCell(unfit.arg_true()[0], scores.name, f"two scores that do not sum to 1; {way_out}")
    return scores.list.get(0 if number_in(str(task.positive)) == 0 else 1)


def _takes_booleans(task: eg.Task) -> bool:
    """Whether false and true are labels of the task, as 0 and 1."""
    if isinstance(task, eg.Binary):
        return all(name is None or number_in(str(name)) in (0, 1) for name in (task.positive, task.negative))
    if isinstance(task, eg.Multiclass):
        return {number_in(name) for name in task.classes or ()} == {0, 1}
    return isinstance(task, eg.Multilabel | eg.Ranking)
