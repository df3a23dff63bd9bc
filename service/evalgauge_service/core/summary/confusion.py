"""The confusion matrix: sparse, and keyed by class name so that different class lists merge."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..numeric.arrays import Array, run_lengths, run_starts
from ..numeric.row_groups import ALL_ROWS, ManyRowGroups, RowGroups

_CELLS_IN_CACHE = 100_000


class Confusion(NamedTuple):
    """The cells that are not 0. Each has a label and a prediction, as indices into `classes`."""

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
        """Counts rows whose classes are indices into `classes`. Several row groups give a list of matrices."""
        sums = None if weights is None else (weights, weights * weights)
        return cls._add_up(classes, labels, predictions, sums, row_groups)

    @classmethod
    def of_cells(cls, classes: Sequence[str], cells: Array, sums: Array, row_groups: RowGroups = ALL_ROWS) -> Any:
        """Takes rising indices into a flattened table of row groups x labels x predictions, and each one's sums."""
        size = len(classes)
        labels, predictions = np.divmod((cells % (size * size)).astype(np.int32), size)
        if row_groups.shape:
            row_groups = ManyRowGroups(cells.searchsorted(np.arange(row_groups.shape[0] + 1) * size * size))

        def confusion(labels: Array, predictions: Array, sums: Array) -> Confusion:
            matrix = cls(classes, labels, predictions, sums.T)
            return matrix if size <= len(labels) + 16 else matrix._without_unused_classes()

        return row_groups.map(confusion, labels, predictions, sums.T)

    @classmethod
    def merge(cls, matrices: Sequence["Confusion"]) -> "Confusion":
        classes = list(dict.fromkeys([name for matrix in matrices for name in matrix.classes]))
        merged: Confusion = cls._add_up(*cls.concatenate(matrices, classes), ALL_ROWS)
        return merged

    @classmethod
    def concatenate(cls, matrices: Sequence["Confusion"], classes: Sequence[str]) -> "Confusion":
        """Lists the cells of all the matrices in turn, indexed by `classes`, which must have all of their classes."""
        positions = {name: index for index, name in enumerate(classes)}
        _, labels, predictions, sums = zip(*[matrix._reindexed(classes, positions) for matrix in matrices], strict=True)
        return cls(classes, np.concatenate(labels), np.concatenate(predictions), np.concatenate(sums, axis=1))

    def over(self, classes: Sequence[str]) -> "Confusion":
        """Returns the same cells indexed by `classes`, which must have all of this matrix's classes."""
        return self if self.classes == classes else self.concatenate([self], classes)

    def label_totals(self) -> "Confusion":
        """Returns the totals by label, as a diagonal matrix."""
        return self._totals(self.labels)

    def prediction_totals(self) -> "Confusion":
        """Returns the totals by predicted class, as a diagonal matrix."""
        return self._totals(self.predictions)

    def _totals(self, side: Array) -> "Confusion":
        sums = np.array([np.bincount(side, row) for row in self.sums])
        cells = sums[0].nonzero()[0].astype(np.int32)
        return Confusion(self.classes, cells, cells, sums[:, cells])

    def _reindexed(self, classes: Sequence[str], positions: dict[str, int]) -> "Confusion":
        if self.classes == classes:
            return self
        moved = np.array([positions[name] for name in self.classes], np.int32)
        return Confusion(classes, moved[self.labels], moved[self.predictions], self.sums)

    @classmethod
    def _add_up(
        cls,
        classes: Sequence[str],
        labels: Array,
        predictions: Array,
        sums: Sequence[Array] | Array | None,
        row_groups: RowGroups,
    ) -> Any:
        """Adds up the entries that share a cell. Without `sums`, each entry is one row of weight 1."""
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
