"""The confusion matrix: sparse, and keyed by class name so that different class lists merge."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..numeric.arrays import Array, run_lengths, run_starts
from ..numeric.row_groups import ALL_ROWS, ManyRowGroups, RowGroups

_CELLS_IN_CACHE = 100_000


class Confusion(NamedTuple):
    classes: Sequence[str]
    labels: Array
    predictions: Array
    sums: Array  # 2 x cells: the sum of weights, and of squared weights

    @classmethod
    def of(
        cls,
        classes: Sequence[str],
        labels: Array,
        predictions: Array,
        weights: Array | None,
        row_groups: RowGroups = ALL_ROWS,
    ) -> Any:
        """Counts rows, given as indices into `classes`."""
        sums = None if weights is None else (weights, weights * weights)
        return cls._added(classes, labels, predictions, sums, row_groups)

    @classmethod
    def of_cells(cls, classes: Sequence[str], cells: Array, sums: Array, row_groups: RowGroups = ALL_ROWS) -> Any:
        """From rising positions in a table of runs x labels x predictions, each with its sums."""
        size = len(classes)
        by_run = (
            row_groups
            if row_groups is ALL_ROWS
            else ManyRowGroups(cells.searchsorted(np.arange(row_groups.shape[0] + 1) * size * size))
        )
        labels, predictions = np.divmod((cells % (size * size)).astype(np.int32), size)

        def confusion(labels: Array, predictions: Array, sums: Array) -> Confusion:
            own = cls(classes, labels, predictions, sums.T)
            return own if size <= len(labels) + 16 else own._without_unused_classes()

        return by_run.map(confusion, labels, predictions, sums.T)

    @classmethod
    def merge(cls, parts: Sequence["Confusion"]) -> "Confusion":
        classes = list(dict.fromkeys([name for part in parts for name in part.classes]))
        merged: Confusion = cls._added(*cls.end_to_end(parts, classes), ALL_ROWS)
        return merged

    @classmethod
    def end_to_end(cls, parts: Sequence["Confusion"], classes: Sequence[str]) -> "Confusion":
        """All their cells in turn, indexed by a list that has all of their classes."""
        positions = {name: index for index, name in enumerate(classes)}
        _, labels, predictions, sums = zip(*[part._indexed(classes, positions) for part in parts], strict=True)
        return cls(classes, np.concatenate(labels), np.concatenate(predictions), np.concatenate(sums, axis=1))

    def over(self, classes: Sequence[str]) -> "Confusion":
        """The same cells, indexed by a list that has all of these classes."""
        return self if self.classes == classes else self.end_to_end([self], classes)

    def label_totals(self) -> "Confusion":
        """The totals by label, as a diagonal."""
        return self._totals(self.labels)

    def prediction_totals(self) -> "Confusion":
        """The totals by predicted class, as a diagonal."""
        return self._totals(self.predictions)

    def _totals(self, side: Array) -> "Confusion":
        sums = np.array([np.bincount(side, row) for row in self.sums])
        cells = sums[0].nonzero()[0].astype(np.int32)
        return Confusion(self.classes, cells, cells, sums[:, cells])

    def _indexed(self, classes: Sequence[str], positions: dict[str, int]) -> "Confusion":
        if self.classes == classes:
            return self
        moved = np.array([positions[name] for name in self.classes], np.int32)
        return Confusion(classes, moved[self.labels], moved[self.predictions], self.sums)

    @classmethod
    def _added(
        cls,
        classes: Sequence[str],
        labels: Array,
        predictions: Array,
        sums: Sequence[Array] | Array | None,
        row_groups: RowGroups,
    ) -> Any:
        size, tables = len(classes), math.prod(row_groups.shape)
        keys: Array = labels.astype(np.int32 if tables * size * size < 2**31 else np.int64)
        keys *= size
        keys += predictions
        if row_groups.shape:
            keys += row_groups.for_rows(np.arange(tables, dtype=keys.dtype) * (size * size))
        # A table of all cells pays only while it is small: in the processor's cache, and not much larger than the rows.
        if tables * size * size <= (min(4 * len(keys), _CELLS_IN_CACHE) if sums is None else 4 * len(keys)) + 1024:
            counts = np.bincount(keys)
            cells: Array = (counts > 0).nonzero()[0]
            totals = [counts.take(cells)] * 2 if sums is None else [np.bincount(keys, it).take(cells) for it in sums]
        elif sums is None:
            keys.sort()
            starts = run_starts(keys)
            cells, totals = keys.take(starts), [run_lengths(starts, len(keys))] * 2
        else:
            cells, keys = np.unique(keys, return_inverse=True)
            totals = [np.bincount(keys, column) for column in sums]
        return cls.of_cells(list(classes), cells, np.array(totals, np.float64), row_groups)

    def _without_unused_classes(self) -> "Confusion":
        used, moved = np.unique([self.labels, self.predictions], return_inverse=True)
        labels, predictions = moved.reshape(2, -1).astype(np.int32)
        return Confusion([self.classes[index] for index in used.tolist()], labels, predictions, self.sums)
