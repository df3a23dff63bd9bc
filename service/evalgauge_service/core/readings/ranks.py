"""How one class's scores rank against the others': the areas under its ROC and precision-recall curves."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Real, dot, in_parallel
from ..parts.sketch import Sketch

_SEARCH_RUN = 32_768


class Area(NamedTuple):
    value: Real
    positives_variance: Real  # the variance that comes from sampling the positive rows
    negatives_variance: Real
    error_bound: Real


class Ranks:
    """A step for each distinct score of a positive row, from the lowest up. Both sketches must hold rows."""

    def __init__(self, positive: Sketch, negative: Sketch) -> None:
        self.positive, self.negative = positive, negative
        steps = positive.distinct() if positive.weights is None else positive
        self.cuts = steps.values
        self._weights = steps.weights
        self.true_positives = steps.weight_from(np.arange(len(self.cuts)))
        below = _search_sorted(negative.values, self.cuts)
        self.false_positives = self._above = negative.weight_from(below)
        tied = (negative.values.take(below, mode="clip") == self.cuts).nonzero()[0] if len(negative.values) else ()
        self._tied: Array | None = None
        if len(tied):
            self._tied = np.asarray(tied)
            self._above = self.false_positives.copy()
            self._above[self._tied] = negative.weight_above(self.cuts.take(self._tied))

    @cached_property
    def roc(self) -> Area:
        """With DeLong's variance: that of each row's share of the other class which it is ranked right against."""
        positives, negatives = self.positive.weight, self.negative.weight
        outranked_by = self.false_positives if self._tied is None else (self.false_positives + self._above) / 2
        lost = self._over_positives(outranked_by) / positives
        area = 1 - lost / negatives
        deviations = (outranked_by - lost) / negatives
        among_positives = self._over_positives(deviations, deviations) / positives

        # The negatives between two steps all have the same positives above them.
        deviations = np.subtract(self.true_positives / positives, area, out=deviations)
        among_negatives = dot(self._negatives_under * deviations, deviations) + self._above[-1] * area**2
        if self._tied is not None:
            own = 1.0 if self._weights is None else self._weights.take(self._tied)
            tied = (self.false_positives - self._above).take(self._tied)
            among_negatives += dot(tied, (deviations.take(self._tied) - own / 2 / positives) ** 2)
        return Area(
            area,
            _of_mean(among_positives, self.positive),
            _of_mean(among_negatives / negatives, self.negative),
            self._bound(area, *self._roc_range()) if self._folded else 0.0,
        )

    @cached_property
    def precision_recall(self) -> Area:
        """Average precision. Its variance comes from each row's influence on it."""
        positives = self.positive.weight
        flagged = self.true_positives + self.false_positives
        precision = self.true_positives / flagged
        area = self._over_positives(precision) / positives

        # A row changes the precision of every step at or below its score.
        reach = np.divide(1.0 if self._weights is None else self._weights, flagged, out=flagged)
        harm, total = in_parallel(np.cumsum, (reach * precision, reach), 2 * len(reach))
        influence = np.subtract(total, harm, out=total)
        influence += precision
        mean = self._over_positives(influence) / positives
        influence -= mean
        among_positives = self._over_positives(influence, influence) / positives

        from_step = self.false_positives.copy()
        from_step[:-1] -= self.false_positives[1:]
        mean = dot(from_step, harm) / self.negative.weight if self.negative.weight else 0.0
        among_negatives = dot(from_step * harm, harm) / positives**2
        # The mean influence is kept in: the share of positives is sampled too, and precision depends on it.
        shift = mean * self.negative.weight / positives
        per_negative = self.negative.squared_weight / self.negative.weight if self.negative.weight else 0.0
        # Where negatives are the heavier rows, the few that score high decide the area, and one may be yet to come.
        unseen = min(max(per_negative - self.positive.squared_weight / positives, 0) / positives, 0.5)
        return Area(
            area,
            (among_positives + shift**2) / self.positive.effective_rows,
            among_negatives * per_negative + unseen**2,
            self._bound(area, *self._precision_range()) if self._folded and self.negative.weight else 0.0,
        )

    @property
    def _negatives_under(self) -> Array:
        """The weight of the negatives between each step and the one below it."""
        under = np.empty(len(self.cuts))
        under[0] = self.negative.weight - self.false_positives[0]
        np.subtract(self._above[:-1], self.false_positives[1:], out=under[1:])
        return under

    @property
    def _folded(self) -> bool:
        return self.positive.errors is not None or self.negative.errors is not None

    @cached_property
    def _extremes(self) -> tuple[Sketch, Sketch, Sketch, Sketch]:
        positive = self.positive.distinct()
        return (*positive.extremes(), *self.negative.extremes())

    def _roc_range(self) -> tuple[float, float]:
        """Moving positives down or negatives up can only lower the area."""
        low_positive, high_positive, low_negative, high_negative = self._extremes
        ends = np.array([self.negative.values.searchsorted(self.cuts, side) for side in ("left", "right")])

        def area(positive: Sketch, negative: Sketch) -> float:
            lost = dot(positive.point_weights(), negative.weight_from(ends).sum(0)) / 2
            return 1 - lost / positive.weight / negative.weight

        return area(low_positive, high_negative), area(high_positive, low_negative)

    def _precision_range(self) -> tuple[float, float]:
        """For each amount of recall, the true score lies between two steps, and they bound the precision there."""
        low_positive, high_positive, low_negative, high_negative = self._extremes
        from_top = np.arange(len(self.cuts))[::-1]
        fewest, most = low_positive.weight_from(from_top), high_positive.weight_from(from_top)
        below = self.negative.values.searchsorted(self.cuts)[::-1]
        ends = np.sort(np.concatenate([[0], fewest, most]))
        begins, ends = ends[:-1], ends[1:]
        last = len(self.cuts) - 1
        lowest, highest = (np.minimum(found.searchsorted(ends), last) for found in (fewest, most))
        best = most.take(lowest)
        best = best / (best + low_negative.weight_from(below.take(highest)))
        worst = np.maximum(begins, fewest.take(highest))
        worst = worst / (worst + high_negative.weight_from(below.take(lowest)))
        shares = (ends - begins) / self.positive.weight
        return dot(shares, np.nan_to_num(worst)), dot(shares, np.nan_to_num(best, nan=1))

    def _over_positives(self, values: Array, times: Array | None = None) -> float:
        """The weighted sum of `values`, or of their product with `times`."""
        if self._weights is not None:
            return dot(self._weights, values if times is None else values * times)
        return float(values.sum()) if times is None else dot(values, times)

    @staticmethod
    def _bound(area: float, least: float, most: float) -> float:
        return max(area - least, most - area, 0) + 1e-12


def _of_mean(variance: Real, sketch: Sketch) -> Real:
    rows = sketch.effective_rows
    return max(variance, 0) / (rows - 1) if rows > 1 + 1e-9 else np.nan


def _search_sorted(haystack: Array, needles: Array) -> Array:
    """`haystack.searchsorted(needles)` for rising needles: each run of them searches only its own stretch."""
    if len(needles) <= _SEARCH_RUN:
        return haystack.searchsorted(needles)
    found = np.empty(len(needles), np.intp)

    def search(start: int) -> None:
        run = needles[start : start + _SEARCH_RUN]
        first, last = haystack.searchsorted(run[[0, -1]])
        np.add(haystack[first:last].searchsorted(run), first, out=found[start : start + _SEARCH_RUN])

    in_parallel(search, range(0, len(needles), _SEARCH_RUN), len(needles) + len(haystack) // 8)
    return found
