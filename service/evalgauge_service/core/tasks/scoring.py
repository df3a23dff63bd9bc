"""How the classification tasks check their scores, and reduce them to sketches by class and calibration bins."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .. import limits
from ..columns.batch import Column
from ..columns.checker import ColumnChecker
from ..columns.rows import Rows
from ..errors import Advice, Fault, InvalidInput
from ..metrics.score_units import ScoreType
from ..numeric.arrays import Array, blocks, in_parallel, pick, sort_in_place
from ..numeric.row_groups import ManyRowGroups, RowGroups
from ..summary import keys
from ..summary.keys import CalibrationBins, ScoreSketches
from ..summary.sketch_stack import sketch_sorted
from ..summary.summary import Summary, Sums

SET_SCORE_TYPE = Advice("set_score_type", 'for other scores set score_type to "logit" or "raw"')
_BIN_EDGES = np.arange(1, 10) / 10
_ABOVE_ONE = math.nextafter(1, 2)


class SortedScores(NamedTuple):
    """The scores of the rows that have a class, or of the rows that do not."""

    scores: Array  # rising within each row group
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
    """Returns the threshold, or its default. Raw scores have no default, since their scale is unknown."""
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
    """Counts rows without predictions, as decided by the threshold or, if there is none, as undecided."""
    count = Sums(rows.row_groups.count(rows.count))
    return keys.UNDECIDED_ROWS.of(count) if threshold is None else keys.ROWS_BY_THRESHOLD.of({repr(threshold): count})


def sorted_sides(scores: Array, is_class: Array, rows: Rows, may_overwrite: bool = False) -> list[SortedScores]:
    """Sorts the scores of the rows without the class, and of those with it, and returns them in that order."""

    def gathered(index: Array) -> SortedScores:
        row_groups = rows.row_groups.among(index)
        # They are widened only after the sort, since float32 sorts twice as fast.
        values, weights = row_groups.sorted(scores.take(index), pick(rows.weights, index))
        return SortedScores(values.astype(np.float64, copy=False), weights, row_groups)

    members = is_class.nonzero()[0]
    if rows.weights is not None or rows.row_groups.shape or 3 * len(members) > len(scores):
        return in_parallel(lambda label: gathered(members if label else (~is_class).nonzero()[0]), (0, 1), len(scores))
    # Sorting a small class out of the way is quicker than gathering all the rest.
    of_class, others = gathered(members), scores if may_overwrite else scores.copy()
    others[members] = np.inf
    sort_in_place(others)
    others = others[: len(scores) - len(members)].astype(np.float64, copy=False)
    return [SortedScores(others, None, rows.row_groups), of_class]


def sketches_of(sides: Sequence[SortedScores]) -> ScoreSketches:
    negative, positive = [sketch_sorted(*side) for side in sides]
    return {"positive": positive, "negative": negative}


def sketches_by_class(classes: Sequence[str], scores: Array, is_class: Callable[[int], Array], rows: Rows) -> Summary:
    """Sketches each class's scores. `scores` is classes x rows, and is overwritten."""

    def sketches(index: int) -> ScoreSketches:
        return sketches_of(sorted_sides(scores[index], is_class(index), rows, may_overwrite=True))

    def stacks(block: range) -> list[ScoreSketches]:
        """Sorts several classes in one pass, with a group for each class in each row group."""
        [count], flags = rows.row_groups.shape, np.concatenate([is_class(index) for index in block])
        groups = ManyRowGroups.of_lengths(np.tile(rows.row_groups.count(rows.count), len(block)))
        weights = None if rows.weights is None else np.tile(rows.weights, len(block))
        cells = replace(rows, weights=weights, row_groups=groups)
        sides: dict[str, Any] = dict(sketches_of(sorted_sides(scores[block.start : block.stop].ravel(), flags, cells)))
        return [
            {"positive": sides["positive"].span(at, at + count), "negative": sides["negative"].span(at, at + count)}
            for at in range(0, len(block) * count, count)
        ]

    if rows.row_groups.shape:
        pieces = [range(len(classes))[block] for block in blocks(len(classes), rows.count, fewest=1)]
        by_class = list(chain.from_iterable(in_parallel(stacks, pieces, scores.size)))
    else:
        by_class = in_parallel(sketches, range(len(classes)), scores.size if rows.count > 5_000 else 0)
    return summary_of_scores(dict(zip(classes, by_class, strict=True)), rows)


def summary_of_scores(by_class: dict[str, ScoreSketches], rows: Rows) -> Summary:
    return keys.SCORES.of(by_class) | keys.SCORED_ROWS.of(Sums(rows.row_groups.count(rows.count)))


def calibration_bins(side: SortedScores, outcome: bool, squares: Array | None = None) -> Summary:
    """Bins the probabilities p of rows that share the outcome y. `squares` is (y - p)², if the caller has it."""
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
    columns = [weight, expected, weight * outcome, squared_weight, misses, bins.sum(squares)]
    sums = row_groups.by_bin(np.array(columns, float))
    return keys.CALIBRATION.of(CalibrationBins(bins=Sums(sums[:5]), squared_misses=Sums(sums[5])))
