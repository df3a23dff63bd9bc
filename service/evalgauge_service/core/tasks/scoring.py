"""What the classification tasks share: score types, thresholds, sketches per class and calibration bins."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from .. import limits
from ..arrays import Array, Real, in_parallel, pick
from ..errors import InvalidInput
from ..inputs.batch import Column
from ..inputs.reader import Reader
from ..parts.sketch import Sketch, sort_rows
from ..parts.sums import Sums
from ..summary import Summary
from .base import ScoreType

# Rising scores, and their weights.
Side: TypeAlias = tuple[Array, Array | None]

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


def log_losses(likelihoods: Array, may_be_extreme: bool = True) -> Array:
    """From the probability that each row gave to its label."""
    if may_be_extreme:
        likelihoods = likelihoods.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    losses: Array = np.log(likelihoods, out=likelihoods if may_be_extreme else None)
    return np.negative(losses, out=losses)


def logit_losses(against: Array) -> Array:
    """The same from each row's log odds against its label."""
    losses: Array = np.log1p(np.exp(-np.abs(against))) + np.maximum(against, 0)
    return losses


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


def sorted_sides(scores: Array, is_class: Array, weights: Array | None, owned: bool = False) -> list[Side]:
    """The other rows, then those of the class, each in order of score. Scores that are `owned` may be overwritten."""
    members = is_class.nonzero()[0]

    def side(index: Array) -> Side:
        return sort_rows(scores.take(index).astype(np.float64, copy=False), pick(weights, index))

    if weights is not None or 3 * len(members) > len(scores):
        return in_parallel(lambda label: side(members if label else (~is_class).nonzero()[0]), (0, 1), len(scores))
    # Sorting a small class out of the way is quicker than gathering all the rest.
    own, others = side(members), scores.astype(np.float64, copy=not owned)
    others[members] = np.inf
    return [(sort_rows(others, None)[0][: len(scores) - len(members)], None), own]


def sketches_of(sides: Sequence[Side]) -> Summary:
    return {"positive": Sketch.of_sorted(*sides[1]), "negative": Sketch.of_sorted(*sides[0])}


def sketches_by_class(
    classes: Sequence[str], scores: Array, is_class: Callable[[int], Array], weights: Array | None
) -> Summary:
    """`scores` has a row per class, and is overwritten."""

    def sketches(index: int) -> Summary:
        return sketches_of(sorted_sides(scores[index], is_class(index), weights, owned=True))

    rows = scores.shape[1]
    by_class = in_parallel(sketches, range(len(classes)), scores.size if rows > 5_000 else 0)
    return {"scores": dict(zip(classes, by_class, strict=True)), "scored_rows": Sums(rows)}


def calibration_bins(
    probabilities: Array, weights: Array | None, outcome: bool, squares: Array | None = None
) -> Summary:
    """For rising probabilities p of rows that share an outcome y: per bin, the sums of w, wp, wy, w² and w²(y - p),
    and apart that of w²(y - p)². `squares` is (y - p)², if the caller has it.
    """
    bounds = np.concatenate([[0], probabilities.searchsorted(_BIN_EDGES, "right"), [len(probabilities)]])
    counts = bounds[1:] - bounds[:-1]
    filled = counts.nonzero()[0]
    starts = bounds.take(filled)
    squares = np.square(probabilities - outcome) if squares is None else squares
    sums = np.zeros((6, 10))
    if weights is None:
        sums[0] = sums[3] = counts
        terms = {1: probabilities, 5: squares}
    else:
        squared = weights * weights
        terms = {0: weights, 1: weights * probabilities, 3: squared, 4: squared * probabilities, 5: squared * squares}
    for row, values in terms.items():
        sums[row, filled] = np.add.reduceat(values, starts)
    sums[2] = sums[0] * outcome
    sums[4] = sums[3] * outcome - sums[1 if weights is None else 4]
    return {"bins": Sums(sums[:5]), "squared_misses": Sums(sums[5])}
