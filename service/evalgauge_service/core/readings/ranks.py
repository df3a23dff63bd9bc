"""How one class's scores rank against the others': the areas under its ROC and precision-recall curves."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Real, dot, in_parallel
from ..parts.moments import Spread
from ..parts.sketch import Sketch
from .rank_bounds import RankBounds

# Few enough steps for their temporaries to stay in the processor's cache.
_STRETCH = 50_000
_NOTHING = Spread(0.0, 0.0, 0.0)


class Area(NamedTuple):
    value: Real
    positives_variance: Real  # the variance that comes from sampling the positive rows
    negatives_variance: Real
    error_bound: Real


class _Stretch(NamedTuple):
    """What a run of steps adds to the two areas and their variances."""

    outranked: Spread  # over positives: the weight of the negatives that score higher, ties by half
    outranking: list[Spread]  # over negatives: the same of the positives
    precision: float  # summed over positives
    # A row changes the precision of every step at or below its score. These count only this run's steps.
    help: Spread  # over positives
    harm: Spread  # over negatives
    all_help: float
    all_harm: float


class Ranks:
    """A step for each distinct score of a positive row, from the lowest up. There must be a positive row."""

    def __init__(self, positive: Sketch, negative: Sketch) -> None:
        self.positive, self.negative = positive, negative
        self._steps = positive.distinct() if positive.weights is None else positive
        self.cuts = self._steps.values
        self._positives_from, self._negatives_from = self._steps.weigher(), negative.weigher()
        self.false_positives = np.empty(len(self.cuts))
        starts = range(0, len(self.cuts), _STRETCH)
        self._stretches = in_parallel(self._stretch, starts, 3 * len(self.cuts))

    @property
    def true_positives(self) -> Array:
        return self._positives_from(np.arange(len(self.cuts)))

    @cached_property
    def roc(self) -> Area:
        """With DeLong's variance: that of each row's share of the other class which it is ranked right against."""
        positives, negatives = self.positive.weight, self.negative.weight
        under_all = Spread(negatives - self.false_positives[0], positives, 0.0)
        outranked = _merged([stretch.outranked for stretch in self._stretches])
        outranking = _merged([under_all, *(spread for it in self._stretches for spread in it.outranking)])
        area = 1 - outranked.mean / negatives
        return Area(
            area,
            _of_mean(outranked.squares / positives / negatives**2, self.positive),
            _of_mean(outranking.squares / negatives / positives**2, self.negative),
            self._bound(area, RankBounds.roc),
        )

    @cached_property
    def precision_recall(self) -> Area:
        """Average precision. Its variance comes from each row's influence on it."""
        positives, negatives = self.positive.weight, self.negative.weight
        helps, harms, help_below, harm_below = [], [], 0.0, 0.0
        for stretch in self._stretches:
            helps.append(Spread(stretch.help.weight, stretch.help.mean + help_below, stretch.help.squares))
            harms.append(Spread(stretch.harm.weight, stretch.harm.mean + harm_below, stretch.harm.squares))
            help_below, harm_below = help_below + stretch.all_help, harm_below + stretch.all_harm
        harm = _merged(harms)
        area = sum(stretch.precision for stretch in self._stretches) / positives
        # The mean influence is kept in: the share of positives is sampled too, and precision depends on it.
        among_positives = _merged(helps).squares / positives + (harm.mean * harm.weight / positives) ** 2
        among_negatives = (harm.squares + harm.weight * harm.mean**2) / positives**2
        per_negative = self.negative.squared_weight / negatives if negatives else 0.0
        # Where negatives are the heavier rows, the few that score high decide the area, and one may be yet to come.
        unseen = min(max(per_negative - self.positive.squared_weight / positives, 0) / positives, 0.5)
        return Area(
            area,
            among_positives / self.positive.effective_rows,
            among_negatives * per_negative + unseen**2,
            self._bound(area, RankBounds.precision_recall) if negatives else 0.0,
        )

    def _stretch(self, start: int) -> _Stretch:
        own = slice(start, start + _STRETCH)
        cuts, weights = self.cuts[own], None if self._steps.weights is None else self._steps.weights[own]
        size, scores = len(cuts), self.negative.values
        # With one more entry, for the step above: a stretch's negatives reach up to that.
        found = self._positives_from(np.arange(start, start + size + 1))
        first = scores.searchsorted(cuts[0])
        last = scores.searchsorted(self.cuts[start + size]) if start + size < len(self.cuts) else len(scores)
        below = np.full(size + 1, last)
        np.add(scores[first:last].searchsorted(cuts), first, out=below[:-1])
        flagged = self._negatives_from(below)
        false_positives = self.false_positives[own] = flagged[:-1]
        up_to_next = false_positives - flagged[1:]

        outranked, outranking = false_positives, [_spread(found[1:], up_to_next)]
        if first < last and len(tied := (scores.take(below[:-1], mode="clip") == cuts).nonzero()[0]):
            tie_weights = np.zeros(size)
            tie_weights[tied] = flagged.take(tied) - self._negatives_from(scores.searchsorted(cuts.take(tied), "right"))
            outranked = false_positives - tie_weights / 2
            outranking = [
                _spread(found[1:], up_to_next - tie_weights),
                _spread((found.take(tied) + found.take(tied + 1)) / 2, tie_weights.take(tied)),
            ]

        reach = 1 / (found[:-1] + false_positives)
        precision = found[:-1] * reach
        if weights is not None:
            reach *= weights
        # As one complex column, two running sums take the time of one.
        running = np.empty(size, complex)
        np.multiply(reach, precision, out=running.imag)
        np.subtract(reach, running.imag, out=running.real)
        running.cumsum(out=running)
        return _Stretch(
            Spread.of(outranked, weights),
            outranking,
            precision.sum() if weights is None else dot(precision, weights),
            Spread.of(running.real + precision, weights),
            _spread(running.imag.copy(), up_to_next),
            running[-1].real,
            running[-1].imag,
        )

    def _bound(self, area: float, extremes: Callable[[RankBounds], tuple[float, float]]) -> float:
        if self.positive.errors is None and self.negative.errors is None:
            return 0.0
        least, most = extremes(self._bounds)
        return max(area - least, most - area, 0) + 1e-12

    @cached_property
    def _bounds(self) -> RankBounds:
        return RankBounds(self._steps, self.negative)


def _spread(values: Array, weights: Array) -> Spread:
    spread = Spread.of(values, weights)
    return spread if spread.weight > 0 else _NOTHING


def _merged(spreads: Sequence[Spread]) -> Spread:
    filled = [spread for spread in spreads if spread.weight > 0] or [_NOTHING]
    return filled[0] if len(filled) == 1 else Spread.merge(filled)


def _of_mean(variance: Real, sketch: Sketch) -> Real:
    rows = sketch.effective_rows
    return max(variance, 0) / (rows - 1) if rows > 1 + 1e-9 else np.nan
