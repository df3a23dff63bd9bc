"""The confusion matrix: sparse, and keyed by class name so that different class lists merge."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, run_lengths, run_starts

_CELLS_IN_CACHE = 100_000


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
        keys: Array = labels.astype(np.int32)
        keys *= size
        keys += predictions
        # A table of all cells pays only while it is small: in the processor's cache, and not much larger than the rows.
        if size * size <= (min(4 * len(keys), _CELLS_IN_CACHE) if sums is None else 4 * len(keys)) + 1024:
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
        cells = cells.astype(np.int32)
        labels = cells // size
        added = cls(list(classes), labels, cells - labels * size, np.array(totals, np.float64))
        return added if size <= len(cells) + 16 else added._without_unused_classes()

    def _without_unused_classes(self) -> "Confusion":
        used, moved = np.unique([self.labels, self.predictions], return_inverse=True)
        labels, predictions = moved.reshape(2, -1).astype(np.int32)
        return Confusion([self.classes[index] for index in used.tolist()], labels, predictions, self.sums)
