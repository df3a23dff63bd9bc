"""The confusion matrix: sparse, and keyed by class name so that different class lists merge."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from ..numeric.arrays import Array, run_lengths, run_starts
from ..numeric.row_groups import ALL_ROWS, ManyRowGroups, Pooling, RowGroups, bounds_of

_CELLS_IN_CACHE = 100_000
# A matrix with this many more classes than cells lists only the classes that its cells use.
_SPARE_CLASSES = 16
# With more classes than this, a stack does not keep track of which matrices list which.
_MOST_TRACKED_CLASSES = 256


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
        """Counts rows whose classes are indices into `classes`. Several row groups give a stack."""
        sums = None if weights is None else (weights, weights * weights)
        return cls.add_up(classes, labels, predictions, sums, row_groups)

    @classmethod
    def of_cells(cls, classes: Sequence[str], cells: Array, sums: Array, row_groups: RowGroups = ALL_ROWS) -> Any:
        """Takes rising indices into a flattened table of row groups x labels x predictions, and each one's sums."""
        size = len(classes)
        labels, predictions = np.divmod((cells % (size * size)).astype(np.int32), size)
        if row_groups.shape:
            bounds = cells.searchsorted(np.arange(row_groups.shape[0] + 1) * size * size)
            return ConfusionStack(cls(classes, labels, predictions, sums), bounds)
        return cls(classes, labels, predictions, sums).trimmed()

    @classmethod
    def merge(cls, matrices: Sequence["Confusion"]) -> "Confusion":
        classes = list(dict.fromkeys([name for matrix in matrices for name in matrix.classes]))
        merged: Confusion = cls.add_up(*cls.concatenate(matrices, classes), ALL_ROWS)
        return merged

    @classmethod
    def concatenate(cls, matrices: Sequence["Confusion"], classes: Sequence[str]) -> "Confusion":
        """Lists the cells of all the matrices in turn, indexed by `classes`, which must have all that they use."""
        positions = {name: index for index, name in enumerate(classes)}
        _, labels, predictions, sums = zip(*[matrix._reindexed(classes, positions) for matrix in matrices], strict=True)
        return cls(classes, np.concatenate(labels), np.concatenate(predictions), np.concatenate(sums, axis=1))

    def over(self, classes: Sequence[str]) -> "Confusion":
        """Returns the same cells indexed by `classes`, which must have all that this matrix uses."""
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
        moved = np.array([positions.get(name, -1) for name in self.classes], np.int32)
        return Confusion(classes, moved[self.labels], moved[self.predictions], self.sums)

    @classmethod
    def add_up(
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

    def trimmed(self) -> "Confusion":
        """Drops the classes that no cell uses, if they are many."""
        if len(self.classes) <= len(self.labels) + _SPARE_CLASSES:
            return self
        used, moved = np.unique([self.labels, self.predictions], return_inverse=True)
        labels, predictions = moved.reshape(2, -1).astype(np.int32)
        return Confusion([self.classes[index] for index in used.tolist()], labels, predictions, self.sums)


@dataclass(frozen=True, slots=True, eq=False)
class ConfusionStack:
    """Many confusion matrices over one list of classes."""

    cells: Confusion  # those of each matrix in turn
    bounds: Array  # where each matrix's cells start, and then where the last end
    # Classes x matrices: whether the matrix lists the class, since rows of several tasks can meet. None: they all do.
    listed: Array | None = None

    @classmethod
    def of(cls, matrix: Confusion) -> "ConfusionStack":
        return cls(matrix, np.array([0, len(matrix.labels)]))

    @classmethod
    def pooled(cls, stacks: Sequence["ConfusionStack"], pooling: Pooling) -> "ConfusionStack":
        """Adds up the matrices that go into each result."""
        classes = list(dict.fromkeys([name for stack in stacks for name in stack.classes]))
        cells = Confusion.concatenate([stack.cells for stack in stacks], classes)
        joined = cls(cells, bounds_of(np.concatenate([stack.groups.lengths for stack in stacks])))
        joined = joined if pooling.order is None else joined.take(pooling.order)
        pooled: ConfusionStack = Confusion.add_up(*joined.cells, ManyRowGroups(joined.bounds[pooling.groups.bounds]))
        are_alike = all(stack.listed is None and len(stack.classes) == len(classes) for stack in stacks)
        if are_alike or len(classes) > _MOST_TRACKED_CLASSES:
            return pooled
        listed = pooling.groups.sum(pooling.in_order([stack._lists(classes) for stack in stacks]), np.intp) > 0
        return replace(pooled, listed=None if listed.all() else listed)

    @property
    def classes(self) -> Sequence[str]:
        return self.cells.classes

    @property
    def groups(self) -> ManyRowGroups:
        return ManyRowGroups(self.bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: int) -> Confusion:
        """Returns one matrix, indexed by the stack's classes."""
        classes, labels, predictions, sums = self.cells
        span = slice(self.bounds[index], self.bounds[index + 1])
        return Confusion(classes, labels[span], predictions[span], sums[:, span])

    def __iter__(self) -> Iterator[Confusion]:
        classes, labels, predictions, sums = self.cells
        spans = starmap(slice, pairwise(self.bounds.tolist()))
        return (Confusion(classes, labels[span], predictions[span], sums[:, span]) for span in spans)

    def alone(self, index: int) -> Confusion:
        """Returns one matrix with its own classes, as if it had never been in a stack."""
        if self.listed is None:
            return self[index].trimmed()
        return self[index].over(list(compress(self.classes, self.listed[:, index]))).trimmed()

    def take(self, index: Array) -> "ConfusionStack":
        bounds, columns = self.groups.take(index, *self.cells[1:])
        listed = None if self.listed is None else self.listed.take(index, 1)
        return ConfusionStack(Confusion(self.classes, *columns), bounds, listed)

    def over(self, classes: Sequence[str]) -> "ConfusionStack":
        """Returns the same cells indexed by `classes`, which every matrix then lists."""
        return ConfusionStack(self.cells.over(classes), self.bounds)

    def keeps(self, classes: Sequence[str]) -> Array:
        """Returns, as classes x matrices, whether `alone` would have each of these classes."""
        groups, (_, labels, predictions, _) = self.groups, self.cells.over([*classes, ""])
        is_used = np.zeros((len(classes) + 1, len(self)), bool)
        is_used[labels, groups.group_of_row] = is_used[predictions, groups.group_of_row] = True
        sizes = len(self.classes) if self.listed is None else self.listed.sum(0)
        return np.where(sizes <= groups.lengths + _SPARE_CLASSES, self._lists(classes), is_used[:-1])

    def _lists(self, classes: Sequence[str]) -> Array:
        positions = {name: index for index, name in enumerate(self.classes)}
        rows = np.array([positions.get(name, -1) for name in classes], np.intp)
        return np.asarray(
            (rows >= 0)[:, None] & (np.ones(len(self), bool) if self.listed is None else self.listed[rows])
        )
