"""How often, and how far beyond chance, the predicted class is the label."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Array, Numeric, if_else, inner
from ..numeric.intervals import Estimate, Tally, Undefined, proportion, wilson_with_pseudo_counts
from ..summary.keys import NO_OUTPUT
from ..summary.moments import Moments
from ..summary.summary import Key
from .context import MetricContext, remembered
from .derived.counts import FN, TP, Slopes
from .means import row_mean, share_of_rows
from .registry import MULTICLASS, MULTILABEL, ONE_CLASS_PER_ROW, Metric, decision_metric

TOP_K_HITS = Key[dict[str, Moments]]("accuracy", covers=None)  # by k


class RowOutcomes(NamedTuple):
    """A block of a multilabel task's rows, as its row means take it. Each row's outcomes are counted over classes."""

    true_positives: Array
    false_positives: Array
    false_negatives: Array
    class_count: int


def every_row(labels: Array) -> Numeric:
    return 1


@decision_metric(
    "accuracy", ONE_CLASS_PER_ROW, "Share of rows whose predicted class is the label.", hit_rate_among=every_row
)
@remembered
def accuracy(context: MetricContext) -> Estimate:
    weights, squared = context.counts.sums.sum(2)
    row_weight = context.weight / context.effective_rows
    right, wrong = Tally(weights[TP], squared[TP], row_weight), Tally(weights[FN], squared[FN], row_weight)
    return proportion(right, wrong, context.z)


@row_mean("accuracy", MULTILABEL, "Share of rows with every class right.", stored_as="row_right", needs_decisions=True)
def exact_match(rows: RowOutcomes) -> Array:
    return np.asarray(rows.false_positives + rows.false_negatives == 0)


@row_mean("hamming_loss", MULTILABEL, "Share of row and class pairs that are wrong.", "lower", needs_decisions=True)
def hamming_loss(rows: RowOutcomes) -> Array:
    return np.asarray((rows.false_positives + rows.false_negatives) / rows.class_count)


@Metric("accuracy@k", MULTICLASS, "Share of rows whose label is among the k best classes.", by_cutoff=TOP_K_HITS)
def top_k_accuracy(context: MetricContext, k: int) -> Estimate:
    if (hits := (context.find(TOP_K_HITS) or {}).get(str(k))) is None:
        raise Undefined(f"it needs scores, or {k} predictions per row")
    # A row with no output is wrong at every k, even one that its batch could not know of.
    if no_output := context.find(NO_OUTPUT):
        hits = Moments.merge([hits, Moments.of_zeros(*no_output.flagged_weights())])
    return share_of_rows(hits, context.z)


class _Margins(NamedTuple):
    """The terms that MCC and kappa share, by class and as shares of the total weight."""

    labelled: Array
    not_labelled: Array
    predicted: Array
    not_predicted: Array
    right: Numeric
    excess: Numeric  # the agreement beyond what independent labels and predictions would have


class _Scale(NamedTuple):
    """What MCC or kappa divides the excess by. A row moves its logarithm by one term for each of its two classes."""

    value: Numeric
    by_label: Array
    by_prediction: Array
    undefined: Numeric  # the reason, where the value is 0


@remembered
def _margins(context: MetricContext) -> _Margins:
    tp, fp, fn, tn = context.counts.weights / context.weight
    return _Margins(tp + fn, fp + tn, tp + fp, fn + tn, tp.sum(0), inner(tp, tn) - inner(fp, fn))


def _mcc_scale(margins: _Margins) -> _Scale:
    """The geometric mean of the variances of the labels and of the predictions."""
    of_labels = inner(margins.labelled, margins.not_labelled)
    of_predictions = inner(margins.predicted, margins.not_predicted)
    reason = if_else(of_labels > 0, "every prediction is the same class", "every label is the same class")
    value = np.sqrt(of_labels) * np.sqrt(of_predictions)
    return _Scale(value, margins.not_labelled / of_labels, margins.not_predicted / of_predictions, reason)


def _kappa_scale(margins: _Margins) -> _Scale:
    """The disagreement that independent labels and predictions would have."""
    value = inner(margins.labelled, margins.not_predicted)
    reason = "every label and prediction is the same class"
    return _Scale(value, margins.not_predicted / value, margins.not_labelled / value, reason)


def _declare_correlation(name: str, meaning: str, scale_of: Callable[[_Margins], _Scale]) -> None:
    def value_and_slopes(context: MetricContext) -> tuple[Estimate, Slopes]:
        margins = _margins(context)
        scale = scale_of(margins)
        divisor = if_else(scale.value > 0, scale.value, np.nan)
        unit = 1 / (divisor * context.weight)
        by_fn = (margins.right - margins.predicted - margins.excess * scale.by_label) * unit
        by_fp = (margins.labelled + margins.excess * scale.by_prediction) * -unit
        return Estimate(margins.excess / divisor, reason=scale.undefined), Slopes(by_fn + by_fp + unit, by_fp, by_fn)

    def compute(context: MetricContext) -> Estimate:
        correlation, slopes = value_and_slopes(context)
        assert slopes.by_fp is not None and slopes.by_fn is not None  # noqa: PT018
        # For each class, one more mistake and one more hit might yet come.
        by_mistake = slopes.by_fn + np.concatenate([slopes.by_fp[-1:], slopes.by_fp[:-1]])
        steps = np.array([by_mistake, slopes.by_tp]) * context.counts.row_weights[FN]
        # The interval is worked out on a scale from 0 to 1, which is half as wide.
        share = wilson_with_pseudo_counts(
            (1 + correlation.value) / 2,
            context.counts.variance(slopes) / 4,
            steps.reshape(-1, *context.shape) / 2,
            1 / len(slopes.by_tp),
            context.effective_rows,
            context.z,
        )
        return share.scaled(2, -1).with_reason(correlation.reason)

    def slopes_of(context: MetricContext) -> Slopes:
        return value_and_slopes(context)[1]

    decision_metric(name, ONE_CLASS_PER_ROW, meaning, span=(-1, 1), compares_rows=True, slopes=slopes_of)(compute)


_declare_correlation("mcc", "Matthews correlation of labels and predictions, from -1 to 1.", _mcc_scale)
_declare_correlation("kappa", "Cohen's kappa: agreement beyond chance, at most 1.", _kappa_scale)
