"""Each class against the rest, and the variance of anything computed from those counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, Real, dot, sum_of_others
from ..parts.confusion import Confusion
from ..summary import Summary

TP, FP, FN, TN = range(4)


@dataclass(frozen=True)
class Counts:
    weights: Array  # TP, FP, FN and TN x classes
    squared: Array  # the same, of squared weights
    confusion: Confusion | None  # None for multilabel
    most_classes_in_a_row: float = 2

    @classmethod
    def of_confusion(cls, confusion: Confusion) -> "Counts":
        size, counts = len(confusion.classes), np.zeros((2, 4, len(confusion.classes)))
        labels, predictions = confusion.labels.astype(np.intp), confusion.predictions.astype(np.intp)
        right = (labels == predictions).nonzero()[0]
        counts[:, TP, labels.take(right)] = confusion.sums.take(right, 1)
        wrong = confusion.sums.copy()
        wrong[:, right] = 0
        for counted, sums in zip(counts, wrong, strict=True):
            counted[FP], counted[FN] = np.bincount(predictions, sums, size), np.bincount(labels, sums, size)
        if size == 2:
            counts[:, TN] = counts[:, TP, ::-1]
        else:
            others = sum_of_others(counts[:, TP] + counts[:, FN])
            negatives = others - counts[:, FP]
            counts[:, TN] = np.where(negatives > 1e-14 * others, negatives, 0)
        return cls(counts[0], counts[1], confusion)

    @classmethod
    def of_outcomes(cls, summary: Summary, classes: Sequence[str]) -> "Counts":
        outcomes, absent = summary["outcomes"], np.zeros((2, 4))
        counts = np.stack([outcomes[name].values if name in outcomes else absent for name in classes], axis=-1)
        return cls(counts[0], counts[1], None, summary["most_classes_in_a_row"].value)

    @cached_property
    def support(self) -> Array:
        support: Array = self.weights[TP] + self.weights[FN]
        return support

    @cached_property
    def predicted(self) -> Array:
        predicted: Array = self.weights[TP] + self.weights[FP]
        return predicted

    @cached_property
    def effective_support(self) -> Array:
        rows: Array = np.fmax(self.support**2 / (self.squared[TP] + self.squared[FN]), 0)
        return rows

    @cached_property
    def row_weights(self) -> Array:
        """For each outcome and class, the typical weight of the rows whose label allows that outcome."""
        same_label = [FN, TN, TP, FP]
        typical: Array = (self.squared + self.squared[same_label]) / (self.weights + self.weights[same_label])
        typical[np.isnan(typical)] = self.squared.sum() / self.weights.sum()
        return typical

    def variance(self, by_tp: Array, by_fp: Array, by_fn: Array) -> Real:
        """By the delta method, for a value with these derivatives that does not change when all weights scale."""
        per_class = self.squared[TP] * by_tp**2 + self.squared[FP] * by_fp**2 + self.squared[FN] * by_fn**2
        if self.confusion is not None:
            # A mistake is one class's false negative and another's false positive.
            labels, predictions, squared = self._mistakes
            together = dot(squared, by_fn.take(labels) * by_fp.take(predictions)) if by_fp.any() and by_fn.any() else 0
            return max(per_class.sum() + 2 * together, 0.0)
        # The summary lacks the covariance between classes, so this is the lower of two upper bounds.
        return min(np.sqrt(per_class).sum() ** 2, self.most_classes_in_a_row * per_class.sum())

    @cached_property
    def _mistakes(self) -> tuple[Array, Array, Array]:
        """Each cell's label and prediction, and its squared weight if it is off the diagonal."""
        assert self.confusion is not None
        _, labels, predictions, sums = self.confusion
        return labels.astype(np.intp), predictions.astype(np.intp), sums[1] * (labels != predictions)
