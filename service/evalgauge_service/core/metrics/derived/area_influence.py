"""Each row's influence on the areas under the ROC and precision-recall curves, which a paired test needs.

The areas change only at the scores of positive rows, the steps. So the influence is worked out for each step, by the
formulas that give a report its variances, and each row then looks its own up.
"""

from typing import NamedTuple

import numpy as np

from ...numeric.arrays import Array, dot, order_with_ties, run_lengths
from .ranks import Steps

# The rows of a look-up table are the kinds of row at a step: negative and above its score, positive, and negative with
# its very score. The first column is for the rows under the first step, and then there is one for each step.
_ABOVE, _POSITIVE, _TIED = range(3)


class Influence(NamedTuple):
    value: float  # the area itself
    by_row: Array  # how far one more unit of each row's weight would move it


class _Totals(NamedTuple):
    negatives: float
    squared_positives: float
    squared_negatives: float


def influence_on_areas(scores: Array, labels: Array, weights: Array | None) -> tuple[Influence, Influence]:
    """Returns the rows' influence on roc_auc and on average_precision."""
    order, ties = order_with_ties(scores)
    labels = labels.take(order)
    if not labels.any():
        return Influence(np.nan, np.zeros(len(labels))), Influence(np.nan, np.zeros(len(labels)))
    if ties is None:
        starts, ends = labels.nonzero()[0], None
        positives_below = np.arange(len(starts))
    else:
        counts = np.add.reduceat(labels, ties, dtype=np.int32)
        kept = (counts > 0).nonzero()[0]
        starts, ends, counts = ties.take(kept), np.append(ties[1:], len(labels)).take(kept), counts.take(kept)
        positives_below = counts.cumsum() - counts
    steps, totals = _steps(labels, None if weights is None else weights.take(order), starts, ends, positives_below)

    in_order, cells = _table_cells(labels, starts, ends), np.empty(len(labels), np.intp)
    cells[order] = in_order
    (roc_auc, roc_table), (precision, precision_table) = _roc_table(steps, totals), _precision_table(steps)
    return (
        Influence(roc_auc, roc_table.take(cells, mode="clip")),
        Influence(precision, precision_table.take(cells, mode="clip")),
    )


def _table_cells(labels: Array, starts: Array, ends: Array | None) -> Array:
    """Returns, for each row in order of score, its index in a flattened look-up table."""
    columns = len(starts) + 1
    if ends is None:
        cells: Array = labels.cumsum(dtype=np.int32)
    else:
        cells = np.arange(columns, dtype=np.int32).repeat(np.diff(starts, prepend=0, append=len(labels)))
        is_tied_negative = ~labels & (np.arange(len(labels)) < np.append(0, ends).take(cells))
        cells += is_tied_negative * np.int32(_TIED * columns)
    cells += labels * np.int32(_POSITIVE * columns)
    return cells


def _steps(
    labels: Array, weights: Array | None, starts: Array, ends: Array | None, positives_below: Array
) -> tuple[Steps, _Totals]:
    """Adds up the sorted rows by step. A step's rows go from `starts` to `ends`, which is None if each has one."""
    if weights is None:
        count = int(np.count_nonzero(labels))
        positives = run_lengths(positives_below, count).astype(np.float64)
        found = np.subtract(float(count), positives_below)
        flagged, tied = len(labels) - found - starts, None if ends is None else ends - starts - positives
        totals = _Totals(len(labels) - count, count, len(labels) - count)
    else:
        of_positives, of_negatives = weights[labels], weights * ~labels
        positives = np.add.reduceat(of_positives, positives_below)
        found, from_row = positives[::-1].cumsum()[::-1], np.append(of_negatives[::-1].cumsum()[::-1], 0)
        flagged = from_row.take(starts)
        tied = None if ends is None else flagged - from_row.take(ends)
        totals = _Totals(from_row[0], dot(of_positives, of_positives), dot(of_negatives, of_negatives))
    return Steps(positives, np.append(found, 0), np.append(flagged, 0), tied), totals


def _empty_table(steps: Steps) -> Array:
    return np.zeros((2 if steps.tied is None else 3, len(steps.found)))


def _roc_table(steps: Steps, totals: _Totals) -> tuple[float, Array]:
    """A row's influence is the share of the other class that it is ranked right against, less the mean share."""
    assert steps.weights is not None
    table, placements = _empty_table(steps), steps.placements()
    positives, negatives = steps.found[0], np.float64(totals.negatives)
    table[_POSITIVE, 1:] = 1 - placements.of_positives / negatives
    table[_ABOVE, 0], table[_ABOVE, 1:] = 1, placements.of_negatives_above / positives
    if placements.of_tied_negatives is not None:
        table[_TIED, 1:] = placements.of_tied_negatives / positives
    area = dot(table[_POSITIVE, 1:], steps.weights) / positives
    table -= area
    # DeLong's variance divides each side's squares by one row fewer than it has.
    table[_POSITIVE] *= 1 / np.sqrt(positives**2 - totals.squared_positives)
    table[::_TIED] *= 1 / np.sqrt(negatives**2 - totals.squared_negatives)
    return area, table


def _precision_table(steps: Steps) -> tuple[float, Array]:
    assert steps.weights is not None
    table, effects, positives = _empty_table(steps), steps.precision_effects(), steps.found[0]
    area = dot(effects.precision, steps.weights) / positives
    table[_POSITIVE, 1:] = effects.gain + effects.precision - area
    table[::_TIED, 1:] = -effects.loss
    table *= 1 / positives
    return area, table
