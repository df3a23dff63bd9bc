"""Precision, recall and their kin: per class, for a binary task's positive class, and averaged over classes."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, dot
from ..estimates import Estimate, proportion, wilson, wilson_with_surprises
from ..readings.counts import FN, FP, TN, TP
from ..readings.reading import Reading, remembered
from .agreement import accuracy
from .registry import BINARY, CLASSIFICATION, MANY_CLASSES, ONE_CLASS_PER_ROW, metric


class Ratio(NamedTuple):
    """`credit * hit / (credit * hit + misses)`, where `hit` and `misses` are outcomes."""

    name: str
    meaning: str
    hit: int
    misses: tuple[int, ...]
    undefined: str
    credit: int = 1


PRECISION = Ratio("precision", "Share of predicted positives that are right", TP, (FP,), "it was never predicted")
RECALL = Ratio("recall", "Share of positives that are found", TP, (FN,), "no row has this label")
SPECIFICITY = Ratio("specificity", "Share of negatives that are left alone", TN, (FP,), "no row has another label")
F1 = Ratio("f1", "Harmonic mean of precision and recall", TP, (FP, FN), "it is neither a label nor predicted", 2)
FALSE_POSITIVE_RATE = Ratio(
    "false_positive_rate", "Share of negatives that are flagged", FP, (TN,), SPECIFICITY.undefined
)
_RATIOS = (PRECISION, RECALL, SPECIFICITY, F1, FALSE_POSITIVE_RATE)
# For each ratio: its hit, and its first and last kind of miss.
_OUTCOMES = np.array([[ratio.hit, ratio.misses[0], ratio.misses[-1]] for ratio in _RATIOS]).T
_HAS_TWO_MISSES = np.array([[len(ratio.misses) - 1.0] for ratio in _RATIOS])


def _credited(share: Estimate, credit: int) -> Estimate:
    """Takes J = hit / (hit + misses), which is a proportion, to the ratio."""
    if credit == 1:
        return share
    value, low, high = (credit * j / (1 + (credit - 1) * j) for j in (share.value, share.low, share.high))
    return Estimate(value, share.std_error * credit / (1 + (credit - 1) * share.value) ** 2, low, high)


def _hits_and_misses(outcomes: Array, ratio: Ratio) -> tuple[Array, Array]:
    first, *rest = ratio.misses
    return outcomes[ratio.hit], sum((outcomes[miss] for miss in rest), outcomes[first])


@remembered
def _proportions(reading: Reading) -> Estimate:
    """Ratios x classes, in one pass, since with few classes the cost is in the number of steps."""
    counts = reading.counts
    weights, squared, typical = (
        table.take(_OUTCOMES, 0) for table in (counts.weights, counts.squared, counts.row_weights)
    )
    missed, squared_missed = (table[1] + table[2] * _HAS_TWO_MISSES for table in (weights, squared))
    misses = missed, squared_missed, np.maximum(typical[1], typical[2])
    return proportion((weights[0], squared[0], typical[0]), misses, reading.z)


@remembered
def per_class(reading: Reading, ratio: Ratio) -> Estimate:
    row = _RATIOS.index(ratio)
    value, std_error, low, high, *_ = _proportions(reading)
    return _credited(Estimate(value[row], std_error[row], low[row], high[row]), ratio.credit).unless(ratio.undefined)


def _of_positive_class(reading: Reading, ratio: Ratio) -> Estimate:
    value, std_error, low, high, _, reason = per_class(reading, ratio)
    return Estimate(value[1], std_error[1], low[1], high[1], reason=f"for the positive class, {reason}")


def _average(reading: Reading, ratio: Ratio, importance: Array, by_support: bool = False) -> Estimate:
    """A class whose ratio is 0/0 scores 0: otherwise never predicting a hard class would raise the mean."""
    counts = reading.counts
    values = np.fmax(per_class(reading, ratio).value, 0)
    shares = importance / importance.sum()
    average = np.float64(dot(shares, values))
    hits, misses = _hits_and_misses(counts.weights, ratio)
    total = ratio.credit * hits + misses
    scale = np.where(total > 0, shares / total, 0)
    by_share = (values - average) / importance.sum() if by_support else np.zeros(len(values))
    by_miss = -values * scale
    variance = counts.variance(
        ratio.credit * (1 - values) * scale + by_share,
        by_miss * (FP in ratio.misses),
        by_miss * (FN in ratio.misses) + by_share,
    )
    steps = scale * np.fmax(sum(_hits_and_misses(counts.squared, ratio)) / (hits + misses), 0)
    estimate = wilson_with_surprises(average, variance, steps, 0.5, reading.effective_rows, reading.z)
    return estimate.unless("no row has any class")


def _micro(reading: Reading, ratio: Ratio) -> Estimate:
    if reading.counts.confusion is not None:
        return accuracy(reading)
    moments = reading.part("outcomes_per_row")
    hits, misses = _hits_and_misses(moments.mean, ratio)
    share = hits / (hits + misses)
    gradient = np.zeros(3)
    gradient[ratio.hit], gradient[list(ratio.misses)] = 1 - share, -share
    rows = moments.effective_rows * np.minimum(hits + misses, 1)
    estimate = wilson(share, moments.variance_of_mean(gradient / (hits + misses)), rows, reading.z)
    return _credited(estimate, ratio.credit).unless(f"for every class, {ratio.undefined}")


@metric("balanced_accuracy", ONE_CLASS_PER_ROW, "Mean recall of the classes that have labels.")
def balanced_accuracy(reading: Reading) -> Estimate:
    return _average(reading, RECALL, reading.counts.support > 0)


def _declare(ratio: Ratio, averaged: bool = True) -> None:
    name, meaning = ratio.name, ratio.meaning
    metric(name, CLASSIFICATION, f"{meaning}.", per_class=True)(lambda reading: per_class(reading, ratio))
    metric(name, BINARY, f"{meaning}.")(lambda reading: _of_positive_class(reading, ratio))
    if not averaged:
        return
    metric(name, MANY_CLASSES, f"{meaning}: the mean over the classes that are labels or predicted.")(
        lambda reading: _average(reading, ratio, reading.counts.support + reading.counts.predicted > 0)
    )
    metric(f"{name}_micro", MANY_CLASSES, f"{meaning}, with all classes' counts pooled.")(
        lambda reading: _micro(reading, ratio)
    )
    metric(f"{name}_weighted", MANY_CLASSES, f"{meaning}: the mean over classes, weighted by their labels.")(
        lambda reading: _average(reading, ratio, reading.counts.support, by_support=True)
    )


_declare(PRECISION)
_declare(RECALL)
_declare(F1)
_declare(SPECIFICITY, averaged=False)


@metric(FALSE_POSITIVE_RATE.name, BINARY, f"{FALSE_POSITIVE_RATE.meaning}.", "lower")
def false_positive_rate(reading: Reading) -> Estimate:
    return _of_positive_class(reading, FALSE_POSITIVE_RATE)
