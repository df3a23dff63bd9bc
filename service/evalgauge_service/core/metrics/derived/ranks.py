"""How one class's scores rank against the others': the running totals behind the ROC and precision-recall curves.

A *step* is one distinct score of a positive row. At each step, the totals are the weights of the positives and of the
negatives that score at least that.
"""

from typing import NamedTuple

import numpy as np

from ...numeric.arrays import Array
from ...numeric.row_groups import ALL_ROWS, ManyRowGroups, RowGroups
from ...summary.sketch import Sketch, steps_of
from ...summary.sketch_stack import SketchStack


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
        row_groups.accumulate(effects)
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


class RankStack:
    """The `Ranks` of many pairs of sketches at once. Each pair must have a positive row."""

    def __init__(self, positive: SketchStack, negative: SketchStack) -> None:
        self.positive, self.negative = positive.distinct() if positive.weights is None else positive, negative
        self.groups = self.positive.groups  # of the steps
        cuts, scores = self.positive.values, negative.values
        # For each step, these index the first negative that is not below it, and the first that is above it.
        self.below = self.above = negative.search(cuts, self.groups)
        if len(scores) and len(ties := (scores.take(self.below, mode="clip") == cuts).nonzero()[0]):
            self.above = self.below.copy()
            self.above[ties] = negative.search(cuts.take(ties), self.groups.among(ties), "right")

    def steps(self) -> Steps:
        """Returns the steps of each pair in turn."""
        positive, negative, groups = self.positive, self.negative, self.groups
        found, flagged = np.zeros((2, len(self.below) + 1))
        if positive.weights is None:
            np.subtract(groups.for_rows(positive.bounds[1:]), np.arange(len(self.below)), out=found[:-1])
        else:
            found[:-1] = positive.weights
            groups.accumulate_back(found[:-1])
        negatives_from, ends = negative.tail_weights(), groups.for_rows(negative.bounds[1:])
        flagged[:-1] = negatives_from(self.below, ends)
        tied = None if self.above is self.below else flagged[:-1] - negatives_from(self.above, ends)
        return Steps(positive.weights, found, flagged, tied)


class RankBounds:
    """The least and the most that each pair's areas can be, given the errors of its compressed sketches."""

    def __init__(self, ranks: RankStack) -> None:
        self._groups, self._odds = ranks.groups, ranks.negative.weight / ranks.positive.weight
        # The share of the positives at or below each step, if they lie as low as they can, and as high.
        self._low, self._high, self._positives_before = ranks.positive.extremes()
        most, least, before = ranks.negative.extremes()
        total = self._groups.for_rows(before[1:])

        def shares_from(cumulative: Array) -> tuple[Array, Array]:
            """Returns the share of the negatives at or above each step, and that with ties counted as half."""
            under = np.append(0, cumulative)
            flagged = total - under.take(ranks.below)
            return flagged, flagged if ranks.above is ranks.below else (flagged + total - under.take(ranks.above)) / 2

        self._fewest_flagged, self._fewest_ahead = shares_from(most)
        self._most_flagged, self._most_ahead = shares_from(least)

    def roc(self) -> tuple[Array, Array]:
        """Bounds roc_auc. Moving positives down or negatives up can only lower it."""
        dot = self._groups.dot
        return 1 - dot(steps_of(self._low), self._most_ahead), 1 - dot(steps_of(self._high), self._fewest_ahead)

    def precision_recall(self) -> tuple[Array, Array]:
        """Bounds average precision. At each recall the true score lies between two steps, which bound precision."""
        count, pieces = len(self._low), ManyRowGroups(2 * self._groups.bounds)
        # The two distributions cut the positives into pieces, each of which has one lowest and one highest step.
        ends = np.concatenate([self._low, self._high])
        order = ends.argsort(kind="stable")
        ends = ends.take(order)
        is_low = order < count
        lowest = is_low.cumsum()
        lowest -= is_low
        highest = np.arange(2 * count) - lowest
        # A piece of no weight between two pairs may get the wrong pair's steps, which changes nothing.
        totals, odds = self._groups.for_rows(self._positives_before[1:]), self._groups.for_rows(self._odds)
        fewest_found, most_found = (totals - np.append(0, below[:-1]) for below in (self._low, self._high))
        best = most_found.take(lowest, mode="clip")
        best /= best + (odds * self._fewest_flagged).take(highest, mode="clip")
        worst = np.maximum(pieces.for_rows(self._positives_before[1:]) - ends, fewest_found.take(highest, mode="clip"))
        worst /= worst + (odds * self._most_flagged).take(lowest, mode="clip")
        shares = steps_of(ends)
        # Where 0 was divided by 0, anything is possible.
        return pieces.dot(shares, np.fmax(worst, 0)), pieces.dot(shares, np.fmin(best, 1))
