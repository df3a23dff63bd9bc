"""How one class's scores rank against the others'."""

from typing import NamedTuple

import numpy as np

from ...numeric.arrays import Array
from ...summary.sketch import Sketch


class Steps(NamedTuple):
    """Some steps of `Ranks`, in order. Both totals have one entry more, for the step above the last."""

    weights: Array | None  # of the positives at each step; None: 1 each
    found: Array  # the weight of the positives at or above it
    flagged: Array  # the same of the negatives
    tied: Array | None  # the weight of the negatives at it; None: there are none


class Ranks:
    """A step for each distinct score of a positive row, from the lowest up. There must be a positive row."""

    def __init__(self, positive: Sketch, negative: Sketch) -> None:
        self.positive, self.negative = positive, negative
        self.distinct = positive.distinct() if positive.weights is None else positive
        self.cuts = self.distinct.values
        self._positives_from, self._negatives_from = self.distinct.weigher(), negative.weigher()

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
