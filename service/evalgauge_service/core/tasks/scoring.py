"""What the classification tasks share: score types, thresholds, sketches per class and calibration bins."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .. import limits
from ..columns.batch import Column
from ..columns.checker import ColumnChecker
from ..columns.rows import Rows
from ..errors import Advice, Fault, InvalidInput
from ..numeric.arrays import Array, in_parallel, pick
from ..numeric.elementwise import Real, sigmoid
from ..numeric.row_groups import RowGroups
from ..summary.sketch import Sketch
from ..summary.summary import UNDECIDED, Summary
from ..summary.sums import Sums
from .base import ScoreType

SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)
SET_SCORE_TYPE = Advice("set_score_type", 'for other scores set score_type to "logit" or "raw"')
_BIN_EDGES = np.arange(1, 10) / 10
_ABOVE_ONE = math.nextafter(1, 2)


class Side(NamedTuple):
    """The rows of a class, or the other rows."""

    scores: Array  # rising within each run
    weights: Array | None
    row_groups: RowGroups


def read_scores(checker: ColumnChecker, column: Column, score_type: ScoreType) -> Array:
    if score_type != "probability":
        return checker.numbers("scores", column)
    rule = "is not a probability from 0 to 1"
    return checker.numbers("scores", column, within=(0, 1), rule=rule, advice=SET_SCORE_TYPE)


def require_outputs(checker: ColumnChecker) -> None:
    if not (checker.has("scores") or checker.has("predictions")):
        raise InvalidInput(Fault("missing_outputs", "the batch has neither scores nor predictions"))


def checked_threshold(threshold: float | None, score_type: ScoreType) -> float | None:
    """The threshold, or its default. Raw scores have no default, since their scale is unknown."""
    if threshold is None:
        return None if score_type == "raw" else 0.5
    if score_type == "raw":
        if not abs(threshold) <= 2 * limits.MAGNITUDE:
            raise InvalidInput(f"the threshold {threshold} is not a finite number")
    # Just above 1 is the threshold at which nothing is positive.
    elif not 0 <= threshold <= _ABOVE_ONE:
        raise InvalidInput(f"the threshold {threshold} is not a probability from 0 to 1, which it is for logits too")
    return threshold


def threshold_counts(threshold: float | None, rows: Rows) -> Summary:
    """For rows without predictions: how many the threshold decided, or how many are undecided if there is none."""
    count = Sums(rows.row_groups.count(rows.count))
    return {UNDECIDED: count} if threshold is None else {"thresholds": {repr(threshold): count}}


def log_losses(likelihoods: Array, out: Array | None = None) -> Array:
    """From the probability that each row gave to its label."""
    losses: Array = likelihoods.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY, out=out)
    return np.negative(np.log(losses, out=losses), out=losses)


def logit_losses(against: Array) -> Array:
    """The same from each row's log odds against its label."""
    losses: Array = np.log1p(np.exp(-np.abs(against))) + np.maximum(against, 0)
    return losses


def cut_at(threshold: Real, score_type: ScoreType) -> Real:
    """The threshold in the units of the scores. With no threshold, no score reaches it."""
    if threshold is None:
        return np.float64(np.inf)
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


def sorted_sides(scores: Array, is_class: Array, rows: Rows, owned: bool = False) -> list[Side]:
    """The other rows, then those of the class. Scores that are `owned` may be overwritten."""

    def side(values: Array, weights: Array | None, row_groups: RowGroups) -> Side:
        # Sorted first, since float32 sorts twice as fast.
        values, weights = row_groups.sorted(values, weights)
        return Side(values.astype(np.float64, copy=False), weights, row_groups)

    def gathered(index: Array) -> Side:
        return side(scores.take(index), pick(rows.weights, index), rows.row_groups.among(index))

    members = is_class.nonzero()[0]
    if rows.weights is not None or rows.row_groups.shape or 3 * len(members) > len(scores):
        return in_parallel(lambda label: gathered(members if label else (~is_class).nonzero()[0]), (0, 1), len(scores))
    # Sorting a small class out of the way is quicker than gathering all the rest.
    own, others = gathered(members), scores if owned else scores.copy()
    others[members] = np.inf
    return [Side(side(others, None, rows.row_groups).scores[: len(scores) - len(members)], None, rows.row_groups), own]


def sketches_of(sides: Sequence[Side]) -> Summary:
    negative, positive = [row_groups.map(Sketch.of_sorted, scores, weights) for scores, weights, row_groups in sides]
    return {"positive": positive, "negative": negative}


def sketches_by_class(classes: Sequence[str], scores: Array, is_class: Callable[[int], Array], rows: Rows) -> Summary:
    """`scores` has a row per class, and is overwritten."""

    def sketches(index: int) -> Summary:
        return sketches_of(sorted_sides(scores[index], is_class(index), rows, owned=True))

    by_class = in_parallel(sketches, range(len(classes)), scores.size if rows.count > 5_000 else 0)
    return {"scores": dict(zip(classes, by_class, strict=True)), "scored_rows": Sums(rows.row_groups.count(rows.count))}


def calibration_bins(side: Side, outcome: bool, squares: Array | None = None) -> Summary:
    """For probabilities p of rows that share an outcome y: per bin, the sums of w, wp, wy, w² and w²(y - p), and apart
    that of w²(y - p)². `squares` is (y - p)², if the caller has it.
    """
    probabilities, weights, row_groups = side
    bins = row_groups.binned(probabilities, _BIN_EDGES)
    squares = np.square(probabilities - outcome) if squares is None else squares
    if weights is None:
        weight = squared_weight = bins.count(len(probabilities))
        expected = squared_expected = bins.sum(probabilities)
    else:
        squared = weights * weights
        weight, expected, squares = bins.sum(weights), bins.dot(probabilities, weights), squares * squared
        squared_weight, squared_expected = bins.sum(squared), bins.dot(probabilities, squared)
    misses = squared_weight - squared_expected if outcome else -squared_expected
    sums = row_groups.by_bin(
        np.array([weight, expected, weight * outcome, squared_weight, misses, bins.sum(squares)], float)
    )
    return {"bins": Sums(sums[:5]), "squared_misses": Sums(sums[5])}
