"""How far one more unit of a row's weight would move the areas under the ROC and precision-recall curves."""

from typing import NamedTuple

import numpy as np

from ...numeric.arrays import Array, dot, order_with_ties, run_lengths

# The kinds of row at a step: negative and above its score, positive, and negative with its very score.
_ABOVE, _POSITIVE, _TIED = range(3)


class _Steps(NamedTuple):
    """Weights at each distinct score of a positive row, from the lowest up."""

    positives: Array
    true_positives: Array
    false_positives: Array
    tied_negatives: Array | None
    negatives: float  # in all
    squared: tuple[float, float]  # the squared weights of all positives, and of all negatives


def of_areas(scores: Array, labels: Array, weights: Array | None) -> tuple[Array, Array]:
    """For each row. Both areas change only at the steps, so rows of one kind at one step have the same influence."""
    order, runs = order_with_ties(scores)
    labels = labels.take(order)
    if not labels.any():
        return np.zeros(len(labels)), np.zeros(len(labels))
    if runs is None:
        starts, ends = labels.nonzero()[0], None
        firsts = np.arange(len(starts))
    else:
        counts = np.add.reduceat(labels, runs, dtype=np.int32)
        held = (counts > 0).nonzero()[0]
        starts, ends, counts = (
            runs.take(held),
            np.append(runs[1:], len(labels)).take(held),
            counts.take(held),
        )
        firsts = counts.cumsum() - counts
    steps = _weigh(labels, None if weights is None else weights.take(order), starts, ends, firsts)

    # The tables have a column for the rows under the first step, and then one for each step.
    columns = len(starts) + 1
    if ends is None:
        entries = labels.cumsum(dtype=np.int32)
    else:
        entries = np.arange(columns, dtype=np.int32).repeat(np.diff(starts, prepend=0, append=len(labels)))
        entries += (~labels & (np.arange(len(labels)) < np.append(0, ends).take(entries))) * np.int32(_TIED * columns)
    entries += labels * np.int32(_POSITIVE * columns)
    by_row = np.empty(len(labels), np.intp)
    by_row[order] = entries
    return _roc_table(steps).take(by_row, mode="clip"), _precision_table(steps).take(by_row, mode="clip")


def _weigh(labels: Array, weights: Array | None, starts: Array, ends: Array | None, firsts: Array) -> _Steps:
    """A step's rows run from `starts` to `ends`, which is None if each has one. `firsts` counts positives below it."""
    if weights is None:
        count = int(np.count_nonzero(labels))
        positives, found = run_lengths(firsts, count).astype(np.float64), np.subtract(float(count), firsts)
        tied = None if ends is None else ends - starts - positives
        others = len(labels) - count
        return _Steps(positives, found, len(labels) - found - starts, tied, others, (count, others))
    own, rest = weights[labels], weights * ~labels
    positives, flagged = np.add.reduceat(own, firsts), np.append(rest[::-1].cumsum()[::-1], 0)
    tied = None if ends is None else flagged.take(starts) - flagged.take(ends)
    found = positives[::-1].cumsum()[::-1]
    return _Steps(positives, found, flagged.take(starts), tied, flagged[0], (dot(own, own), dot(rest, rest)))


def _empty_table(steps: _Steps) -> Array:
    return np.zeros((2 if steps.tied_negatives is None else 3, len(steps.positives) + 1))


def _roc_table(steps: _Steps) -> Array:
    """Each row's share of the other class that it is ranked right against, less the mean: DeLong's components."""
    table, positives = _empty_table(steps), steps.true_positives[0]
    np.divide(steps.true_positives, positives, out=table[_ABOVE, :-1])
    lost = steps.false_positives
    if steps.tied_negatives is not None:
        lost = lost - steps.tied_negatives / 2
        table[_TIED, 1:] = table[_ABOVE, :-1] - steps.positives / (2 * positives)
    won = np.divide(lost, -steps.negatives, out=table[_POSITIVE, 1:])
    won += 1
    table -= dot(won, steps.positives) / positives
    # DeLong's variance divides each side's squares by one row fewer than it has.
    table[_POSITIVE] *= 1 / np.sqrt(positives**2 - steps.squared[0])
    table[::_TIED] *= 1 / np.sqrt(np.float64(steps.negatives) ** 2 - steps.squared[1])
    return table


def _precision_table(steps: _Steps) -> Array:
    """A row changes the precision of every step at or below its score."""
    table, positives = _empty_table(steps), steps.true_positives[0]
    flagged = steps.true_positives + steps.false_positives
    precision = steps.true_positives / flagged
    reach = np.divide(steps.positives, flagged, out=flagged)
    as_negative, as_positive = table[_ABOVE, 1:], table[_POSITIVE, 1:]
    reach.cumsum(out=as_positive)
    reach *= precision
    np.negative(reach.cumsum(out=as_negative), out=as_negative)
    as_positive += as_negative
    as_positive += precision
    as_positive -= dot(precision, steps.positives) / positives
    table[_TIED:] = table[_ABOVE]
    table *= 1 / positives
    return table
