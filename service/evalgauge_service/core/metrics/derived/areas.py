"""The areas under the ROC and precision-recall curves, and their variances, for many classes or slices at once."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from operator import call
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...numeric.arrays import ONE, Array, Numeric, at_least, at_most, if_else, in_parallel
from ...numeric.row_groups import ALL_ROWS, RowGroups
from ...summary.keys import ScoreSketches
from ...summary.moments import Welford
from ...summary.sketch import Sketch
from ...summary.sketch_stack import SketchStack
from .ranks import RankBounds, Ranks, RankStack, Steps

# The temporaries of this many steps stay in the processor's cache, and so do those of a stack of this size.
_BLOCK_STEPS, _BLOCK_SIZE = 50_000, 300_000
# A pair of sketches with this many positives, or this many negatives, gains nothing from being worked on with others.
_LONG, _MANY_NEGATIVES = 4_000, 200_000
# In a table with a column for each field of Areas: the columns, where each Area starts, and its bound's offset.
_FIELDS, _ROC, _PRECISION_RECALL, _ERROR_BOUND = 12, 0, 4, 3
# A job returns some positions in the table, and their rows.
_Job: TypeAlias = Callable[[], list[tuple[Any, Array]]]


class Area(NamedTuple):
    value: Numeric
    positives_variance: Numeric  # the variance that comes from sampling the positive rows
    negatives_variance: Numeric
    error_bound: Numeric


class Sides(NamedTuple):
    """The weights and squared weights of the positives and the negatives."""

    positives: Numeric
    squared_positives: Numeric
    negatives: Numeric
    squared_negatives: Numeric

    @property
    def positive_rows(self) -> Numeric:
        return self.positives * self.positives / self.squared_positives

    @property
    def negative_rows(self) -> Numeric:
        return self.negatives * self.negatives / self.squared_negatives

    @property
    def fewer_rows(self) -> Numeric:
        """The effective rows of the smaller side that has any."""
        return np.fmin(self.positive_rows, self.negative_rows)


class Areas(NamedTuple):
    roc: Area
    precision_recall: Area
    sides: Sides


class _Block(NamedTuple):
    """What some consecutive steps of `Ranks` add to the two areas and their variances."""

    outranked: Welford  # the positives' placements; see `Placements`
    outranking: list[Welford]  # the negatives' placements
    flagged: Numeric  # the weight of the negatives at or above its first step
    precision: Numeric  # summed over the positives
    # The effects on precision count only this block's steps. Later blocks add its totals to theirs.
    gain: Welford  # over the positives
    loss: Welford  # over the negatives
    total_gain: float
    total_loss: float


def areas_of(by_class: Sequence[ScoreSketches | None], shape: tuple[int, ...]) -> Areas:
    """Takes each class's sketches, or stacks of them. Returns arrays of this shape, with NaN where none is positive."""
    table = np.zeros((math.prod(shape), _FIELDS))
    table[:, _ROC] = table[:, _PRECISION_RECALL] = np.nan
    count = len(table) // len(by_class) if by_class else 0
    pairs = {at * count: (it["positive"], it["negative"]) for at, it in enumerate(by_class) if it}
    pairs = {at: pair for at, pair in pairs.items() if len(pair[0].values)}
    steps = sum([len(positive.values) for positive, _ in pairs.values()])
    for results in in_parallel(call, list(_jobs(pairs)), 2 * steps):
        for positions, rows in results:
            table[positions] = rows
    roc, precision_recall, sides = table.T.reshape(3, 4, *shape)
    return Areas(Area(*roc), Area(*precision_recall), Sides(*sides))


def _jobs(pairs: dict[int, tuple[Any, Any]]) -> Iterator[_Job]:
    """Puts small classes together, so that one pass serves them all, and cuts up large stacks."""
    small, total = {}, 0
    for position, (positive, negative) in pairs.items():
        size = _size(len(positive.values), len(negative.values))
        if type(positive) is Sketch and (len(pairs) == 1 or _is_long(len(positive.values), len(negative.values))):
            yield partial(_of_sketches, position, positive, negative)
        elif type(positive) is SketchStack and size >= _BLOCK_SIZE // 2:
            yield from _jobs_in_stack(position, positive, negative)
        else:
            small[position], total = (positive, negative), total + size
            if total >= _BLOCK_SIZE:
                yield partial(_of_classes, small)
                small, total = {}, 0
    if small:
        yield partial(_of_classes, small)


def _size(positives: Numeric, negatives: Numeric) -> Numeric:
    """Most of the work is on the steps, and a negative is only searched."""
    return 4 * positives + negatives


def _is_long(positives: Numeric, negatives: Numeric) -> Numeric:
    return (positives >= _LONG) | (negatives >= _MANY_NEGATIVES)


def _jobs_in_stack(position: int, positive: SketchStack, negative: SketchStack) -> Iterator[_Job]:
    is_long = _is_long(positive.lengths, negative.lengths) & (positive.lengths > 0)
    crosses = np.diff(_size(positive.bounds, negative.bounds)[:-1] // _BLOCK_SIZE) > 0
    cuts = (is_long[:-1] | is_long[1:] | crosses).nonzero()[0] + 1
    for first, last in pairwise([0, *cuts.tolist(), len(positive)]):
        if is_long[first]:
            yield partial(_of_sketches, position + first, positive[first], negative[first])
        else:
            positions = np.arange(position + first, position + last)
            yield partial(_of_stacks, positions, positive.span(first, last), negative.span(first, last))


def _of_sketches(position: int, positive: Sketch, negative: Sketch) -> list[tuple[Any, Array]]:
    ranks = Ranks(positive, negative)
    starts = range(0, len(ranks.cuts), _BLOCK_STEPS)
    blocks = in_parallel(lambda at: _block_of(ranks.steps(at, at + _BLOCK_STEPS)), starts, 3 * starts.stop)
    totals = np.array([positive.weight, positive.squared_weight, negative.weight, negative.squared_weight])
    rows = _rows_of(blocks, Sides(*totals))
    if not (positive.errors is None and negative.errors is None):
        _add_bounds(rows, RankStack(SketchStack.of([ranks.distinct]), SketchStack.of([negative])))
    return [(position, rows[0])]


def _of_classes(pairs: dict[int, tuple[Any, Any]]) -> list[tuple[Any, Array]]:
    positives, negatives = zip(*pairs.values(), strict=True)
    if type(positives[0]) is Sketch:
        return _of_stacks(np.array(list(pairs)), SketchStack.of(positives), SketchStack.of(negatives))
    positions = np.add.outer(list(pairs), np.arange(len(positives[0]))).ravel()
    return _of_stacks(positions, SketchStack.concatenate(positives), SketchStack.concatenate(negatives))


def _of_stacks(positions: Array, positive: SketchStack, negative: SketchStack) -> list[tuple[Any, Array]]:
    if not len(positive.values):
        return []
    has_positives = positive.lengths > 0
    positive, negative = positive.where(has_positives), negative.where(has_positives)
    ranks = RankStack(positive, negative)
    sides = Sides(positive.weight, positive.squared_weight, negative.weight, negative.squared_weight)
    rows = _rows_of([_block_of(ranks.steps(), ranks.groups)], sides)
    _add_bounds(rows, ranks)
    return [(positions[has_positives], rows)]


def _rows_of(blocks: Sequence[_Block], sides: Sides) -> Array:
    """Returns a row for each pair of sketches, with the fields of its Areas in order."""
    return np.array([*_roc(blocks, sides), *_precision_recall(blocks, sides), *sides]).reshape(_FIELDS, -1).T


def _add_bounds(rows: Array, ranks: RankStack) -> None:
    if ranks.positive.errors is None and ranks.negative.errors is None:
        return
    has_error = (ranks.positive.is_compressed | ranks.negative.is_compressed) & (ranks.negative.weight > 0)
    if has_error.any():
        bounds = RankBounds(ranks)
        for area, (least, most) in ((_ROC, bounds.roc()), (_PRECISION_RECALL, bounds.precision_recall())):
            error = np.maximum(np.maximum(rows[:, area] - least, most - rows[:, area]), 0)
            rows[:, area + _ERROR_BOUND] = np.where(has_error, error + 1e-12, 0)


def _block_of(steps: Steps, row_groups: RowGroups = ALL_ROWS) -> _Block:
    weights, flagged, tied = steps.weights, steps.flagged[:-1], steps.tied
    placements, (precision, gain, loss) = steps.placements(row_groups), steps.precision_effects(row_groups)
    negatives = flagged - row_groups.following(steps.flagged)  # from each step up to the next
    above = negatives if tied is None else negatives - tied
    of_negatives = [Welford.of(placements.of_negatives_above, above, row_groups)]
    if placements.of_tied_negatives is not None:
        of_negatives.append(Welford.of(placements.of_tied_negatives, tied, row_groups))
    return _Block(
        Welford.of(placements.of_positives, weights, row_groups),
        of_negatives,
        row_groups.first(flagged),
        row_groups.dot(precision, weights),
        Welford.of(gain + precision, weights, row_groups),
        Welford.of(loss, negatives, row_groups),
        gain[-1],
        loss[-1],
    )


def _roc(blocks: Sequence[_Block], sides: Sides) -> Area:
    """Returns roc_auc with DeLong's variance, which is that of the rows' placements."""
    positives, _, negatives, _ = sides
    nothing = 0 * positives
    under_all = Welford(at_least(negatives - blocks[0].flagged), positives, nothing)
    outranked = Welford.merge([block.outranked for block in blocks])
    outranking = Welford.merge([under_all, *(state for block in blocks for state in block.outranking)])
    return Area(
        1 - outranked.mean / negatives,
        _variance_of_mean(outranked.squares / positives / negatives**2, sides.positive_rows),
        _variance_of_mean(outranking.squares / negatives / positives**2, sides.negative_rows),
        nothing,
    )


def _precision_recall(blocks: Sequence[_Block], sides: Sides) -> Area:
    """Returns average precision. Its variance comes from each row's influence on it."""
    positives, squared_positives, negatives, squared_negatives = sides
    gains, losses, gain_below, loss_below = [], [], 0.0, 0.0
    for block in blocks:
        gains.append(Welford(block.gain.weight, block.gain.mean + gain_below, block.gain.squares))
        losses.append(Welford(block.loss.weight, block.loss.mean + loss_below, block.loss.squares))
        gain_below, loss_below = gain_below + block.total_gain, loss_below + block.total_loss
    loss = Welford.merge(losses)
    # The mean influence is kept in: the share of positives is sampled too, and precision depends on it.
    among_positives = Welford.merge(gains).squares / positives + (loss.mean * loss.weight / positives) ** 2
    among_negatives = (loss.squares + loss.weight * loss.mean**2) / positives**2
    per_negative = squared_negatives / if_else(negatives > 0, negatives, ONE)
    # Where negatives are the heavier rows, the few that score high decide the area, and one may be yet to come.
    unseen = at_most(at_least(per_negative - squared_positives / positives) / positives, 0.5)
    return Area(
        sum([block.precision for block in blocks]) / positives,
        among_positives / sides.positive_rows,
        among_negatives * per_negative + unseen**2,
        0 * positives,
    )


def _variance_of_mean(variance: Numeric, rows: Numeric) -> Numeric:
    return if_else(rows > 1 + 1e-9, at_least(variance) / (rows - 1), np.nan)
