"""Reads a batch's columns as numbers, classes and names, and keeps track of the rows that are bad."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .. import limits
from ..errors import Advice, Fault, InvalidInput, count_of, listing, quote
from ..numeric.arrays import Array
from .batch import Batch, Column, as_text, number_text, recode, whole_numbers
from .classes import UNKNOWN, class_index, number_in
from .texts import blocks_of, dictionary_encoded, in_blocks

MISSING_SLICE = "(missing)"


class Categorical(NamedTuple):
    """A dictionary-encoded column of text: its distinct names, and each row's index into them."""

    names: Sequence[str]
    codes: Array


class ColumnChecker:
    """Reads the columns of one batch. It refuses at the first bad value or, with `skip`, notes bad rows and goes on."""

    def __init__(self, batch: Batch, skip: bool) -> None:
        self.batch = batch
        self.faults: list[Fault] = []
        self.bad: Array | None = None  # true for each bad row; None while there is none
        # By column: the rows that may be empty, and advice to add where a missing value is refused.
        self.excused: dict[str, Array] = {}
        self.missing_advice: dict[str, Advice] = {}
        self._skip = skip
        lengths = {name: len(column.values) for name, column in batch.columns.items()}
        lengths |= {f"slice {quote(name)}": len(column.values) for name, column in batch.slices.items()}
        if len(set(lengths.values())) > 1:
            told = ", ".join(f"{name} has {count_of(rows, 'row')}" for name, rows in list(lengths.items())[:12])
            raise InvalidInput(Fault("unequal_lengths", f"the columns differ in length: {told}"))
        self.rows = max(lengths.values(), default=0)
        if not self.rows:
            raise InvalidInput(Fault("empty_batch", "the batch is empty"))

    def has(self, name: str) -> bool:
        return name in self.batch.columns

    def flag(
        self,
        name: str,
        bad: Array,
        cause: Callable[[tuple[int, ...]], str],
        reason: str = "invalid_value",
        advice: Advice | None = None,
    ) -> None:
        """Marks the rows where `bad` is true anywhere. `cause` describes the first such cell."""
        if name in self.excused:
            bad = (bad.T & ~self.excused[name]).T
        rows = bad if bad.ndim == 1 else np.asarray(bad.any(1))
        count = int(np.count_nonzero(rows))
        if not count:
            return
        cell = tuple(map(int, np.unravel_index(bad.argmax(), bad.shape)))
        fault = Fault(reason, cause(cell), advice, name, first_row=cell[0], rows=count)
        if not self._skip:
            raise InvalidInput(fault)
        self.faults.append(fault)
        self.bad = rows if self.bad is None else self.bad | rows

    def column(self, name: str, width: int | None = 1, advice: Advice | None = None) -> Column:
        """Returns a column, which must have `width` values per row. None takes any width."""
        if not self.has(name):
            raise InvalidInput(Fault("missing_column", f"the batch has no {name}", column=name))
        column = self.batch.columns[name]
        if width is not None:
            _check_width(name, column, width, advice)
        return column

    def class_matrix(self, name: str, classes: Sequence[str]) -> Column:
        """Returns a column that must have one value per class in each row, in the order of the classes."""
        advice = Advice("one_value_per_class", f"it needs one for each of the classes {listing(classes)}")
        column = self.column(name, len(classes), advice)
        headed = [class_index(tuple(classes)).find(heading) for heading in column.headings]
        in_order = list(range(len(classes)))
        if headed != in_order and sorted(headed) == in_order:
            cause = (
                f"the columns are headed {listing(column.headings)}, but the classes are in the order "
                f"{listing(classes)}; reorder one of them"
            )
            raise InvalidInput(Fault("wrong_order", cause, column=name))
        return column._replace(values=column.values.reshape(self.rows, -1))

    def numbers(
        self,
        name: str,
        column: Column | None = None,
        within: tuple[float, float] = (-limits.MAGNITUDE, limits.MAGNITUDE),
        rule: str = "",
        also: float | None = None,
        advice: Advice | None = None,
    ) -> Array:
        """Reads a column as floats, which may be float32.

        Each must be `within` the range, or equal to `also`. `rule` follows a bad value in its message.
        """
        column = column or self.column(name)
        values = column.values if column.dictionary is None else self._parsed(name, column)
        values = values if values.dtype.kind == "f" else values.astype(np.float64)
        low, high = map(np.float64, within)
        # NaN fails both comparisons, so two quick passes clear a good column.
        if not (float(values.min()) >= low and float(values.max()) <= high):
            wide = values.astype(np.float64, copy=False)
            missing = np.isnan(wide) if column.dictionary is None else column.values < 0
            self._flag_missing(name, missing)
            rule = rule or f"is not a finite number from {low:g} to {high:g}"
            outside = ((wide < low) | (wide > high)) & (wide != also)
            self.flag(name, outside, lambda cell: f"{number_text(values[cell])} {rule}", "out_of_range", advice)
        return values

    def classes(self, name: str, column: Column, classes: tuple[str, ...], advice: Advice | None = None) -> Array:
        """Reads a column as indices into `classes`."""
        texts, codes = as_text(column)
        indices = recode(codes, list(map(class_index(classes).find, texts)), missing=-1)
        if indices.min() < 0:
            self._flag_missing(name, indices == -1, ", and that is never a class")
            unknown = indices == UNKNOWN

            def cause(cell: tuple[int, ...]) -> str:
                values = listing([texts[code] for code in dict.fromkeys(codes[unknown][:10_000].tolist())], 4)
                return f"found {values}, but the classes are {listing(classes)}"

            self.flag(name, unknown, cause, "unknown_class", advice)
            return np.maximum(indices, 0)
        return indices

    def keys(self, name: str) -> Array:
        """Reads a column as codes from 0 to 2**31, which are equal where its values are."""
        column = self.column(name)
        if column.dictionary is None and (whole := whole_numbers(column.values)) is not None:
            if 0 <= int(whole.min()) <= int(whole.max()) < 2**31:
                return whole.astype(np.int64) if whole.dtype.kind == "u" else whole
            return np.unique(whole, return_inverse=True)[1]
        codes = _distinct(*as_text(column)).codes
        self._flag_missing(name, codes < 0)
        return np.add(codes, 1, dtype=np.int32)

    def slices(self) -> dict[str, Categorical]:
        limits.check_count("slice columns", len(self.batch.slices), limits.SLICE_COLUMNS)
        return {
            limits.check_name("a slice column's name", name): self._slice(f"slice {quote(name)}", column)
            for name, column in sorted(self.batch.slices.items())
        }

    def _flag_missing(self, name: str, missing: Array, why: str = "") -> None:
        cause = f"a value is missing (NaN or null){why}"
        self.flag(name, missing, lambda cell: cause, "missing_value", self.missing_advice.get(name))

    def _slice(self, name: str, column: Column) -> Categorical:
        _check_width(name, column, 1)
        texts, codes = as_text(column)
        # The entry at the end is the one that the code -1 finds.
        names, distinct = [*texts, MISSING_SLICE], dict.fromkeys(in_blocks(texts))
        if len(distinct) == len(texts) and "" not in distinct and MISSING_SLICE not in distinct:
            codes = codes.astype(np.intp)
            codes[codes < 0] = len(texts)
        else:
            names, table = dictionary_encoded([text or MISSING_SLICE for text in names])
            codes = table.take(codes)
        if any(map(_has_unfit_name, blocks_of(names))):
            unfit = np.fromiter((_has_unfit_name([text]) for text in names), bool)
            rule = f"is longer than {limits.NAME_LENGTH} characters or holds a NUL"
            self.flag(name, unfit.take(codes), lambda cell: f"{quote(names[codes[cell]])} {rule}")
        return Categorical(names, codes)

    def _parsed(self, name: str, column: Column) -> Array:
        texts, codes = as_text(column)
        numbers = [number_in(text) for text in texts]
        unread = np.array([number is None for number in (*numbers, 0)]).take(codes)
        self.flag(name, unread, lambda cell: f"{quote(texts[codes[cell]])} is not a number", "not_a_number")
        return np.array([*(float(number or 0) for number in numbers), np.nan]).take(codes)


def width_of(column: Column) -> int:
    return 1 if column.values.ndim == 1 else int(column.values.shape[1])


def empty_rows(column: Column) -> Array:
    """Returns true for each row in which every value is missing, or is empty text."""
    if column.dictionary is None:
        is_empty = np.isnan(column.values)
    else:
        is_empty = np.array([*(not text for text in column.dictionary), True]).take(column.values)
    return np.asarray(is_empty.reshape(len(is_empty), -1).all(1))


def texts_in(column: Column) -> list[str]:
    """Returns the distinct values that occur in a column, as text."""
    texts, codes = as_text(column)
    used = np.zeros(len(texts) + 1, bool)
    used[codes] = True
    return list(dict.fromkeys(texts[code] for code in used[:-1].nonzero()[0].tolist()))


def _check_width(name: str, column: Column, width: int, advice: Advice | None = None) -> None:
    if width_of(column) != width:
        cause = f"expected {count_of(width, 'value')} per row, got {width_of(column):,}"
        raise InvalidInput(Fault("wrong_width", cause, advice, name))


def _has_unfit_name(texts: Sequence[str]) -> bool:
    return max(map(len, texts)) > limits.NAME_LENGTH or "\0" in "".join(texts)


def _distinct(texts: Sequence[str], codes: Array) -> Categorical:
    """Merges the equal entries of a dictionary."""
    names, table = dictionary_encoded(texts)
    return Categorical(names, codes if len(names) == len(texts) else np.append(table, np.int32(-1)).take(codes))
