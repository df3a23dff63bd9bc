"""How often, and how far beyond chance, the predicted class is the label."""

from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Array
from ..numeric.elementwise import ONE, Real, at_least, at_most, either, inner
from ..numeric.intervals import Estimate, Undefined, proportion, whichever, wilson, wilson_with_surprises
from ..summary.moments import Moments
from .context import MetricContext, remembered
from .derived.counts import FN, TP
from .registry import MULTICLASS, MULTILABEL, ONE_CLASS_PER_ROW, decision_metric, metric


def share_of_rows(moments: Moments, z: float) -> Estimate:
    """The mean of something from 0 to 1."""
    (weight, share, squares), (squared_weight, squared_share, _) = moments

    def of_flags() -> Estimate:
        own, squared = at_most(at_least(ONE * share)), at_most(at_least(ONE * squared_share))
        row_weight = squared_weight / weight
        hits = own * weight, squared * squared_weight, row_weight
        return proportion(hits, ((1 - own) * weight, (1 - squared) * squared_weight, row_weight), z)

    # Only values that are all 0 or 1 spread further.
    are_graded = squares < weight * (share * (1 - share) * (1 - 1e-9) - 1e-15)
    return whichever(are_graded, lambda: wilson(share, moments.variance_of_mean(), moments.effective_rows, z), of_flags)


@decision_metric("accuracy", ONE_CLASS_PER_ROW, "Share of rows whose predicted class is the label.")
@remembered
def accuracy(context: MetricContext) -> Estimate:
    totals, row_weight = np.add.reduce(context.counts.sums, 2), context.weight / context.effective_rows
    return proportion((totals[0, TP], totals[1, TP], row_weight), (totals[0, FN], totals[1, FN], row_weight), context.z)


@decision_metric("accuracy", MULTILABEL, "Share of rows with every class right.")
def exact_match(context: MetricContext) -> Estimate:
    return share_of_rows(context.part("row_right"), context.z)


@decision_metric("hamming_loss", MULTILABEL, "Share of row and class pairs that are wrong.", "lower")
def hamming_loss(context: MetricContext) -> Estimate:
    return share_of_rows(context.part("hamming_loss"), context.z)


@metric("accuracy@k", MULTICLASS, "Share of rows whose label is among the k best classes.")
def top_k_accuracy(context: MetricContext, k: int) -> Estimate:
    summary = context.summary
    if (hits := summary.get("accuracy", {}).get(str(k))) is None:
        raise Undefined(f"it needs scores, or {k} predictions per row")
    # A row with no output is wrong at every k, even one that its batch could not know of.
    if "no_output" in summary:
        hits = Moments.merge([hits, Moments.of_zeros(*summary["no_output"].flagged_weights())])
    return share_of_rows(hits, context.z)


class _Chance(NamedTuple):
    """The terms that MCC and kappa share, by class and in shares of the total weight."""

    labelled: Array
    not_labelled: Array
    predicted: Array
    not_predicted: Array
    right: Real
    excess: Real  # agreement beyond what independent labels and predictions would have


@remembered
def _chance(context: MetricContext) -> _Chance:
    shares = context.counts.weights / context.weight
    tp, fp, fn, tn = shares[0], shares[1], shares[2], shares[3]
    return _Chance(tp + fn, fp + tn, tp + fp, fn + tn, np.add.reduce(tp), inner(tp, tn) - inner(fp, fn))


def _correlation(context: MetricContext, scale: Real, by_label: Array, by_prediction: Array) -> Estimate:
    """The excess over `scale`. A row moves the logarithm of `scale` by one term for each of its two classes."""
    labelled, _, predicted, _, right, excess = _chance(context)
    # Halved, to go with a value from 0 to 1.
    unit = 0.5 / (scale * context.weight)
    by_fn, by_fp = (right - predicted - excess * by_label) * unit, (labelled + excess * by_prediction) * -unit
    by_tp = by_fn + by_fp + unit
    # For each class a mistake and a hit, which might yet come.
    steps = np.array([by_fn + np.concatenate([by_fp[-1:], by_fp[:-1]]), by_tp]) * context.counts.row_weights[FN]
    share = wilson_with_surprises(
        (1 + excess / scale) / 2,
        context.counts.variance(by_tp, by_fp, by_fn),
        steps.reshape(-1, *context.shape),
        1 / len(labelled),
        context.effective_rows,
        context.z,
    )
    return share.scaled(2, -1)


@decision_metric(
    "mcc", ONE_CLASS_PER_ROW, "Matthews correlation of labels and predictions, from -1 to 1.", span=(-1, 1)
)
def mcc(context: MetricContext) -> Estimate:
    labelled, not_labelled, predicted, not_predicted, *_ = _chance(context)
    of_labels, of_predictions = inner(labelled, not_labelled), inner(predicted, not_predicted)
    scale = np.sqrt(of_labels) * np.sqrt(of_predictions)
    reason = either(of_labels > 0, "every prediction is the same class", "every label is the same class")
    scale = either(scale > 0, scale, np.nan)
    return _correlation(context, scale, not_labelled / of_labels, not_predicted / of_predictions).unless(reason)


@decision_metric("kappa", ONE_CLASS_PER_ROW, "Cohen's kappa: agreement beyond chance, at most 1.", span=(-1, 1))
def kappa(context: MetricContext) -> Estimate:
    labelled, not_labelled, _, not_predicted, *_ = _chance(context)
    room = inner(labelled, not_predicted)
    estimate = _correlation(context, either(room > 0, room, np.nan), not_predicted / room, not_labelled / room)
    return estimate.unless("every label and prediction is the same class")
