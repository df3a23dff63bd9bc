"""Precision, recall and their kin: per class, for a binary task's positive class, and averaged over classes."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Array, Numeric, at_most, inner
from ..numeric.intervals import Estimate, Tally, proportion, wilson, wilson_with_pseudo_counts
from ..summary.keys import MISSING_CLASS, OUTCOMES_PER_ROW
from .agreement import accuracy, every_row
from .context import MetricContext, remembered
from .derived.counts import FN, FP, TP, Slopes
from .registry import BINARY, CLASSIFICATION, MANY_CLASSES, ONE_CLASS_PER_ROW, decision_metric

_POSITIVE = 1  # A binary task's classes are the negative one and then the positive one.
_NEVER_PREDICTED = "it was never predicted"
_NO_POSITIVES, _NO_NEGATIVES = "no row has this label", "no row has another label"
_NOT_IN_USE = "it is neither a label nor predicted"


@remembered
def precision(context: MetricContext) -> Estimate:
    """TP / (TP + FP), for each class."""
    tp, fp, _, _ = context.counts.tallies
    return proportion(tp, fp, context.z).with_reason(_NEVER_PREDICTED)


@remembered
def recall(context: MetricContext) -> Estimate:
    """TP / (TP + FN), for each class."""
    tp, _, fn, _ = context.counts.tallies
    return proportion(tp, fn, context.z).with_reason(_NO_POSITIVES)


@remembered
def f1(context: MetricContext) -> Estimate:
    """2 TP / (2 TP + FP + FN), for each class."""
    tp, fp, fn, _ = context.counts.tallies
    return _jaccard_to_f1(proportion(tp, fp.plus(fn), context.z)).with_reason(_NOT_IN_USE)


@remembered
def specificity(context: MetricContext) -> Estimate:
    """TN / (TN + FP), for each class."""
    _, fp, _, tn = context.counts.tallies
    return proportion(tn, fp, context.z).with_reason(_NO_NEGATIVES)


def false_positive_rate(context: MetricContext) -> Estimate:
    """FP / (FP + TN), for a binary task's positive class."""
    _, fp, _, tn = (Tally(*[numbers[_POSITIVE] for numbers in tally]) for tally in context.counts.tallies)
    return proportion(fp, tn, context.z).with_reason(f"for the positive class, {_NO_NEGATIVES}")


def _jaccard_to_f1(jaccard: Estimate) -> Estimate:
    """F1 is 2J / (1 + J), where J = TP / (TP + FP + FN) is a proportion and so has a proportion's interval."""
    value, low, high = (2 * j / (1 + j) for j in (jaccard.value, jaccard.low, jaccard.high))
    return Estimate(value, jaccard.std_error * 2 / (1 + jaccard.value) ** 2, low, high)


class _Ratio(NamedTuple):
    """A metric of the form `credit * TP / (credit * TP + mistakes)`, as its averages need to know it."""

    per_class: Callable[[MetricContext], Estimate]
    mistakes: tuple[int, ...]  # FP, FN or both
    undefined: str
    credit: int = 1

    def mistakes_in(self, outcomes: Array) -> Numeric:
        first, *rest = self.mistakes
        return sum((outcomes[outcome] for outcome in rest), outcomes[first])

    def scale(self, outcomes: Array, shares: Numeric) -> Array:
        """Divides the shares by the ratio's denominator, or gives 0 where that is 0."""
        total = self.credit * outcomes[TP] + self.mistakes_in(outcomes)
        return np.asarray(np.divide(shares, total, out=np.zeros(total.shape), where=total > 0))

    def slopes(self, values: Numeric, scale: Numeric) -> Slopes:
        by_mistake = -values * scale
        by_fp, by_fn = (by_mistake if outcome in self.mistakes else None for outcome in (FP, FN))
        return Slopes(self.credit * (scale + by_mistake), by_fp, by_fn)


class _Average(NamedTuple):
    """A weighted mean of a ratio over the classes.

    A class whose ratio is 0/0 scores 0. Otherwise, never predicting a hard class would raise the mean.
    """

    ratio: _Ratio
    class_weights: Callable[[MetricContext], Array]

    def estimate(self, context: MetricContext) -> Estimate:
        counts, ratio = context.counts, self.ratio
        average, slopes, scale = self._linearised(context)
        weight, squared = (sums[TP] + ratio.mistakes_in(sums) for sums in counts.sums)
        steps = scale * np.fmax(squared / weight, 0)
        estimate = wilson_with_pseudo_counts(
            average, counts.variance(slopes), steps, 0.5, context.effective_rows, context.z
        )
        return estimate.with_reason("no row has any class")

    def slopes(self, context: MetricContext) -> Slopes:
        return self._linearised(context)[1]

    def _linearised(self, context: MetricContext) -> tuple[Numeric, Slopes, Array]:
        values, weights = np.fmax(self.ratio.per_class(context).value, 0), self.class_weights(context)
        total = weights.sum(0, dtype=np.float64)
        shares = weights / total
        average, scale = inner(shares, values), self.ratio.scale(context.counts.weights, shares)
        by_tp, by_fp, by_fn = self.ratio.slopes(values, scale)
        if self.class_weights is _support:
            # One more row with a label also raises that class's weight in the mean.
            by_label = (values - average) / total
            by_tp, by_fn = by_tp + by_label, by_label if by_fn is None else by_fn + by_label
        return average, Slopes(by_tp, by_fp, by_fn), scale


def _support(context: MetricContext) -> Array:
    return context.counts.support


def _classes_in_use(context: MetricContext) -> Array:
    """Flags the classes that a macro average covers: the labels, and those that were predicted."""
    counts = context.counts
    in_use: Array = counts.support + counts.predicted > 0
    if MISSING_CLASS in context.classes:
        # A task without missing_is_wrong may have a real class of this name.
        index = context.classes.index(MISSING_CLASS)
        in_use[index] = counts.support[index] > 0
    return in_use


def _of_positive_class(per_class: Callable[[MetricContext], Estimate], context: MetricContext) -> Estimate:
    value, std_error, low, high, _, reason = per_class(context)
    reason = f"for the positive class, {reason}"
    return Estimate(value[_POSITIVE], std_error[_POSITIVE], low[_POSITIVE], high[_POSITIVE], reason=reason)


def _micro(ratio: _Ratio, context: MetricContext) -> Estimate:
    if context.task.has_one_class_per_row:
        return accuracy(context)
    # A row's classes err together, so the variance comes from the counts per row.
    moments = context.require(OUTCOMES_PER_ROW)
    total = moments.mean[TP] + ratio.mistakes_in(moments.mean)
    share = moments.mean[TP] / total
    slopes = {TP: (1 - share) / total} | dict.fromkeys(ratio.mistakes, -share / total)
    estimate = wilson(share, moments.variance_of_mean(slopes), moments.effective_rows * at_most(total), context.z)
    return (_jaccard_to_f1(estimate) if ratio.credit == 2 else estimate).with_reason(
        f"for every class, {ratio.undefined}"
    )


def _micro_slopes(ratio: _Ratio, context: MetricContext) -> Slopes:
    weights = context.counts.weights
    pooled = np.broadcast_to(weights.sum(1, keepdims=True), weights.shape)
    scale = ratio.scale(pooled, 1)
    return ratio.slopes(ratio.credit * pooled[TP] * scale, scale)


def _declare(name: str, meaning: str, ratio: _Ratio, hit_rate_among: Callable[[Array], Numeric] | None = None) -> None:
    macro, weighted = _Average(ratio, _classes_in_use), _Average(ratio, _support)
    positive_only = _Average(ratio, lambda context: np.array([0, 1]))
    decision_metric(name, CLASSIFICATION, f"{meaning}.", per_class=True)(ratio.per_class)
    decision_metric(name, BINARY, f"{meaning}.", hit_rate_among=hit_rate_among, slopes=positive_only.slopes)(
        partial(_of_positive_class, ratio.per_class)
    )
    of_macro = f"{meaning}: the mean over the classes that are labels or predicted."
    decision_metric(name, MANY_CLASSES, of_macro, slopes=macro.slopes)(macro.estimate)
    of_micro, slopes = f"{meaning}, with all classes' counts pooled.", partial(_micro_slopes, ratio)
    decision_metric(f"{name}_micro", MANY_CLASSES, of_micro, hit_rate_among=every_row, slopes=slopes)(
        partial(_micro, ratio)
    )
    of_weighted = f"{meaning}: the mean over classes, weighted by their labels."
    decision_metric(f"{name}_weighted", MANY_CLASSES, of_weighted, slopes=weighted.slopes)(weighted.estimate)


def _positives(labels: Array) -> Array:
    return labels


def _negatives(labels: Array) -> Array:
    return 1 - labels


_RECALL = _Ratio(recall, (FN,), _NO_POSITIVES)
_BALANCED_ACCURACY = _Average(_RECALL, lambda context: context.counts.support > 0)
_SPECIFICITY = "Share of negatives that are left alone."

decision_metric(
    "balanced_accuracy",
    ONE_CLASS_PER_ROW,
    "Mean recall of the classes that have labels.",
    compares_rows=True,
    is_class_mean=True,
    slopes=_BALANCED_ACCURACY.slopes,
)(_BALANCED_ACCURACY.estimate)
_declare("precision", "Share of predicted positives that are right", _Ratio(precision, (FP,), _NEVER_PREDICTED))
_declare("recall", "Share of positives that are found", _RECALL, _positives)
_declare("f1", "Harmonic mean of precision and recall", _Ratio(f1, (FP, FN), _NOT_IN_USE, credit=2))
decision_metric("specificity", CLASSIFICATION, _SPECIFICITY, per_class=True)(specificity)
decision_metric("specificity", BINARY, _SPECIFICITY, hit_rate_among=_negatives)(
    partial(_of_positive_class, specificity)
)
decision_metric(
    "false_positive_rate", BINARY, "Share of negatives that are flagged.", "lower", hit_rate_among=_negatives
)(false_positive_rate)
