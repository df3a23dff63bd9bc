"""Warnings about how the labels are spread."""

import numpy as np

from ..errors import count_of, listing
from ..metrics.context import Reading
from ..metrics.registry import CLASSIFICATION, REGRESSION
from ..metrics.regression import LABEL, SQUARED_LABEL, has_constant_label
from ..summary.summary import MISSING_CLASS, has_decisions
from .registry import Finding, Findings, warning

_SKEWED_KURTOSIS = 20


@warning("MISSING_CLASS", CLASSIFICATION, "A class has no labels.")
def missing_class(reading: Reading) -> Findings:
    has_no_labels = reading.counts.support == 0
    if MISSING_CLASS in reading.classes and MISSING_CLASS not in reading.task.class_names:
        has_no_labels[reading.classes.index(MISSING_CLASS)] = False
    for place, names in reading.classes_where(has_no_labels):
        message = (
            f"No row has the label {listing(names)}, so the metrics say nothing of how well that is found. "
            "Use more rows, or check that these labels still arrive."
        )
        yield place, Finding("warning", message, {"classes": len(names)}, names)


@warning("NEVER_PREDICTED", CLASSIFICATION, "The model never chooses a class that occurs among the labels.")
def never_predicted(reading: Reading) -> Findings:
    if not has_decisions(reading.summary):
        return
    counts = reading.counts
    for place, names, support in reading.classes_where((counts.support > 0) & (counts.predicted == 0), counts.support):
        advice = "Check the threshold and the class names, or retrain with class weights."
        if "scores" in reading.summary:
            advice = (
                "A rare class seldom gets a high score. If roc_auc is good, change the threshold and not the model."
            )
        message = f"The model never predicts {listing(names)}, the label of {count_of(sum(support), 'row')}. {advice}"
        yield place, Finding("warning", message, {"classes": len(names)}, names, {"support": support})


@warning(
    "SKEWED_TARGET",
    REGRESSION,
    f"The label's kurtosis is over {_SKEWED_KURTOSIS}: in effect, under 5% of the rows hold its variance.",
)
def skewed_target(reading: Reading) -> Findings:
    weight, _, squares = reading.part("variation").moments.plain
    variance = squares[LABEL, LABEL] / weight
    kurtoses = 1 + squares[SQUARED_LABEL, SQUARED_LABEL] / weight / variance / variance
    is_skewed = (kurtoses > _SKEWED_KURTOSIS) & (kurtoses < np.inf) & np.logical_not(has_constant_label(reading))
    for place, kurtosis in reading.where(is_skewed, kurtoses):
        message = (
            f"In effect {1 / kurtosis:.2%} of the rows hold the label's variance, and they decide mse, rmse and r2. "
            "Read mae, wape and median_absolute_error as well, or model the logarithm of the label."
        )
        yield place, Finding("warning", message, {"kurtosis": kurtosis, "share_of_rows": 1 / kurtosis})
