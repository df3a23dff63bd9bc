"""Warnings about how the labels are spread."""

import numpy as np

from ..errors import count_of, listing
from ..metrics.context import MetricContext
from ..metrics.registry import CLASSIFICATION, REGRESSION
from ..metrics.regression import LABEL, SQUARED_LABEL, VARIATION, has_constant_label
from ..summary.keys import MISSING_CLASS, SCORES, has_decisions
from .registry import Finding, Findings, warning

_SKEWED_KURTOSIS = 20


@warning("MISSING_CLASS", CLASSIFICATION, "A class has no labels.")
def missing_class(context: MetricContext) -> Findings:
    has_no_labels = context.counts.support == 0
    if MISSING_CLASS in context.classes and MISSING_CLASS not in context.task.class_names:
        has_no_labels[context.classes.index(MISSING_CLASS)] = False
    for position, names in context.classes_where(has_no_labels):
        message = (
            f"No row has the label {listing(names)}, so the metrics say nothing of how well that is found. "
            "Use more rows, or check that these labels still arrive."
        )
        yield position, Finding("warning", message, {"classes": len(names)}, names)


@warning("NEVER_PREDICTED", CLASSIFICATION, "The model never chooses a class that occurs among the labels.")
def never_predicted(context: MetricContext) -> Findings:
    if not has_decisions(context.summary):
        return
    counts = context.counts
    for position, names, support in context.classes_where(
        (counts.support > 0) & (counts.predicted == 0), counts.support
    ):
        advice = "Check the threshold and the class names, or retrain with class weights."
        if SCORES in context.summary:
            advice = (
                "A rare class seldom gets a high score. If roc_auc is good, change the threshold and not the model."
            )
        message = f"The model never predicts {listing(names)}, the label of {count_of(sum(support), 'row')}. {advice}"
        yield position, Finding("warning", message, {"classes": len(names)}, names, {"support": support})


@warning(
    "SKEWED_TARGET",
    REGRESSION,
    f"The label's kurtosis is over {_SKEWED_KURTOSIS}: in effect, under 5% of the rows hold its variance.",
)
def skewed_target(context: MetricContext) -> Findings:
    weight, _, squares = context.require(VARIATION).moments.plain
    variance = squares[LABEL, LABEL] / weight
    kurtoses = 1 + squares[SQUARED_LABEL, SQUARED_LABEL] / weight / variance / variance
    is_skewed = (kurtoses > _SKEWED_KURTOSIS) & (kurtoses < np.inf) & np.logical_not(has_constant_label(context))
    for position, kurtosis in context.where(is_skewed, kurtoses):
        message = (
            f"In effect {1 / kurtosis:.2%} of the rows hold the label's variance, and they decide mse, rmse and r2. "
            "Read mae, wape and median_absolute_error as well, or model the logarithm of the label."
        )
        yield position, Finding("warning", message, {"kurtosis": kurtosis, "share_of_rows": 1 / kurtosis})
