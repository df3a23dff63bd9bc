"""A mergeable sketch of a weighted distribution, like a t-digest but with bounds on its error in rank.

It holds every value, and is exact, until it is compressed. Neighbouring values then become one weighted point, in finer
groups at both tails, and the sketch records how far that can have moved its distribution function.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import ONE, Array, Numeric, dot, order_by_value, run_lengths, run_starts
from ..numeric.row_groups import ALL_ROWS

POINT_BYTES = 20  # a value, a weight and an error


class Sketch(NamedTuple):
    values: Array  # rising; distinct if there are weights
    weights: Array | None  # None: 1 each
    # errors[i] bounds how far the share of weight at or below x is off, for x from values[i] up to the next value.
    # The smallest and largest values are always true ones. None: exact.
    errors: Array | None
    weight: float
    squared_weight: float

    @classmethod
    def of(cls, values: Array, weights: Array | None) -> "Sketch":
        """Sketches rows in any order. It may reorder `values` in place, so pass a copy."""
        return cls.of_sorted(*ALL_ROWS.sorted(values, weights))

    @classmethod
    def of_sorted(cls, values: Array, weights: Array | None) -> "Sketch":
        if weights is None or not len(values):
            return cls(values, None, None, float(len(values)), float(len(values)))
        return cls(values, weights, None, float(weights.sum()), dot(weights, weights)).distinct()

    @classmethod
    def merge(cls, sketches: Sequence["Sketch"]) -> "Sketch":
        """Merges without adding error, so the result may be larger than a compressed sketch."""
        sketches = [each for each in sketches if len(each.values)] or sketches[:1]
        if len(sketches) == 1:
            return sketches[0]
        values = np.concatenate([each.values for each in sketches])
        if all(each.weights is None for each in sketches):
            return cls.of(values, None)
        weight = sum(each.weight for each in sketches)
        # The stable sort finds the sorted runs and merges them, which is quickest while they are few.
        order = values.argsort(kind="stable") if len(sketches) <= 3 else order_by_value(values)
        weights = np.concatenate([each.point_weights() for each in sketches]).take(order)
        errors = None
        if any(each.errors is not None for each in sketches):
            steps = np.concatenate([each._error_steps(each.weight / weight) for each in sketches])
            errors = np.abs(steps.take(order).cumsum())
        return cls(
            values.take(order), weights, errors, weight, sum(each.squared_weight for each in sketches)
        ).distinct()

    @property
    def effective_rows(self) -> Numeric:
        return ONE * self.weight * self.weight / self.squared_weight

    @property
    def points(self) -> int:
        """The size in weighted points. A value without a weight takes less room than one."""
        return len(self.values) if self.weights is not None else -(-self.values.nbytes // POINT_BYTES)

    def point_weights(self) -> Array:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    def without_errors(self) -> "Sketch":
        return self._replace(errors=None)

    def distinct(self) -> "Sketch":
        """Returns the sketch with equal values joined into one point."""
        if not np.count_nonzero(self.values[1:] == self.values[:-1]):
            return self
        starts = run_starts(self.values)
        lengths = run_lengths(starts, len(self.values))
        return self._replace(
            values=self.values.take(starts),
            weights=lengths.astype(np.float64) if self.weights is None else np.add.reduceat(self.weights, starts),
            errors=None if self.errors is None else self.errors.take(starts + lengths - 1),
        )

    def tail_weights(self) -> Callable[[Array], Array]:
        """Returns a function that does what `weight_from` does, and is quicker for many calls."""
        if self.weights is None:
            return partial(np.subtract, self.weight)
        # The sums start from the top, where small ones decide a classifier's precision.
        from_top = np.zeros(len(self.values) + 1)
        self.weights[::-1].cumsum(out=from_top[-2::-1])
        return from_top.take

    def weight_from(self, index: Array) -> Array:
        """Returns the weight of the points from each index on."""
        return self.tail_weights()(index)

    def weight_at_or_above(self, values: Array) -> Array:
        return self.weight_from(self.values.searchsorted(values))

    def weight_above(self, values: Array) -> Array:
        return self.weight_from(self.values.searchsorted(values, "right"))

    def quantile(self, shares: Numeric) -> Numeric:
        """Inverts the distribution function. Between two values it takes the middle, as a median does."""
        ends = weights_around(shares, self.weight)
        index = ends.astype(np.intp) if self.weights is None else self.weights.cumsum().searchsorted(ends)
        return self.values.take(index, mode="clip").mean(0)

    def _error_steps(self, share: float) -> Array:
        return np.zeros(len(self.values)) if self.errors is None else steps_of(self.errors * np.float64(share))


class OrderStatistics(NamedTuple):
    """Unweighted values of which only some ranks are in order, which is far less work than a Sketch.

    It gives exact quantiles within those ranks, for one report. It cannot be merged or stored.
    """

    values: Array

    @classmethod
    def of(cls, values: Array, spans: Sequence[tuple[int, int]]) -> "OrderStatistics":
        """Sorts only these rising spans of ranks. It reorders `values` in place, so pass a copy."""
        done = 0
        for start, end in spans:
            start, end = max(start, done), min(end, len(values))
            if start < end:
                values[done:].partition(start - done)
                values[start:].partition(end - 1 - start)
                values[start:end].sort()
                done = end
        return cls(values)

    @property
    def effective_rows(self) -> int:
        return len(self.values)

    def quantile(self, shares: Numeric) -> Numeric:
        return self.values.take(weights_around(shares, len(self.values)).astype(np.intp), mode="clip").mean(0)


def weights_around(shares: Numeric, weight: Numeric) -> Array:
    """Returns the weights just under and over these shares, so that rounding cannot hide that one is on a step."""
    targets, slack = np.multiply(shares, weight), 1e-12 * weight
    return np.array([targets - slack, targets + slack])


def steps_of(cumulative: Array) -> Array:
    """Undoes a cumulative sum."""
    steps = cumulative.copy()
    steps[1:] -= cumulative[:-1]
    return steps
