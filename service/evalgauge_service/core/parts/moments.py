"""Means and centred second moments, which merge without the cancellation of raw sums."""

from collections.abc import Sequence
from operator import is_, itemgetter, mul
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Real, dot, dots


class Spread(NamedTuple):
    """One variable, or a vector of them, under one set of weights."""

    weight: float
    mean: Real
    squares: Real  # weighted sum of squared deviations; for a vector, the matrix of their products

    @classmethod
    def of(cls, values: Array, weights: Array | None) -> "Spread":
        """`values` is one variable, or has one in each of its rows."""
        weight = float(values.shape[-1] if weights is None else np.add.reduce(weights))
        if values.ndim == 1:
            mean = (np.add.reduce(values) if weights is None else np.float64(dot(values, weights))) / weight
            deviations = values - mean
            return cls(weight, mean, dot(deviations if weights is None else deviations * weights, deviations))
        mean = (values.sum(-1) if weights is None else dots(values, weights)) / weight
        deviations = values - mean[:, None]
        weighted = deviations if weights is None else deviations * weights
        if values.size < 10_000:
            return cls(weight, mean, weighted @ deviations.T)
        squares = np.empty((len(values), len(values)))
        for row, own in enumerate(weighted):
            squares[row, row:] = squares[row:, row] = dots(deviations[row:], own)
        return cls(weight, mean, squares)

    @classmethod
    def merge(cls, parts: Sequence["Spread"]) -> "Spread":
        weight = sum([part.weight for part in parts])
        # Taken from the heaviest part, so that equal means stay equal.
        origin = max(parts, key=itemgetter(0)).mean
        mean = origin + sum([part.weight * (part.mean - origin) for part in parts]) / weight
        product = np.multiply.outer if isinstance(mean, np.ndarray) else mul
        squares = [own + part_weight * product(centre - mean, centre - mean) for part_weight, centre, own in parts]
        return cls(weight, mean, sum(squares))

    def mapped(self, matrix: Array, shift: Array) -> "Spread":
        """The same rows, with each vector x replaced by `matrix @ x + shift`."""
        return Spread(self.weight, matrix @ self.mean + shift, matrix @ self.squares @ matrix.T)


class Moments(NamedTuple):
    """A weighted mean, with what its standard error needs: the same again under squared weights."""

    plain: Spread
    squared: Spread

    @classmethod
    def of(cls, values: Array, weights: Array | None) -> "Moments":
        plain = Spread.of(values, weights)
        return cls(plain, plain if weights is None else Spread.of(values, weights * weights))

    @classmethod
    def merge(cls, parts: Sequence["Moments"]) -> "Moments":
        plain, squared = zip(*parts, strict=True)
        merged = Spread.merge(plain)
        return cls(merged, merged if all(map(is_, plain, squared)) else Spread.merge(squared))

    @property
    def mean(self) -> Real:
        return self.plain.mean

    @property
    def effective_rows(self) -> Real:
        return np.float64(self.plain.weight) ** 2 / self.squared.weight

    def variance_of_mean(self, gradient: Array | None = None) -> Real:
        """Of the mean itself, or by the delta method of a function of the means that has this gradient."""
        offset, squares = self.squared.mean - self.mean, self.squared.squares
        if gradient is not None:
            offset, squares = gradient @ offset, gradient @ squares @ gradient
        around_mean = max(squares + self.squared.weight * offset * offset, 0.0)
        unbiased = np.float64(self.plain.weight) ** 2 - self.squared.weight
        return around_mean / unbiased if self.effective_rows > 1 + 1e-9 else np.nan


class CentredMoments(NamedTuple):
    """Moments whose first two variables are d and d², where d is a value minus `centre`.

    Merging moves every part to one centre, which gives fourth moments that are stable far from zero.
    """

    centre: float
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
