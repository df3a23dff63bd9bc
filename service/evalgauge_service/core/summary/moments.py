"""Means and centred second moments, which merge without the cancellation of raw sums."""

from collections.abc import Mapping, Sequence
from operator import is_, itemgetter, mul
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Array
from ..numeric.elementwise import ONE, Numeric, at_least, if_else
from ..numeric.row_groups import ALL_ROWS, RowGroups


class Welford(NamedTuple):
    """One variable, or a vector of them, under one set of weights. With no weight, the rest is 0."""

    weight: Numeric
    mean: Numeric
    squares: Numeric  # weighted sum of squared deviations; for a vector, the matrix of their products

    @classmethod
    def of(cls, values: Array, weights: Array | None, row_groups: RowGroups = ALL_ROWS) -> "Welford":
        """`values` is one variable, or has one in each of its rows."""
        weight = ONE * row_groups.count(values.shape[-1]) if weights is None else row_groups.sum(weights)
        mean = (row_groups.sum(values) if weights is None else row_groups.dot(values, weights)) / if_else(
            weight > 0, weight, ONE
        )
        deviations = values - row_groups.for_rows(mean)
        weighted = deviations if weights is None else deviations * weights
        return cls(weight, mean, (row_groups.dot if values.ndim == 1 else row_groups.products)(weighted, deviations))

    @classmethod
    def merge(cls, parts: Sequence["Welford"]) -> "Welford":
        """A few stacks of one variable merge too."""
        weights, means, _ = zip(*parts, strict=True)
        weight = sum(weights)
        # Taken from the heaviest part, so that equal means stay equal.
        is_stack = type(weight) is np.ndarray
        origin = np.choose(np.argmax(weights, 0), means) if is_stack else max(parts, key=itemgetter(0)).mean
        mean = origin + sum([part.weight * (part.mean - origin) for part in parts]) / if_else(weight > 0, weight, ONE)
        product = np.multiply.outer if type(mean) is np.ndarray and not is_stack else mul
        squares = [own + part_weight * product(centre - mean, centre - mean) for part_weight, centre, own in parts]
        return cls(weight, mean, sum(squares))

    def mapped(self, matrix: Array, shift: Array) -> "Welford":
        """The same rows, with each vector x replaced by `matrix @ x + shift`."""
        return Welford(self.weight, matrix @ self.mean + shift, matrix @ self.squares @ matrix.T)


class Moments(NamedTuple):
    """A weighted mean, with what its standard error needs: the same again under squared weights."""

    plain: Welford
    squared: Welford

    @classmethod
    def of(cls, values: Array, weights: Array | None, row_groups: RowGroups = ALL_ROWS) -> "Moments":
        plain = Welford.of(values, weights, row_groups)
        return cls(plain, plain if weights is None else Welford.of(values, weights * weights, row_groups))

    @classmethod
    def merge(cls, parts: Sequence["Moments"]) -> "Moments":
        plain, squared = zip(*parts, strict=True)
        merged = Welford.merge(plain)
        return cls(merged, merged if all(map(is_, plain, squared)) else Welford.merge(squared))

    @classmethod
    def of_zeros(cls, weight: Numeric, squared_weight: Numeric) -> "Moments":
        zero = 0 * weight
        return cls(Welford(weight, zero, zero), Welford(squared_weight, zero, zero))

    def flagged_weights(self) -> list[Numeric]:
        """For values of 0 or 1: the sum of weights, and of squared weights, over the 1s."""
        return [spread.weight * spread.mean for spread in self]

    @property
    def mean(self) -> Numeric:
        return self.plain.mean

    @property
    def effective_rows(self) -> Numeric:
        return ONE * self.plain.weight * self.plain.weight / self.squared.weight

    def variance_of_mean(self, slopes: Mapping[int, Numeric] | None = None) -> Numeric:
        """Of the mean itself, or by the delta method of a function of the means that has these slopes, by variable."""
        (weight, mean, _), (squared_weight, centre, squares) = self
        if slopes is None:
            offset = centre - mean
        else:
            offset = sum([slope * (centre[one] - mean[one]) for one, slope in slopes.items()])
            terms = [slopes[one] * squares[one, other] * slopes[other] for one in slopes for other in slopes]
            # Where the variables move in step, the terms cancel, and leave only rounding.
            squares = (total := sum(terms)) * (total > 1e-13 * terms[0])
        around_mean = at_least(squares + squared_weight * offset * offset)
        unbiased = ONE * weight * weight - squared_weight
        return if_else(unbiased > 1e-9 * squared_weight, around_mean / unbiased, np.nan)


class CentredMoments(NamedTuple):
    """Moments whose first two variables are d and d², where d is a value minus `centre`.

    Merging moves every part to one centre, which gives fourth moments that are stable far from zero.
    """

    centre: Numeric
    moments: Moments

    @classmethod
    def merge(cls, parts: Sequence["CentredMoments"]) -> "CentredMoments":
        origin = parts[0].centre
        weights = [part.moments.plain.weight for part in parts]
        offsets = [part.centre - origin + part.moments.mean[0] for part in parts]
        centre = origin + float(np.average(offsets, weights=weights))
        return cls(centre, Moments.merge([part._around(centre) for part in parts]))

    def _around(self, centre: float) -> Moments:
        if centre == self.centre:
            return self.moments
        step = self.centre - centre
        matrix = np.eye(len(self.moments.mean))
        matrix[1, 0] = 2 * step
        shift = np.zeros(len(matrix))
        shift[:2] = step, step * step
        return Moments(*(spread.mapped(matrix, shift) for spread in self.moments))
