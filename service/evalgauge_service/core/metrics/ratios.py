"""Precision, recall and their kin: per class, for a binary task's positive class, and averaged over classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Array
from ..numeric.elementwise import at_most, inner
from ..numeric.intervals import Estimate, proportion, wilson, wilson_with_surprises
from ..summary.summary import MISSING_CLASS
from .agreement import accuracy
from .context import MetricContext, remembered
from .derived.counts import FN, FP, TN, TP, Counts
from .registry import BINARY, CLASSIFICATION, MANY_CLASSES, ONE_CLASS_PER_ROW, decision_metric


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
_HITS, _FIRST_MISSES, _LAST_MISSES = np.array([[ratio.hit, ratio.misses[0], ratio.misses[-1]] for ratio in _RATIOS]).T
_IS_MISS = np.array([[outcome in ratio.misses for outcome in (TP, FP, FN, TN)] for ratio in _RATIOS], np.float64)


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
def _proportions(context: MetricContext) -> Estimate:
    """Ratios x classes, in one pass, since with few classes the cost is in the number of steps."""
    sums, typical = context.counts.sums, context.counts.row_weights
    hits, misses = sums.take(_HITS, 1), np.einsum("ro,so...->sr...", _IS_MISS, sums)
    next_hit, next_miss = (
        typical.take(_HITS, 0),
        np.maximum(typical.take(_FIRST_MISSES, 0), typical.take(_LAST_MISSES, 0)),
    )
    return proportion((hits[0], hits[1], next_hit), (misses[0], misses[1], next_miss), context.z)


@remembered
def per_class(context: MetricContext, ratio: Ratio) -> Estimate:
    row = _RATIOS.index(ratio)
    value, std_error, low, high, *_ = _proportions(context)
    return _credited(Estimate(value[row], std_error[row], low[row], high[row]), ratio.credit).unless(ratio.undefined)


def _of_positive_class(context: MetricContext, ratio: Ratio) -> Estimate:
    value, std_error, low, high, _, reason = per_class(context, ratio)
    return Estimate(value[1], std_error[1], low[1], high[1], reason=f"for the positive class, {reason}")


def classes_in_use(counts: Counts, classes: Sequence[str]) -> Array:
    """Those that a macro average covers: the labels, and the classes that were predicted."""
    in_use: Array = counts.support + counts.predicted > 0
    if MISSING_CLASS in classes:
        place = classes.index(MISSING_CLASS)
        in_use[place] = counts.support[place] > 0  # a task without missing_is_wrong may have a class of this name
    return in_use


def _average(context: MetricContext, ratio: Ratio, importance: Array, by_support: bool = False) -> Estimate:
    """A class whose ratio is 0/0 scores 0: otherwise never predicting a hard class would raise the mean."""
    counts = context.counts
    values = np.fmax(per_class(context, ratio).value, 0)
    all_importance = np.add.reduce(importance, dtype=np.float64)
    shares = importance / all_importance
    average = inner(shares, values)
    hits, misses = _hits_and_misses(counts.weights, ratio)
    total = ratio.credit * hits + misses
    scale = np.divide(shares, total, out=np.zeros(total.shape), where=total > 0)
    by_miss = -values * scale
    by_tp, by_fn = ratio.credit * (scale + by_miss), by_miss if FN in ratio.misses else None
    if by_support:
        by_share = (values - average) / all_importance
        by_tp, by_fn = by_tp + by_share, by_share if by_fn is None else by_fn + by_share
    variance = counts.variance(by_tp, by_miss if FP in ratio.misses else None, by_fn)
    steps = scale * np.fmax(np.add(*_hits_and_misses(counts.squared, ratio)) / (hits + misses), 0)
    estimate = wilson_with_surprises(average, variance, steps, 0.5, context.effective_rows, context.z)
    return estimate.unless("no row has any class")


def _micro(context: MetricContext, ratio: Ratio) -> Estimate:
    if "confusion" in context.summary:
        return accuracy(context)
    moments = context.part("outcomes_per_row")
    hits, misses = _hits_and_misses(moments.mean, ratio)
    total = hits + misses
    share = hits / total
    slopes = {ratio.hit: (1 - share) / total} | dict.fromkeys(ratio.misses, -share / total)
    estimate = wilson(share, moments.variance_of_mean(slopes), moments.effective_rows * at_most(total), context.z)
    return _credited(estimate, ratio.credit).unless(f"for every class, {ratio.undefined}")


@decision_metric("balanced_accuracy", ONE_CLASS_PER_ROW, "Mean recall of the classes that have labels.")
def balanced_accuracy(context: MetricContext) -> Estimate:
    return _average(context, RECALL, context.counts.support > 0)


def _declare(ratio: Ratio, averaged: bool = True) -> None:
    name, meaning = ratio.name, ratio.meaning
    decision_metric(name, CLASSIFICATION, f"{meaning}.", per_class=True)(lambda context: per_class(context, ratio))
    decision_metric(name, BINARY, f"{meaning}.")(lambda context: _of_positive_class(context, ratio))
    if not averaged:
        return
    decision_metric(name, MANY_CLASSES, f"{meaning}: the mean over the classes that are labels or predicted.")(
        lambda context: _average(context, ratio, classes_in_use(context.counts, context.classes))
    )
    decision_metric(f"{name}_micro", MANY_CLASSES, f"{meaning}, with all classes' counts pooled.")(
        lambda context: _micro(context, ratio)
    )
    decision_metric(f"{name}_weighted", MANY_CLASSES, f"{meaning}: the mean over classes, weighted by their labels.")(
        lambda context: _average(context, ratio, context.counts.support, by_support=True)
    )


_declare(PRECISION)
_declare(RECALL)
_declare(F1)
_declare(SPECIFICITY, averaged=False)


@decision_metric(FALSE_POSITIVE_RATE.name, BINARY, f"{FALSE_POSITIVE_RATE.meaning}.", "lower")
def false_positive_rate(context: MetricContext) -> Estimate:
    return _of_positive_class(context, FALSE_POSITIVE_RATE)
