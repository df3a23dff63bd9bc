"""A metric on each slice of a column, and on the rest of that column."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...metrics.context import MetricContext, SliceContexts
from ...metrics.registry import Metric, measure
from ...metrics.regression import LABEL, VARIATION
from ...numeric.arrays import Array, Numeric, sum_of_others
from ...numeric.distributions import two_sided_z
from ...summary import stacks
from ...summary.breakdown import Breakdown
from ...summary.summary import SLICE_POINTS

FEWEST_ROWS = 10
_POOLED_POINTS = 8 * SLICE_POINTS
# The rests of this many slices are merged pair by pair, and those of more slices block by block.
_BLOCK = 16


class SliceEstimates(NamedTuple):
    """One metric's estimates. Each field has an entry for each slice."""

    value: Array
    std_error: Array
    low: Array
    high: Array
    size: Array  # in proportion to the information on the metric; only ratios of it matter
    effective_rows: Array


def by_slice(contexts: SliceContexts, read: Callable[[MetricContext], Sequence[Numeric]], count: int) -> Array:
    """Reads `count` numbers from each summary, as numbers x slices."""
    table = np.full((count, contexts.count), np.nan)
    for positions, context in contexts.stacks:
        for row, number in zip(table, read(context), strict=True):
            row[positions] = number
    return table


def numbers_of(context: MetricContext, name: str) -> list[Numeric]:
    """Measures a metric, and returns the fields of SliceEstimates in order."""
    value, std_error, low, high, _, _ = measure(context, name)
    return [value, std_error, low, high, context.effective_rows, context.effective_rows]


def estimates_of(contexts: SliceContexts, name: str) -> SliceEstimates:
    return SliceEstimates(*by_slice(contexts, lambda context: numbers_of(context, name), len(SliceEstimates._fields)))


def outcomes_of(contexts: SliceContexts) -> Array:
    """Returns the weights as (TP, FP, FN, TN) x classes x slices."""
    count = len(contexts.task.class_names)
    table = np.zeros((4, count, contexts.count))
    for positions, context in contexts.stacks:
        table[:, :, positions] = context.counts.weights[:, :count].reshape(4, count, -1)
    return table


def label_weights(contexts: SliceContexts) -> tuple[Array, Array]:
    """Returns the weights of each class's positives and of its negatives, as classes x slices."""
    tp, fp, fn, tn = outcomes_of(contexts)
    return tp + fn, fp + tn


class Peers:
    """A slice's peers are the other slices that it is compared with. Each has a weight in their mean."""

    def __init__(self, weights: Array, groups: Array | None = None) -> None:
        """With `groups`, a slice's peers are only the others of its group."""
        self.weights = weights
        self._groups = groups

    @classmethod
    def on(cls, contexts: SliceContexts, metric: Metric, slices: SliceEstimates, usable: Array) -> "Peers":
        """Weights each slice by how precisely it can measure the metric, judging by its labels alone."""
        groups = None
        if contexts.task.class_names:
            positives, negatives = label_weights(contexts)
            has_both = (positives > 0) & (negatives > 0)
            weights = 1 / np.sum(1 / positives + 1 / negatives, 0, where=has_both)
            if metric.is_class_mean:
                groups = np.unique(np.packbits(has_both, 0), axis=1, return_inverse=True)[1].ravel()
        else:
            [weights] = by_slice(contexts, lambda context: [_label_variation(context)], 1)
        counts = usable & (slices.effective_rows >= FEWEST_ROWS) & np.isfinite(slices.low + slices.high + weights)
        return cls(np.where(counts, weights, 0), groups)

    def total(self, terms: Array) -> Array:
        """Sums, for each slice, the terms of its peers."""
        terms = np.where(self.weights > 0, terms, 0)
        if self._groups is None or not self._groups.any():
            return sum_of_others(terms)
        return np.bincount(self._groups, terms).take(self._groups) - terms

    def mean(self, values: Array) -> Array:
        return self.total(self.weights * values) / self.total(self.weights)

    def estimates(self, slices: SliceEstimates, confidence: float) -> SliceEstimates:
        """Estimates, for each slice, the mean of its peers' values."""
        z, weight, value = two_sided_z(confidence), self.total(self.weights), self.mean(slices.value)
        variances = np.fmax(slices.std_error, (slices.high - slices.low) / (2 * z)) ** 2
        error = np.sqrt(self.total(self.weights**2 * variances)) / weight
        return SliceEstimates(
            value, error, value - z * error, value + z * error, weight, self.total(slices.effective_rows)
        )


def _label_variation(context: MetricContext) -> Numeric:
    """Returns the labels' sum of squared deviations if the summary has it, and otherwise their weight."""
    variation = context.summary.get(VARIATION)
    return variation.moments.plain.squares[LABEL, LABEL] if variation else context.weight


def whole_column(contexts: SliceContexts, sketched: bool) -> SliceContexts:
    """Merges all of a column's slices into one."""
    breakdown = contexts.breakdown if sketched else contexts.breakdown.without_sketches()
    return SliceContexts(contexts.task, _pooled(breakdown, np.zeros(contexts.count, np.intp)), contexts.confidence)


def rests_of(contexts: SliceContexts, chosen: Array, sketched: bool) -> SliceContexts:
    """Merges, for each chosen slice, all the column's other rows. The positions must rise."""
    breakdown = contexts.breakdown if sketched else contexts.breakdown.without_sketches()
    # The slices that were not chosen are in every rest, so they become one, with the last code.
    codes = np.full(contexts.count, len(chosen))
    codes[chosen] = np.arange(len(chosen))
    return SliceContexts(contexts.task, _rests(_pooled(breakdown, codes), len(chosen)), contexts.confidence)


def _pooled(breakdown: Breakdown, codes: Array) -> Breakdown:
    return Breakdown.pooled([(codes, breakdown.stack)]).compressed(_POOLED_POINTS)


def _rests(parts: Breakdown, wanted: int) -> Breakdown:
    """Merges all the other parts, for each of the first few. Taking a part from the whole would lose small rests."""
    blocks = parts.codes // _BLOCK
    owners, others = (np.equal.outer(blocks[:wanted], blocks) & ~np.eye(wanted, len(blocks), dtype=bool)).nonzero()
    pieces = [(owners, stacks.take(parts.stack, others))]
    if blocks[-1]:
        beyond = _rests(_pooled(parts, blocks), blocks[wanted - 1] + 1).compressed(_POOLED_POINTS)
        pieces.append((np.arange(wanted), stacks.take(beyond.stack, blocks[:wanted])))
    return Breakdown.pooled(pieces)
