"""How one class's scores rank against the others': the running totals behind the ROC and precision-recall curves.

A *step* is one distinct score of a positive row. At each step, the totals are the weights of the positives and of the
negatives that score at least that.
"""

from typing import NamedTuple

import numpy as np

from ...numeric.arrays import Array, dot
from ...numeric.row_groups import ALL_ROWS, RowGroups
from ...summary.sketch import Sketch


class Placements(NamedTuple):
    """DeLong's components at each step: the weight of the other class that scores higher, with ties counted as half."""

    of_positives: Array
    of_negatives_above: Array  # for the negatives between this step and the next
    of_tied_negatives: Array | None


class PrecisionEffects(NamedTuple):
    """A row changes the precision of every step at or below its score. These are the changes, added up."""

    precision: Array  # at each step
    gain: Array  # from one more positive there
    loss: Array  # from one more negative there


class Steps(NamedTuple):
    """Some steps of `Ranks`, in order. `found` and `flagged` have one more entry, for the step above the last."""

    weights: Array | None  # of the positives at each step; None means 1 each
    found: Array  # the weight of the positives at or above it
    flagged: Array  # the weight of the negatives at or above it
    tied: Array | None  # the weight of the negatives at it; None means that there are none

    def placements(self, row_groups: RowGroups = ALL_ROWS) -> Placements:
        found_above = row_groups.following(self.found)
        if self.tied is None:
            return Placements(self.flagged[:-1], found_above, None)
        return Placements(self.flagged[:-1] - self.tied / 2, found_above, (self.found[:-1] + found_above) / 2)

    def precision_effects(self, row_groups: RowGroups = ALL_ROWS) -> PrecisionEffects:
        found = self.found[:-1]
        per_row = 1 / (found + self.flagged[:-1])
        precision = found * per_row
        if self.weights is not None:
            per_row *= self.weights
        # As one complex column, two cumulative sums take the time of one.
        effects = np.empty(len(found), complex)
        np.multiply(per_row, precision, out=effects.imag)
        np.subtract(per_row, effects.imag, out=effects.real)
        row_groups.map(lambda column: column.cumsum(out=column), effects)
        return PrecisionEffects(precision, effects.real, effects.imag)


class Ranks:
    """A step for each distinct score of a positive row, from the lowest up. There must be a positive row."""

    def __init__(self, positive: Sketch, negative: Sketch) -> None:
        self.positive, self.negative = positive, negative
        self.distinct = positive.distinct() if positive.weights is None else positive
        self.cuts = self.distinct.values
        self._positives_from, self._negatives_from = self.distinct.tail_weights(), negative.tail_weights()

    def steps(self, start: int = 0, end: int | None = None) -> Steps:
        cuts, scores = self.cuts[start:end], self.negative.values
        end = start + len(cuts)
        below = np.empty(len(cuts) + 1, np.intp)
        below[-1] = last = scores.searchsorted(self.cuts[end]) if end < len(self.cuts) else len(scores)
        # Searching only the negatives that these steps span is much quicker.
        first = scores.searchsorted(cuts[0]) if start else 0
        np.add(scores[first:last].searchsorted(cuts), first, out=below[:-1])
        flagged, tied = self._negatives_from(below), None
        if first < last and len(ties := (scores.take(below[:-1], mode="clip") == cuts).nonzero()[0]):
            tied = np.zeros(len(cuts))
            tied[ties] = flagged.take(ties) - self._negatives_from(scores.searchsorted(cuts.take(ties), "right"))
        weights = None if self.distinct.weights is None else self.distinct.weights[start:end]
        return Steps(weights, self._positives_from(np.arange(start, end + 1)), flagged, tied)


class RankBounds:
    """The least and the most that the areas can be, given the errors of two compressed sketches."""

    def __init__(self, positive: Sketch, negative: Sketch) -> None:
        """The positives' values must be distinct."""
        self._low_positive, self._high_positive = positive.extremes()
        self._low_negative, self._high_negative = negative.extremes()
        # For each positive, these are the number of negatives below it, and the number not above it.
        self._ends = np.array([negative.values.searchsorted(positive.values, side) for side in ("left", "right")])

    def roc(self) -> tuple[float, float]:
        """Bounds roc_auc. Moving positives down or negatives up can only lower it."""

        def area(positive: Sketch, negative: Sketch) -> float:
            lost = dot(positive.point_weights(), negative.weight_from(self._ends).sum(0)) / 2
            return 1 - lost / positive.weight / negative.weight

        return area(self._low_positive, self._high_negative), area(self._high_positive, self._low_negative)

    def precision_recall(self) -> tuple[float, float]:
        """Bounds average precision. At each recall the true score lies between two steps, which bound precision."""
        below = self._ends[0, ::-1]
        from_top = np.arange(len(below))[::-1]
        fewest, most = self._low_positive.weight_from(from_top), self._high_positive.weight_from(from_top)
        ends = np.sort(np.concatenate([[0], fewest, most]))
        begins, ends = ends[:-1], ends[1:]
        lowest, highest = (np.minimum(found.searchsorted(ends), len(below) - 1) for found in (fewest, most))
        best = most.take(lowest)
        best = best / (best + self._low_negative.weight_from(below.take(highest)))
        worst = np.maximum(begins, fewest.take(highest))
        worst = worst / (worst + self._high_negative.weight_from(below.take(lowest)))
        shares = (ends - begins) / self._low_positive.weight
        # Where 0 was divided by 0, anything is possible.
        return dot(shares, np.fmax(worst, 0)), dot(shares, np.fmin(best, 1))
