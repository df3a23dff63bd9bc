"""Calibration bins that hold like numbers of rows, read from the sketches of the probabilities."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Array, Numeric, dot, sigmoid
from ..numeric.row_groups import ALL_ROWS
from ..summary.keys import CALIBRATION, CONFIDENCES, SCORES
from ..summary.sketch import Sketch
from .context import MetricContext

BINS = 10
_EDGE_SHARES = np.arange(1, BINS) / BINS
# Edges are chosen from at most this many values of each side, which spares a merge of all the rows.
_CANDIDATES = 2_048


class Probabilities(NamedTuple):
    """The probabilities given to the rows whose outcome did not happen, and to those whose outcome did."""

    sides: tuple[Sketch, Sketch]
    are_logits: bool

    def bins(self) -> Array:
        """Returns the sums of `CalibrationBins` for bins of equal count. Ties share a bin, so some may be empty."""
        edges, sums = self._edges(_EDGE_SHARES), np.zeros((6, BINS))
        for outcome, side in enumerate(self.sides):
            if side.weight:
                row_groups = ALL_ROWS.binned(side.values, edges)
                values = self._as_probabilities(side.values)
                weighted = values if side.weights is None else values * side.weights
                weight = row_groups.weight(len(values), side.weights)
                expected, squares = row_groups.sum(weighted), np.array(row_groups.map(dot, weighted, values))
                observed = weight * outcome
                # A sketch keeps only the total of the squared weights.
                row_weight = side.squared_weight / side.weight
                under_squared = np.array([weight, observed - expected, observed - 2 * outcome * expected + squares])
                sums += np.concatenate([[weight, expected, observed], row_weight * under_squared])
        return sums

    def error_bound(self) -> float:
        """Bounds how far compressing the sketches can have moved the mean gap over `bins`."""
        if all(side.errors is None for side in self.sides):
            return 0.0
        weights = np.array([side.weight for side in self.sides])
        errors = weights * [0 if side.errors is None else side.errors.max() for side in self.sides]
        spacing = sum(side.weight / min(side.effective_rows, _CANDIDATES) for side in self.sides if side.weight)
        margin = (2 * errors.sum() + spacing) / weights.sum()
        lowest, _, highest = edges = self._edges(_EDGE_SHARES + np.array([[-margin], [0], [margin]]))
        # These rows may be on the other side of the true edge. Each moves its miss from one bin to the next.
        without, with_outcome = (
            np.abs(np.diff(side.weight_above(edges), axis=0)).max(0) + error
            for side, error in zip(self.sides, errors, strict=True)
        )
        miss_without, miss_with = self._as_probabilities(highest), 1 - self._as_probabilities(lowest)
        moved = without * miss_without + with_outcome * miss_with + errors.sum() * np.minimum(miss_without, miss_with)
        return float(2 * moved.sum() / weights.sum())

    def _edges(self, shares: Array) -> Array:
        """Returns the values at or below which these shares of the weight lie, as nearly as ties allow."""
        spaced = [(side.spaced(_CANDIDATES), side.weight) for side in self.sides if side.weight]
        candidates = np.sort(np.concatenate([values for values, _ in spaced]), kind="stable")
        below = [values.searchsorted(candidates, "right") * (weight / len(values)) for values, weight in spaced]
        up_to = np.sum(below, 0) / sum(weight for _, weight in spaced)
        return candidates.take(np.searchsorted((up_to[:-1] + up_to[1:]) / 2, shares - 1e-9))

    def _as_probabilities(self, values: Array) -> Numeric:
        return sigmoid(values) if self.are_logits else values


def probabilities_where(context: MetricContext, condition: Numeric) -> Iterator[tuple[int, Probabilities]]:
    """Gives each summary that meets the condition, with its position, if its sketches hold all its calibrated rows."""
    summary, positive_class = context.summary, context.task.positive_class
    sketches = summary.get(CONFIDENCES) if positive_class is None else summary[SCORES][positive_class]
    if sketches is None:
        return
    for position, weight in context.where(condition, summary[CALIBRATION]["bins"].values[0].sum(0)):
        sides = context.each(sketches["negative"])[position], context.each(sketches["positive"])[position]
        # A store of format 1 has no sketches of a multiclass model's confidences.
        if sides[0].weight + sides[1].weight >= weight * (1 - 1e-9) > 0:
            yield position, Probabilities(sides, are_logits=context.task.score_units == "logit")
