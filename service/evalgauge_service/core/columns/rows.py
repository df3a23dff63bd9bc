"""Checked rows, ready to be summarised."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from hashlib import blake2b
from typing import Any

import numpy as np

from evalgauge.columns import COLUMNS, PREDICTION_COLUMNS

from ..numeric.arrays import Array
from ..numeric.row_groups import ALL_ROWS, RowGroups
from .batch import as_text
from .checker import Categorical, ColumnChecker


@dataclass(frozen=True)
class Rows:
    """The arrays have `count` rows each, and a column that was not sent is None."""

    count: int
    labels: Array  # all 0 in rows that were sent without
    predictions: Array | None = None
    scores: Array | None = None
    confidences: Array | None = None
    weights: Array | None = None  # all above 0; None means 1 each
    groups: Array | None = None
    times: Array | None = None
    extras: dict[str, Array] = field(default_factory=dict)  # the table's other columns; see `read_extras`
    slices: dict[str, Categorical] = field(default_factory=dict)
    row_groups: RowGroups = ALL_ROWS  # if there are several, each is summarised apart, into a stack

    @classmethod
    def from_columns(
        cls, count: int, columns: Mapping[str, Array], slices: dict[str, Categorical] | None = None
    ) -> "Rows":
        """The inverse of `columns`."""
        named: dict[str, Any] = {name: values for name, values in columns.items() if name in _FIELDS}
        extras = {name: values for name, values in columns.items() if name not in _FIELDS}
        return cls(count, **named, extras=extras, slices=slices or {})

    def columns(self) -> dict[str, Array]:
        """Returns every column that the rows have, apart from slices, by its name in the table of columns."""
        return {name: values for name in _FIELDS if (values := getattr(self, name)) is not None} | self.extras

    def take(self, index: Array, with_slices: bool = True) -> "Rows":
        columns = {name: values.take(index, axis=0) for name, values in self.columns().items()}
        slices = {
            name: Categorical(names, codes.take(index)) for name, (names, codes) in self.slices.items() if with_slices
        }
        return Rows.from_columns(len(index), columns, slices)


_FIELDS = [each.name for each in fields(Rows) if each.name in COLUMNS and each.name != "slices"]


def read_extras(checker: ColumnChecker) -> dict[str, Array]:
    """Checks the columns that need no code of their own. A number must be finite, and a key must not be missing."""
    return {
        name: _hashed_keys(checker, name) if COLUMNS[name].holds == "key" else checker.numbers(name).astype(np.float64)
        for name in PREDICTION_COLUMNS
        if name not in _FIELDS and checker.has(name)
    }


def _hashed_keys(checker: ColumnChecker, name: str) -> Array:
    """Hashes each key's text to 64 bits, so that a key is the same number in every batch."""
    texts, codes = as_text(checker.column(name))
    is_missing = np.array([not text for text in texts] + [True]).take(codes)
    checker.flag(name, is_missing, lambda cell: "a value is missing or empty")
    digests = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in [*texts, ""])
    return np.frombuffer(digests, "<u8").take(codes)
