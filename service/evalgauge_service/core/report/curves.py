"""Curves for plotting, thinned to a size."""

from typing import NamedTuple

import numpy as np

from ..metrics.context import MetricContext
from ..metrics.equal_count_bins import probabilities_where
from ..metrics.regression import RESIDUALS
from ..metrics.score_units import threshold_at
from ..numeric.arrays import Array, pick
from ..summary.keys import CALIBRATION
from ..summary.sketch import Sketch


class Curve(NamedTuple):
    x: Array
    y: Array
    thresholds: Array | None = None
    weights: Array | None = None

    def thinned(self, points: int) -> "Curve":
        """Keeps both ends, and points at even distances along the curve between them."""
        if len(self.x) <= points:
            return self
        steps = [np.abs(np.diff(axis, prepend=axis[0])) / (np.ptp(axis) or 1) for axis in (self.x, self.y)]
        distance = np.hypot(*steps).cumsum()
        inner = distance.searchsorted(np.linspace(0, distance[-1], points)[1:-1])
        kept = np.unique(np.concatenate([[0], inner, [len(distance) - 1]]))
        return Curve(self.x[kept], self.y[kept], pick(self.thresholds, kept), pick(self.weights, kept))


def report_curves(context: MetricContext, points: int) -> dict[str, Curve]:
    positive_class = context.task.positive_class
    curves = {} if positive_class is None else class_curves(context, positive_class, points)
    if CALIBRATION in context.summary:
        curves["calibration"] = _calibration(context).thinned(points)
    if sketch := context.summary.get(RESIDUALS):
        residuals = _landmarks(sketch, points)
        curves["residuals"] = Curve(residuals, 1 - sketch.weight_above(residuals) / sketch.weight).thinned(points)
    return curves


def _calibration(context: MetricContext) -> Curve:
    """Makes the reliability curve, in bins of equal count, or of equal width if the probabilities were not kept."""
    bins = context.summary[CALIBRATION]["bins"].values
    if found := probabilities_where(context, True):
        bins = found[1].bins()[..., 0]
    weights, expected, observed = bins[:3, bins[0] > 0]
    return Curve(expected / weights, observed / weights, weights=weights)


def class_curves(context: MetricContext, name: str, points: int) -> dict[str, Curve]:
    if (ranks := context.ranks(name)) is None:
        return {}
    positive, negative = ranks.positive, ranks.negative
    cuts = np.union1d(_landmarks(ranks.distinct, points), _landmarks(negative, points))[::-1]
    cuts = np.concatenate([[np.nextafter(cuts[0], np.inf)], cuts])
    found, flagged = positive.weight_at_or_above(cuts), negative.weight_at_or_above(cuts)
    thresholds = threshold_at(cuts, context.task.score_units)
    recall = np.minimum(found / positive.weight, 1)
    curves = {"precision_recall": Curve(recall[1:], (found / (found + flagged))[1:], thresholds[1:])}
    if negative.weight:
        curves["roc"] = Curve(np.minimum(flagged / negative.weight, 1), recall, thresholds)
    return {kind: curve.thinned(points) for kind, curve in curves.items()}


def _landmarks(sketch: Sketch, points: int) -> Array:
    """Returns a sketch's distinct values or, if there are many, enough to thin from, with more at both tails."""
    if np.count_nonzero(sketch.values[1:] != sketch.values[:-1]) < 4 * points:
        return sketch.distinct().values
    weights = (1 - np.cos(np.linspace(0, np.pi, 4 * points))) / 2 * sketch.weight
    if sketch.weights is None:
        index = np.ceil(weights).astype(np.intp) - 1
    else:
        index = sketch.weights.cumsum().searchsorted(weights)
    return np.unique(sketch.values.take(np.append(index, len(sketch.values)), mode="clip"))
