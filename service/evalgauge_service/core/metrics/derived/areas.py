"""The areas under the ROC and precision-recall curves, and their variances, for many classes or slices at once."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...numeric.arrays import ONE, Array, Numeric, at_least, at_most, if_else, in_parallel
from ...numeric.row_groups import ALL_ROWS, ManyRowGroups, RowGroups
from ...summary.moments import Welford
from .ranks import RankBounds, Ranks, Steps

# The temporaries of this many steps stay in the processor's cache.
_BLOCK_STEPS = 50_000
# Ranks with this many steps gain nothing from being worked on with others.
_LONG = 4_000
# In a table with a column for each field of Areas: the columns, where each Area starts, and its bound's offset.
_FIELDS, _ROC, _PRECISION_RECALL, _ERROR_BOUND = 12, 0, 4, 3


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


def areas_of(all_ranks: Iterable[Ranks | None], shape: tuple[int, ...]) -> Areas:
    """Returns the areas in arrays of this shape. None stands for no positive row, and gives NaN."""
    work_batches = list(_work_batches(all_ranks))
    steps = sum([len(ranks.cuts) for work_batch in work_batches for ranks in work_batch.values()])
    table = np.zeros((math.prod(shape), _FIELDS))
    table[:, _ROC] = table[:, _PRECISION_RECALL] = np.nan
    results = in_parallel(lambda work_batch: _table_of(list(work_batch.values())), work_batches, 2 * steps)
    for work_batch, result in zip(work_batches, results, strict=True):
        table[list(work_batch)] = result
    roc, precision_recall, sides = table.T.reshape(3, 4, *shape)
    return Areas(Area(*roc), Area(*precision_recall), Sides(*sides))


def _work_batches(all_ranks: Iterable[Ranks | None]) -> Iterator[dict[int, Ranks]]:
    """Puts short ranks together, so that one pass serves them all. Each is keyed by its position."""
    work_batch, steps = {}, 0
    for position, ranks in enumerate(all_ranks):
        if ranks is not None and len(ranks.cuts) >= _LONG:
            yield {position: ranks}
        elif ranks is not None:
            work_batch[position] = ranks
            steps += len(ranks.cuts)
            if steps >= _BLOCK_STEPS:
                yield work_batch
                work_batch, steps = {}, 0
    if work_batch:
        yield work_batch


def _table_of(all_ranks: Sequence[Ranks]) -> Array:
    """Returns a row for each of the ranks, with the fields of its Areas in order."""
    pairs = [(ranks.positive, ranks.negative) for ranks in all_ranks]
    totals = np.array([(p.weight, p.squared_weight, n.weight, n.squared_weight) for p, n in pairs]).T
    if len(all_ranks) == 1:
        sides, ranks = Sides(*totals[:, 0]), all_ranks[0]
        starts = range(0, len(ranks.cuts), _BLOCK_STEPS)
        blocks = in_parallel(lambda at: _block_of(ranks.steps(at, at + _BLOCK_STEPS)), starts, 3 * starts.stop)
    else:
        sides, blocks = Sides(*totals), [_block_of(*_concatenated([ranks.steps() for ranks in all_ranks]))]
    table: Array = np.array([*_roc(blocks, sides), *_precision_recall(blocks, sides), *sides]).reshape(_FIELDS, -1).T
    for row, ranks in zip(table, all_ranks, strict=True):
        if ranks.negative.weight and not (ranks.positive.errors is None and ranks.negative.errors is None):
            bounds = RankBounds(ranks.distinct, ranks.negative)
            for area, (least, most) in ((_ROC, bounds.roc()), (_PRECISION_RECALL, bounds.precision_recall())):
                row[area + _ERROR_BOUND] = max(row[area] - least, most - row[area], 0) + 1e-12
    return table


def _concatenated(all_steps: Sequence[Steps]) -> tuple[Steps, RowGroups]:
    weights, found, flagged, tied = zip(*all_steps, strict=True)
    lengths = [len(each) - 1 for each in found]

    def joined(columns: Sequence[Array | None], otherwise: float) -> Array | None:
        if all(column is None for column in columns):
            return None
        filled = zip(columns, lengths, strict=True)
        return np.concatenate([np.full(length, otherwise) if column is None else column for column, length in filled])

    # Of the entries for the step above, which are all 0, only the very last stays.
    totals = np.delete([np.concatenate(found), np.concatenate(flagged)], np.cumsum(np.add(lengths, 1))[:-1] - 1, axis=1)
    return Steps(joined(weights, 1.0), totals[0], totals[1], joined(tied, 0.0)), ManyRowGroups.of_lengths(lengths)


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
