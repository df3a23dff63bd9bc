"""Each class against the rest, and the variance of anything computed from those counts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...caching import cached_property
from ...numeric.arrays import Array, Numeric, at_most, sum_of_others
from ...numeric.intervals import Tally
from ...numeric.row_groups import ALL_ROWS, RowGroups
from ...summary.confusion import Confusion, ConfusionStack
from ...summary.keys import MOST_CLASSES_IN_A_ROW, OUTCOMES
from ...summary.summary import Summary

TP, FP, FN, TN = range(4)
_SAME_LABEL = np.array([FN, TN, TP, FP])


class Slopes(NamedTuple):
    """The derivatives of a metric by each class's TP, FP and FN. None stands for all 0."""

    by_tp: Array
    by_fp: Array | None
    by_fn: Array | None

    def for_rows(self, labels: Array, decisions: Array) -> Array:
        """Returns each row's influence on the metric. Takes class indices, or for multilabel a flag per class."""
        by_tp, by_fp, by_fn = (np.zeros(len(self.by_tp)) if slopes is None else slopes for slopes in self)
        if labels.ndim == 1:
            return np.where(labels == decisions, by_tp[labels], by_fn[labels] + by_fp[decisions])
        outcomes = ((labels & decisions, by_tp), (decisions & ~labels, by_fp), (labels & ~decisions, by_fn))
        return np.asarray(np.sum([np.einsum("ij,j->i", flags, slopes) for flags, slopes in outcomes], axis=0))


class _Mistakes(NamedTuple):
    """The cells of a confusion matrix, or of a stack's matrices in turn."""

    labels: Array  # positions in a flattened array by class
    predictions: Array
    squared: Array  # the squared weight; 0 on the diagonal
    row_groups: RowGroups


class Counts:
    """The weights of each class's true and false positives and negatives."""

    def __init__(self, sums: Array, mistakes: _Mistakes | None = None, most_classes_in_a_row: Numeric = 2) -> None:
        """`sums` is weights and squared weights x TP, FP, FN and TN x classes, and then a stack's axis."""
        self.sums, self.weights, self.squared = sums, sums[0], sums[1]
        self._mistakes, self._most_classes_in_a_row = mistakes, most_classes_in_a_row

    @classmethod
    def of_confusion(cls, confusion: Confusion | ConfusionStack) -> "Counts":
        row_groups = ALL_ROWS
        if isinstance(confusion, ConfusionStack):
            row_groups, confusion = confusion.groups, confusion.cells
        classes, labels, predictions, sums = confusion
        labels, predictions = (row_groups.numbered(side.astype(np.intp)) for side in (labels, predictions))
        counts = np.zeros((2, 4, len(classes), *row_groups.shape))
        flat = counts.reshape(2, 4, -1)
        is_wrong = labels != predictions
        right, wrong = (~is_wrong).nonzero()[0], sums * is_wrong
        flat[:, TP, labels.take(right)] = sums.take(right, 1)
        for power in (0, 1):
            flat[power, FP] = np.bincount(predictions, wrong[power], flat.shape[2])
            flat[power, FN] = np.bincount(labels, wrong[power], flat.shape[2])
        if len(classes) == 2:
            counts[:, TN] = counts[:, TP, ::-1]
        else:
            others = sum_of_others((counts[:, TP] + counts[:, FN]).swapaxes(0, 1)).swapaxes(0, 1)
            negatives = others - counts[:, FP]
            counts[:, TN] = np.where(negatives > 1e-14 * others, negatives, 0)
        return cls(counts, _Mistakes(labels, predictions, wrong[1], row_groups))

    @classmethod
    def of_outcomes(cls, summary: Summary, classes: Sequence[str]) -> "Counts":
        outcomes, most = summary[OUTCOMES], summary[MOST_CLASSES_IN_A_ROW].value
        absent = np.zeros((2, 4, *np.shape(most)))
        by_class = np.array([outcomes[name].values if name in outcomes else absent for name in classes])
        return cls(np.ascontiguousarray(by_class.swapaxes(0, 1).swapaxes(1, 2)), None, most)

    @cached_property
    def support(self) -> Array:
        return np.asarray(self.weights[TP] + self.weights[FN])

    @cached_property
    def predicted(self) -> Array:
        return np.asarray(self.weights[TP] + self.weights[FP])

    @cached_property
    def effective_support(self) -> Array:
        return np.asarray(np.fmax(self.support**2 / (self.squared[TP] + self.squared[FN]), 0))

    @cached_property
    def row_weights(self) -> Array:
        """For each outcome and class, the typical weight of the rows whose label allows that outcome."""
        weights, squared = self.sums + self.sums.take(_SAME_LABEL, 1)
        overall = self.sums.sum((1, 2))
        return np.asarray(np.where(weights, squared / weights, overall[1] / overall[0]))

    @cached_property
    def tallies(self) -> list[Tally]:
        """TP, FP, FN and TN, each by class."""
        return list(map(Tally, self.weights, self.squared, self.row_weights))

    def variance(self, slopes: Slopes) -> Numeric:
        """Returns a metric's variance from its slopes, by the delta method. Scaling the weights must not change it."""
        by_tp, by_fp, by_fn = slopes
        per_class = self.squared[TP] * by_tp * by_tp
        if self._mistakes is not None and by_fp is not None and by_fn is not None:
            # A mistake is one class's false negative and another's false positive.
            labels, predictions, squared, row_groups = self._mistakes
            by_cell = by_fn.take(labels) + by_fp.take(predictions)
            return per_class.sum(0) + row_groups.dot(by_cell * by_cell, squared)
        for outcome, by_outcome in ((FP, by_fp), (FN, by_fn)):
            if by_outcome is not None:
                per_class += self.squared[outcome] * by_outcome * by_outcome
        apart = per_class.sum(0)
        if self._mistakes is not None:
            return apart
        # The summary lacks the covariance between classes, so this is the lower of two upper bounds.
        return at_most(np.sqrt(per_class).sum(0) ** 2, self._most_classes_in_a_row * apart)
