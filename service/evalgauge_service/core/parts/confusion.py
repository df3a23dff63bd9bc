"""The confusion matrix: sparse, and keyed by class name so that different class lists merge."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array


class Confusion(NamedTuple):
    classes: Sequence[str]
    labels: Array
    predictions: Array
    sums: Array  # 2 x cells: the sum of weights, and of squared weights

    @classmethod
    def of(cls, classes: Sequence[str], labels: Array, predictions: Array, weights: Array | None) -> "Confusion":
        """Counts rows, given as indices into `classes`."""
        sums = None if weights is None else (weights, weights * weights)
        return cls._added(classes, labels, predictions, sums)

    @classmethod
    def merge(cls, parts: Sequence["Confusion"]) -> "Confusion":
        classes = list(dict.fromkeys(name for part in parts for name in part.classes))
        positions = {name: index for index, name in enumerate(classes)}
        _, labels, predictions, sums = zip(*(part._indexed(classes, positions) for part in parts), strict=True)
        return cls._added(classes, np.concatenate(labels), np.concatenate(predictions), np.concatenate(sums, axis=1))

    def over(self, classes: Sequence[str]) -> "Confusion":
        """The same cells, indexed by a list that has all of these classes."""
        return self._indexed(classes, {name: index for index, name in enumerate(classes)})

    def _indexed(self, classes: Sequence[str], positions: dict[str, int]) -> "Confusion":
        if self.classes == classes:
            return self
        moved = np.array([positions[name] for name in self.classes], np.int32)
        return Confusion(classes, moved[self.labels], moved[self.predictions], self.sums)

    @classmethod
    def _added(
        cls, classes: Sequence[str], labels: Array, predictions: Array, sums: Sequence[Array] | Array | None
    ) -> "Confusion":
        size = len(classes)
        keys = labels.astype(np.intp)
        keys *= size
        keys += predictions
        if size * size <= 4 * len(keys) + 1024:
            counts = np.bincount(keys)
            cells = kept = counts.nonzero()[0]
        else:
            cells, keys = np.unique(keys, return_inverse=True)
            counts, kept = np.bincount(keys), np.arange(len(cells))
        totals = (counts, counts) if sums is None else [np.bincount(keys, column) for column in sums]
        labels, predictions = np.divmod(cells.astype(np.int32), size)
        added = cls(list(classes), labels, predictions, np.array([total[kept] for total in totals], np.float64))
        return added if size <= len(cells) + 16 else added._without_unused_classes()

    def _without_unused_classes(self) -> "Confusion":
        used, moved = np.unique([self.labels, self.predictions], return_inverse=True)
        labels, predictions = moved.reshape(2, -1).astype(np.int32)
        return Confusion([self.classes[index] for index in used.tolist()], labels, predictions, self.sums)
