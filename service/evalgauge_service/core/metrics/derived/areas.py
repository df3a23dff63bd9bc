"""The areas under the ROC and precision-recall curves, and their variances, for many classes or slices at once."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...numeric.arrays import Array, in_parallel
from ...numeric.elementwise import ONE, Numeric, at_least, at_most, if_else
from ...numeric.row_groups import ALL_ROWS, ManyRowGroups, RowGroups
from ...summary.moments import Welford
from .ranks import RankBounds, Ranks, Steps

# Few enough steps for their temporaries to stay in the processor's cache.
_STRETCH = 50_000
# Ranks with this many steps gain nothing from being worked on with others.
_LONG = 4_000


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


class _Stretch(NamedTuple):
    """What a run of steps adds to the two areas and their variances."""

    outranked: Welford  # the positives' placements
    outranking: list[Welford]  # the negatives' placements
    flagged: Numeric  # the weight of the negatives at or above its first step
    precision: Numeric  # summed over the positives
    # The effects on precision count only this stretch's steps. Later stretches add its totals to theirs.
    gain: Welford  # over the positives
    loss: Welford  # over the negatives
    total_gain: float
    total_loss: float


def areas_of(all_ranks: Iterable[Ranks | None], shape: tuple[int, ...]) -> Areas:
    """In arrays of this shape. With None, which is no positive row, the areas are NaN."""
    lots = list(_lots(all_ranks))
    steps = sum([len(ranks.cuts) for _, lot in lots for ranks in lot])
    table = np.zeros((math.prod(shape), 12))
    table[:, 0] = table[:, 4] = np.nan
    for (positions, _), numbers in zip(lots, in_parallel(lambda lot: _of_lot(lot[1]), lots, 2 * steps), strict=True):
        table[positions] = numbers
    rows = list(table.T.reshape(12, *shape))
    return Areas(Area(*rows[:4]), Area(*rows[4:8]), Sides(*rows[8:]))


def _lots(all_ranks: Iterable[Ranks | None]) -> Iterator[tuple[list[int], list[Ranks]]]:
    positions: list[int] = []
    lot: list[Ranks] = []
    steps = 0
    for position, ranks in enumerate(all_ranks):
        if ranks is not None and len(ranks.cuts) >= _LONG:
            yield [position], [ranks]
        elif ranks is not None:
            positions.append(position)
            lot.append(ranks)
            if (steps := steps + len(ranks.cuts)) >= _STRETCH:
                yield positions, lot
                positions, lot, steps = [], [], 0
    if lot:
        yield positions, lot


def _of_lot(lot: Sequence[Ranks]) -> Array:
    """For each, the numbers of Areas in order."""
    totals = np.array(
        [(it.positive.weight, it.positive.squared_weight, it.negative.weight, it.negative.squared_weight) for it in lot]
    ).T
    if len(lot) == 1:
        sides, ranks = Sides(*totals[:, 0]), lot[0]
        starts = range(0, len(ranks.cuts), _STRETCH)
        stretches = in_parallel(lambda at: _stretch(ranks.steps(at, at + _STRETCH), ALL_ROWS), starts, 3 * starts.stop)
    else:
        sides, stretches = Sides(*totals), [_stretch(*_end_to_end([ranks.steps() for ranks in lot]))]
    table: Array = np.array([*_roc(stretches, sides), *_precision_recall(stretches, sides), *sides]).reshape(12, -1).T
    for own, ranks in zip(table, lot, strict=True):
        if ranks.negative.weight and not (ranks.positive.errors is None and ranks.negative.errors is None):
            bounds = RankBounds(ranks.distinct, ranks.negative)
            own[3], own[7] = _error_bound(own[0], *bounds.roc()), _error_bound(own[4], *bounds.precision_recall())
    return table


def _end_to_end(parts: Sequence[Steps]) -> tuple[Steps, RowGroups]:
    weights, found, flagged, tied = zip(*parts, strict=True)
    lengths = [len(each) - 1 for each in found]

    def joined(columns: Sequence[Array | None], otherwise: float) -> Array | None:
        if all(column is None for column in columns):
            return None
        filled = zip(columns, lengths, strict=True)
        return np.concatenate([np.full(length, otherwise) if column is None else column for column, length in filled])

    # Of the entries for the step above, which are all 0, only the very last stays.
    totals = np.delete([np.concatenate(found), np.concatenate(flagged)], np.cumsum(np.add(lengths, 1))[:-1] - 1, axis=1)
    return Steps(joined(weights, 1.0), totals[0], totals[1], joined(tied, 0.0)), ManyRowGroups.of_lengths(lengths)


def _stretch(steps: Steps, row_groups: RowGroups) -> _Stretch:
    weights, flagged, tied = steps.weights, steps.flagged[:-1], steps.tied
    placements, (precision, gain, loss) = steps.placements(row_groups), steps.precision_effects(row_groups)
    negatives = flagged - row_groups.following(steps.flagged)  # from each step up to the next
    of_negatives = [
        Welford.of(placements.of_negatives_above, negatives if tied is None else negatives - tied, row_groups)
    ]
    if placements.of_tied_negatives is not None:
        of_negatives.append(Welford.of(placements.of_tied_negatives, tied, row_groups))
    return _Stretch(
        Welford.of(placements.of_positives, weights, row_groups),
        of_negatives,
        row_groups.first(flagged),
        row_groups.sum(precision) if weights is None else row_groups.dot(precision, weights),
        Welford.of(gain + precision, weights, row_groups),
        Welford.of(loss.copy(), negatives, row_groups),
        gain[-1],
        loss[-1],
    )


def _roc(stretches: Sequence[_Stretch], sides: Sides) -> Area:
    """With DeLong's variance: that of each row's share of the other class which it is ranked right against."""
    positives, _, negatives, _ = sides
    nothing = 0 * positives
    under_all = Welford(at_least(negatives - stretches[0].flagged), positives, nothing)
    outranked = _merged([stretch.outranked for stretch in stretches])
    outranking = _merged([under_all, *(spread for stretch in stretches for spread in stretch.outranking)])
    return Area(
        1 - outranked.mean / negatives,
        _of_mean(outranked.squares / positives / negatives**2, sides.positive_rows),
        _of_mean(outranking.squares / negatives / positives**2, sides.negative_rows),
        nothing,
    )


def _precision_recall(stretches: Sequence[_Stretch], sides: Sides) -> Area:
    """Average precision. Its variance comes from each row's influence on it."""
    positives, squared_positives, negatives, squared_negatives = sides
    gains, losses, gain_below, loss_below = [], [], 0.0, 0.0
    for stretch in stretches:
        gains.append(Welford(stretch.gain.weight, stretch.gain.mean + gain_below, stretch.gain.squares))
        losses.append(Welford(stretch.loss.weight, stretch.loss.mean + loss_below, stretch.loss.squares))
        gain_below, loss_below = gain_below + stretch.total_gain, loss_below + stretch.total_loss
    loss = _merged(losses)
    # The mean influence is kept in: the share of positives is sampled too, and precision depends on it.
    among_positives = _merged(gains).squares / positives + (loss.mean * loss.weight / positives) ** 2
    among_negatives = (loss.squares + loss.weight * loss.mean**2) / positives**2
    per_negative = squared_negatives / if_else(negatives > 0, negatives, ONE)
    # Where negatives are the heavier rows, the few that score high decide the area, and one may be yet to come.
    unseen = at_most(at_least(per_negative - squared_positives / positives) / positives, 0.5)
    return Area(
        sum([stretch.precision for stretch in stretches]) / positives,
        among_positives / sides.positive_rows,
        among_negatives * per_negative + unseen**2,
        0 * positives,
    )


def _merged(spreads: Sequence[Welford]) -> Welford:
    return spreads[0] if len(spreads) == 1 else Welford.merge(spreads)


def _of_mean(variance: Numeric, rows: Numeric) -> Numeric:
    return if_else(rows > 1 + 1e-9, at_least(variance) / (rows - 1), np.nan)


def _error_bound(area: float, least: float, most: float) -> float:
    return max(area - least, most - area, 0) + 1e-12
