"""The least and most that the areas under the curves can be, given the errors of two folded sketches."""

import numpy as np

from ...numeric.arrays import dot
from ...summary.sketch import Sketch


class RankBounds:
    def __init__(self, positive: Sketch, negative: Sketch) -> None:
        """The positives' values must be distinct."""
        self._low_positive, self._high_positive = positive.extremes()
        self._low_negative, self._high_negative = negative.extremes()
        # Of the negatives, how many lie below each positive, and how many not above it.
        self._ends = np.array([negative.values.searchsorted(positive.values, side) for side in ("left", "right")])

    def roc(self) -> tuple[float, float]:
        """Moving positives down or negatives up can only lower the area."""

        def area(positive: Sketch, negative: Sketch) -> float:
            lost = dot(positive.point_weights(), negative.weight_from(self._ends).sum(0)) / 2
            return 1 - lost / positive.weight / negative.weight

        return area(self._low_positive, self._high_negative), area(self._high_positive, self._low_negative)

    def precision_recall(self) -> tuple[float, float]:
        """For each amount of recall, the true score lies between two steps, and they bound the precision there."""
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
