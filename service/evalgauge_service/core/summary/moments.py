"""Means and centred second moments, which merge without the cancellation of raw sums."""

from collections.abc import Mapping, Sequence
from operator import is_, itemgetter, mul
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import ONE, Array, Numeric, at_least, if_else
from ..numeric.row_groups import ALL_ROWS, ManyRowGroups, RowGroups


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

    def pooled(self, groups: ManyRowGroups) -> "Welford":
        """Merges each group of a stack's entries, as `merge` does."""
        weight = ONE * groups.sum(self.weight)
        origin = _of_heaviest(self.mean, self.weight, groups)
        mean = origin + groups.dot(self.mean - groups.for_rows(origin), self.weight) / np.where(weight > 0, weight, ONE)
        offsets = self.mean - groups.for_rows(mean)
        return Welford(weight, mean, groups.sum(self.squares + self.products(self.weight * offsets, offsets)))

    @staticmethod
    def products(left: Array, right: Array) -> Array:
        """Multiplies two arrays that have the shape of a stack's `mean` into one that has the shape of `squares`."""
        return np.asarray(left * right if left.ndim == 1 else left[:, None] * right)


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

    def pooled(self, groups: ManyRowGroups) -> "Moments":
        plain = self.plain.pooled(groups)
        return Moments(plain, plain if self.squared is self.plain else self.squared.pooled(groups))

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
        return cls(centre, Moments.merge([each.around(centre) for each in accumulators]))

    def pooled(self, groups: ManyRowGroups) -> "CentredMoments":
        weights, means, _ = self.moments.plain
        origin, weight = _of_heaviest(self.centre, weights, groups), groups.sum(weights)
        offsets = self.centre - groups.for_rows(origin) + means[0]
        centre = origin + groups.dot(offsets, weights) / np.where(weight > 0, weight, ONE)
        return CentredMoments(centre, self.around(groups.for_rows(centre)).pooled(groups))

    def around(self, centre: Numeric) -> Moments:
        """Returns the moments of the same rows about another centre."""
        step = self.centre - centre
        if not np.count_nonzero(step):
            return self.moments

        def moved(state: Welford) -> Welford:
            mean, squares = state.mean.copy(), state.squares.copy()
            mean[1] += step * (2 * mean[0] + step)
            mean[0] += step
            squares[1] += 2 * step * squares[0]
            squares[:, 1] += 2 * step * squares[:, 0]
            return Welford(state.weight, mean, squares)

        plain, squared = self.moments
        return Moments(first := moved(plain), first if squared is plain else moved(squared))


def _of_heaviest(values: Array, weights: Array, groups: ManyRowGroups) -> Numeric:
    """Returns the values of each group's heaviest entry."""
    return groups.max(np.where(weights == groups.for_rows(groups.max(weights)), values, -np.inf))
