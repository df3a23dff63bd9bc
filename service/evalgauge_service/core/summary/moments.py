"""Means and centred second moments, which merge without the cancellation of raw sums."""

from collections.abc import Mapping, Sequence
from operator import is_, itemgetter, mul
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import ONE, Array, Numeric, at_least, if_else
from ..numeric.row_groups import ALL_ROWS, RowGroups


class Welford(NamedTuple):
    """The state of Welford's algorithm for one variable or a vector of them. With no weight, every field is 0."""

    weight: Numeric
    mean: Numeric
    squares: Numeric  # weighted sum of squared deviations; for a vector, the matrix of their products

    @classmethod
    def of(cls, values: Array, weights: Array | None, row_groups: RowGroups = ALL_ROWS) -> "Welford":
        """Takes the values of one variable, or an array of variables x rows."""
        weight = ONE * row_groups.weight(values.shape[-1], weights)
        mean = row_groups.dot(values, weights) / if_else(weight > 0, weight, ONE)
        deviations = values - row_groups.for_rows(mean)
        weighted = deviations if weights is None else deviations * weights
        return cls(weight, mean, (row_groups.dot if values.ndim == 1 else row_groups.products)(weighted, deviations))

    @classmethod
    def merge(cls, states: Sequence["Welford"]) -> "Welford":
        """Merges by Chan's formula. It also takes a few stacks of one variable."""
        if len(states) == 1:
            return states[0]
        weights, means, _ = zip(*states, strict=True)
        weight = sum(weights)
        is_stack = type(weight) is np.ndarray
        # Offsets are taken from the heaviest state's mean, so that equal means stay equal.
        origin = np.choose(np.argmax(weights, 0), means) if is_stack else max(states, key=itemgetter(0)).mean
        mean = origin + sum([it.weight * (it.mean - origin) for it in states]) / if_else(weight > 0, weight, ONE)
        product = np.multiply.outer if type(mean) is np.ndarray and not is_stack else mul
        return cls(
            weight, mean, sum([it.squares + it.weight * product(it.mean - mean, it.mean - mean) for it in states])
        )

    def mapped(self, matrix: Array, shift: Array) -> "Welford":
        """Returns the state of the same rows, with each vector x replaced by `matrix @ x + shift`."""
        return Welford(self.weight, matrix @ self.mean + shift, matrix @ self.squares @ matrix.T)


class Moments(NamedTuple):
    """A weighted mean and variance. The same again under squared weights gives the mean's standard error."""

    plain: Welford
    squared: Welford

    @classmethod
    def of(cls, values: Array, weights: Array | None, row_groups: RowGroups = ALL_ROWS) -> "Moments":
        plain = Welford.of(values, weights, row_groups)
        return cls(plain, plain if weights is None else Welford.of(values, weights * weights, row_groups))

    @classmethod
    def merge(cls, accumulators: Sequence["Moments"]) -> "Moments":
        plain, squared = zip(*accumulators, strict=True)
        merged = Welford.merge(plain)
        return cls(merged, merged if all(map(is_, plain, squared)) else Welford.merge(squared))

    @classmethod
    def of_zeros(cls, weight: Numeric, squared_weight: Numeric) -> "Moments":
        zero = 0 * weight
        return cls(Welford(weight, zero, zero), Welford(squared_weight, zero, zero))

    def flagged_weights(self) -> list[Numeric]:
        """Returns the sum of weights, and of squared weights, of the rows whose value is 1. The others must be 0."""
        return [state.weight * state.mean for state in self]

    @property
    def mean(self) -> Numeric:
        return self.plain.mean

    @property
    def effective_rows(self) -> Numeric:
        return ONE * self.plain.weight * self.plain.weight / self.squared.weight

    def variance_of_mean(self, slopes: Mapping[int, Numeric] | None = None) -> Numeric:
        """Returns the mean's variance or, by the delta method, that of a function with these slopes by variable."""
        (weight, mean, _), (squared_weight, centre, squares) = self
        if slopes is None:
            offset = centre - mean
        else:
            offset = sum([slope * (centre[one] - mean[one]) for one, slope in slopes.items()])
            terms = [slopes[one] * squares[one, other] * slopes[other] for one in slopes for other in slopes]
            # Where the variables move in step, the terms cancel, and leave only rounding.
            total = sum(terms)
            squares = total * (total > 1e-13 * terms[0])
        around_mean = at_least(squares + squared_weight * offset * offset)
        unbiased = ONE * weight * weight - squared_weight
        return if_else(unbiased > 1e-9 * squared_weight, around_mean / unbiased, np.nan)


class CentredMoments(NamedTuple):
    """Moments whose first two variables are d and d², where d is a value minus `centre`.

    Merging moves every accumulator to one centre, which gives fourth moments that are stable far from zero.
    """

    centre: Numeric
    moments: Moments

    @classmethod
    def merge(cls, accumulators: Sequence["CentredMoments"]) -> "CentredMoments":
        origin = accumulators[0].centre
        weights = [each.moments.plain.weight for each in accumulators]
        offsets = [each.centre - origin + each.moments.mean[0] for each in accumulators]
        centre = origin + float(np.average(offsets, weights=weights))
        return cls(centre, Moments.merge([each._around(centre) for each in accumulators]))

    def _around(self, centre: float) -> Moments:
        if centre == self.centre:
            return self.moments
        step = self.centre - centre
        matrix = np.eye(len(self.moments.mean))
        matrix[1, 0] = 2 * step
        shift = np.zeros(len(matrix))
        shift[:2] = step, step * step
        return Moments(*(state.mapped(matrix, shift) for state in self.moments))
