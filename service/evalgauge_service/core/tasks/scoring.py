"""What the classification tasks share: score types, thresholds, sketches per class and calibration bins."""

import math

import numpy as np

from .. import limits
from ..arrays import Array, Real, pick
from ..errors import InvalidInput
from ..inputs.batch import Column
from ..inputs.reader import Reader
from ..parts.sketch import Sketch
from ..parts.sums import Sums
from ..summary import Summary
from .base import ScoreType

SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)
_BIN_EDGES = np.arange(1, 10) / 10
_ABOVE_ONE = math.nextafter(1, 2)


def read_scores(reader: Reader, column: Column, score_type: ScoreType) -> Array:
    if score_type != "probability":
        return reader.numbers("scores", column)
    rule = 'is not a probability from 0 to 1; for other scores set score_type to "logit" or "raw"'
    return reader.numbers("scores", column, within=(0, 1), rule=rule)


def require_outputs(reader: Reader) -> None:
    if not (reader.has("scores") or reader.has("predictions")):
        raise InvalidInput("the batch has neither scores nor predictions")


def check_threshold(threshold: float, score_type: ScoreType) -> None:
    if score_type == "raw":
        if not abs(threshold) <= 2 * limits.MAGNITUDE:
            raise InvalidInput(f"the threshold {threshold} is not a finite number")
    # Just above 1 is the threshold at which nothing is positive.
    elif not 0 <= threshold <= _ABOVE_ONE:
        raise InvalidInput(f"the threshold {threshold} is not a probability from 0 to 1, which it is for logits too")


def sigmoid(logits: Real) -> Real:
    return 1 / (1 + np.exp(-logits))


def cut_at(threshold: Real, score_type: ScoreType) -> Real:
    """The threshold in the units of the scores."""
    if score_type != "logit":
        return np.float64(threshold)
    threshold = np.minimum(threshold, 1)
    return np.log(threshold) - np.log(1 - threshold)


def threshold_at(cuts: Array, score_type: ScoreType) -> Array:
    """The inverse of `cut_at`, rounded so that a score at the cut stays positive."""
    if score_type != "logit":
        return cuts
    thresholds: Array = sigmoid(cuts)
    step = SMALLEST_PROBABILITY
    while (too_high := cut_at(thresholds, score_type) > cuts).any():
        thresholds = np.where(too_high, thresholds * max(1 - step, 0), thresholds)
        step *= 2
    return thresholds


def class_sketches(scores: Array, is_class: Array, weights: Array | None) -> Summary:
    """One class's scores: on the rows that are of the class, and on the others."""
    sides = {"positive": is_class.nonzero()[0], "negative": (~is_class).nonzero()[0]}
    return {
        side: Sketch.of(scores.take(rows).astype(np.float64, copy=False), pick(weights, rows))
        for side, rows in sides.items()
    }


def calibration_bins(probabilities: Array, weights: Array | None, outcome: bool) -> Summary:
    """For rising probabilities p of rows that share an outcome y: per bin, the sums of w, wp, wy, w² and w²(y - p)."""
    bounds = [0, *probabilities.searchsorted(_BIN_EDGES, "right").tolist(), len(probabilities)]
    filled = [index for index in range(10) if bounds[index] < bounds[index + 1]]
    starts = [bounds[index] for index in filled]
    misses = 1 - probabilities if outcome else -probabilities
    sums = np.zeros((5, 10))
    if weights is None:
        sums[0] = sums[3] = np.diff(bounds)
        terms = {4: misses}
    else:
        misses *= weights
        terms = {0: weights, 1: weights * probabilities, 3: weights * weights, 4: weights * misses}
    for row, values in ({1: probabilities} | terms).items():
        sums[row, filled] = np.add.reduceat(values, starts)
    sums[2] = sums[0] * outcome
    squares = np.zeros(10)
    squares[filled] = np.add.reduceat(np.square(misses, out=misses), starts)
    return {"bins": Sums(sums), "squared_misses": Sums(squares)}
