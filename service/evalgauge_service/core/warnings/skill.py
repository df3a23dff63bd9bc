"""Warnings that the model is useless, backwards or consistently off."""

import numpy as np

from ..estimates import Estimate, symmetric
from ..metrics import measure
from ..metrics.ratios import RECALL, SPECIFICITY, per_class
from ..metrics.registry import CLASSIFICATION, ONE_CLASS_PER_ROW, REGRESSION
from ..readings.reading import Reading
from ..reals import at_most, either
from ..summary import has_decisions
from .evidence import too_few
from .registry import Finding, Findings, warning

_LARGE_CALIBRATION_ERROR = 0.05
_LARGE_BIAS = 0.25
_CLEARLY_INVERTED = 0.45


@warning(
    "NO_BETTER_THAN_BASELINE",
    CLASSIFICATION + REGRESSION,
    "balanced_accuracy, or r2, is no higher than a constant guess would get (critical), or with enough rows its "
    "interval still includes that (warning).",
)
def no_better_than_baseline(reading: Reading) -> Findings:
    if not has_decisions(reading.summary):
        return
    kind = reading.task.kind
    name, baselines = ("r2", 0.0) if kind == "regression" else ("balanced_accuracy", 0.5)
    values, _, lows, *_ = _multilabel_balanced_accuracy(reading) if kind == "multilabel" else measure(reading, name)
    if kind in ONE_CLASS_PER_ROW:
        present = np.add.reduce(reading.counts.support > 0)
        baselines = either(present > 1, 1 / present, np.nan)
    are_beaten = values <= baselines + 1e-12
    for place, beaten, value, baseline in reading.where(
        are_beaten | (lows <= baselines), are_beaten, values, baselines
    ):
        if beaten or place not in too_few(reading):
            message = (
                f"{name} is {value:.3g}, {'no' if beaten else 'not clearly'} better than the {baseline:.3g} of a "
                "constant guess. Check that predictions and labels are paired rightly and that any threshold suits; if "
                "so, retrain."
            )
            yield place, Finding("critical" if beaten else "warning", message, {name: value, "baseline": baseline})


def _multilabel_balanced_accuracy(reading: Reading) -> Estimate:
    recall, specificity = per_class(reading, RECALL), per_class(reading, SPECIFICITY)
    defined = ~np.isnan(recall.value + specificity.value)
    terms = 2 * np.add.reduce(defined)
    value = np.add.reduce(recall.value + specificity.value, where=defined) / terms
    variance = np.add.reduce(recall.std_error**2 + specificity.std_error**2, where=defined) / terms**2
    return symmetric(value, variance, reading.z)


@warning("INVERTED_SCORES", CLASSIFICATION, f"roc_auc is under {_CLEARLY_INVERTED} and its interval is under 0.5.")
def inverted_scores(reading: Reading) -> Findings:
    auc, binary = measure(reading, "roc_auc"), reading.task.kind == "binary"
    cause = "are those of the positive class" if binary else "are in the order of the classes, and higher is likelier"
    for place, value in reading.where((auc.value < _CLEARLY_INVERTED) & (auc.high + auc.error_bound < 0.5), auc.value):
        message = f"roc_auc is {value:.3f}, clearly worse than chance. Check that the scores {cause}."
        yield place, Finding("critical", message, {"roc_auc": value})


@warning(
    "MISCALIBRATED",
    ONE_CLASS_PER_ROW,
    f"calibration_error is at least {_LARGE_CALIBRATION_ERROR} (binary: or half the rarer class's share, if less), "
    "and its interval is above half of that.",
)
def miscalibrated(reading: Reading) -> Findings:
    error, large = measure(reading, "calibration_error"), _LARGE_CALIBRATION_ERROR
    if reading.task.kind == "binary":
        rarer = at_most(reading.counts.support[0], reading.counts.support[1])
        large = either(rarer > 0, at_most(rarer / reading.weight / 2, large), large)
    for place, value in reading.where((error.value >= large) & (error.low > large / 2), error.value):
        message = (
            f"Probabilities are off by {value:.3g} on average. If they are used as probabilities, recalibrate them "
            "on recent rows (isotonic regression or temperature scaling); the ranking is not affected."
        )
        yield place, Finding("warning", message, {"calibration_error": value})


@warning("BIASED", REGRESSION, f"bias is over {_LARGE_BIAS} of rmse, and over 3.5 standard errors from 0.")
def biased(reading: Reading) -> Findings:
    estimate, rmses = measure(reading, "bias"), measure(reading, "rmse").value
    is_biased = (abs(estimate.value) > _LARGE_BIAS * rmses) & (abs(estimate.value) > 3.5 * estimate.std_error)
    for place, bias, rmse in reading.where(is_biased & (rmses > 0), estimate.value, rmses):
        message = (
            f"Predictions are {abs(bias):.4g} too {'high' if bias > 0 else 'low'} on average, which makes "
            f"{(bias / rmse) ** 2:.0%} of mse. Look for a shift in the label, or correct the offset."
        )
        yield place, Finding("warning", message, {"bias": bias, "rmse": rmse})
