"""Calibration bins that hold like numbers of rows, read from the sketches of the probabilities."""

from collections.abc import Sequence

import numpy as np

from ..numeric.arrays import Array, Numeric, sigmoid
from ..numeric.row_groups import ManyRowGroups, Pooling
from ..summary.keys import CALIBRATION, CONFIDENCES, SCORES
from ..summary.sketch_stack import SketchStack, as_stack
from .context import MetricContext

BINS = 10
_EDGE_SHARES = np.arange(1, BINS) / BINS
# Edges are chosen from at most this many values of each side, which spares a merge of all the rows.
_CANDIDATES = 2_048


class Probabilities:
    """The probabilities given to the rows whose outcome did not happen, and to those whose outcome did.

    Each side is a stack, and each result has a last axis with an entry for each of its summaries.
    """

    def __init__(self, sides: Sequence[SketchStack], are_logits: bool) -> None:
        self._sides, self._are_logits = sides, are_logits
        count = len(sides[0])
        thinned = [side.thinned(_CANDIDATES) for side in sides]
        self._candidates = SketchStack.pooled(thinned, Pooling([np.arange(count)] * 2, count))
        groups = self._candidates.groups
        self._shares = self._candidates.cumulative() / groups.for_rows(self._candidates.weight)

    def bins(self) -> Array:
        """Returns the sums of `CalibrationBins` for bins of equal count. Ties share a bin, so some may be empty."""
        edges = self._edges(np.tile(_EDGE_SHARES, (len(self._candidates), 1)))
        sums = np.zeros((6, len(edges) * BINS))
        for outcome, side in enumerate(self._sides):
            cuts = np.hstack([side.bounds[:-1, None], side.groups.search_table(side.values, edges, "right")])
            bins = ManyRowGroups(np.append(cuts, len(side.values)))
            values = self._as_probabilities(side.values)
            weighted = values if side.weights is None else values * side.weights
            weight, expected = bins.weight(len(values), side.weights), bins.sum(weighted)
            observed, squares = weight * outcome, bins.dot(weighted, values)
            # A sketch keeps only the total of the squared weights.
            row_weight = np.nan_to_num(side.squared_weight / side.weight).repeat(BINS)
            sums[:3] += weight, expected, observed
            sums[3:] += row_weight * np.array(
                [weight, observed - expected, observed - 2 * outcome * expected + squares]
            )
        return sums.reshape(6, -1, BINS).swapaxes(1, 2)

    def error_bound(self) -> Array:
        """Bounds how far compressing the sketches can have moved the mean gap over `bins`."""
        sides, weight = self._sides, self._candidates.weight
        errors = [side.weight * (0 if side.errors is None else side.groups.max(side.errors)) for side in sides]
        error = errors[0] + errors[1]
        if not error.any():
            return np.zeros(len(weight))
        spacing = sum(np.nan_to_num(side.weight / np.minimum(side.effective_rows, _CANDIDATES)) for side in sides)
        margin = (2 * error + spacing) / weight
        edges = self._edges(_EDGE_SHARES + np.outer(margin, [-1, 0, 1])[..., None])
        # These rows may be on the other side of the true edge. Each moves its miss from one bin to the next.
        without, with_outcome = (
            np.abs(np.diff(_weight_up_to(side, edges), axis=1)).max(1) + of_side[:, None]
            for side, of_side in zip(sides, errors, strict=True)
        )
        miss_without, miss_with = self._as_probabilities(edges[:, 2]), 1 - self._as_probabilities(edges[:, 0])
        moved = without * miss_without + with_outcome * miss_with + error[:, None] * np.minimum(miss_without, miss_with)
        return np.where(error > 0, 2 * moved.sum(1) / weight, 0)

    def _edges(self, shares: Array) -> Array:
        """Returns the values at or below which these shares of the weight lie, as nearly as ties allow.

        Here the summaries are on the first axis.
        """
        candidates, shares = self._candidates, shares - 1e-9
        firsts, lasts = candidates.bounds[:-1], candidates.bounds[1:] - 1
        above = np.minimum(candidates.groups.search_table(self._shares, shares).T, lasts)
        below = np.maximum(above - 1, firsts)
        is_nearer = (self._shares.take(below) + self._shares.take(above)) / 2 >= shares.T
        return np.asarray(candidates.values.take(np.where(is_nearer, below, above).T))

    def _as_probabilities(self, values: Array) -> Numeric:
        return sigmoid(values) if self._are_logits else values


def _weight_up_to(side: SketchStack, values: Array) -> Array:
    index = side.groups.search_table(side.values, values, "right")
    return np.asarray(np.append(0, side.cumulative()).take(index) * (side.bounds[:-1] < index.T).T)


def probabilities_where(context: MetricContext, condition: Numeric) -> tuple[Array, Probabilities] | None:
    """Finds the summaries that meet the condition, and whose sketches hold all their calibrated rows.

    Returns a flag for each summary, and the probabilities of those that are flagged.
    """
    summary, positive_class = context.summary, context.task.positive_class
    sketches = summary.get(CONFIDENCES) if positive_class is None else summary[SCORES][positive_class]
    if sketches is None:
        return None
    sides = as_stack(sketches["negative"]), as_stack(sketches["positive"])
    weight = summary[CALIBRATION]["bins"].values[0].sum(0)
    # A store of format 1 has no sketches of a multiclass model's confidences.
    chosen = condition & (weight > 0) & (sides[0].weight + sides[1].weight >= weight * (1 - 1e-9))
    if not chosen.any():
        return None
    return chosen, Probabilities([side.where(chosen) for side in sides], context.task.score_units == "logit")
