"""Converts between a threshold, as users give it, and a *cut*: the same point in the units of the scores.

For logits the threshold is a probability, and the cut is its logit.
"""

from typing import Literal, TypeAlias

import numpy as np

from ..numeric.arrays import Array, Numeric, sigmoid

ScoreType: TypeAlias = Literal["probability", "logit", "raw"]
# A multiclass task ranks logits by their log softmax, since a row's logits can all be shifted at will.
ScoreUnits: TypeAlias = ScoreType | Literal["log probability"]

SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)


def cut_at(threshold: Numeric, units: ScoreUnits) -> Numeric:
    """Returns the lowest score that reaches the threshold. If the threshold is None, no score reaches it."""
    if threshold is None:
        return np.float64(np.inf)
    if units != "logit":
        return np.float64(threshold)
    threshold = np.minimum(threshold, 1)
    return np.log(threshold) - np.log(1 - threshold)


def threshold_at(cuts: Array, units: ScoreUnits) -> Array:
    """Inverts `cut_at`, rounding so that a score at the cut stays positive."""
    if units == "log probability":
        return np.asarray(np.exp(cuts))
    if units != "logit":
        return cuts
    thresholds: Array = sigmoid(cuts)
    step = SMALLEST_PROBABILITY
    while (too_high := cut_at(thresholds, units) > cuts).any():
        thresholds = np.where(too_high, thresholds * max(1 - step, 0), thresholds)
        step *= 2
    return thresholds
