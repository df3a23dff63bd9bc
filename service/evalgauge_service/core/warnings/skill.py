"""Warnings that the model is useless, backwards or consistently off."""

import numpy as np

from ..metrics import measure
from ..metrics.ratios import RECALL, SPECIFICITY, per_class
from ..metrics.registry import CLASSIFICATION, ONE_CLASS_PER_ROW, REGRESSION
from ..readings.reading import Reading
from .evidence import few_rows
from .registry import Finding, warning

_LARGE_CALIBRATION_ERROR = 0.05
_LARGE_BIAS = 0.25
_CLEARLY_INVERTED = 0.45


@warning(
    "NO_BETTER_THAN_BASELINE",
    CLASSIFICATION + REGRESSION,
    "balanced_accuracy, or r2, is no higher than a constant guess would get (critical), or with enough rows its "
    "interval still includes that (warning).",
)
def no_better_than_baseline(reading: Reading) -> Finding | None:
    name, baseline = "balanced_accuracy", 0.5
    if reading.task.kind == "regression":
        name, baseline = "r2", 0.0
    if reading.task.kind == "multilabel":
        recall, specificity = per_class(reading, RECALL), per_class(reading, SPECIFICITY)
        defined = ~np.isnan(recall.value + specificity.value)
        value = (recall.value + specificity.value)[defined].sum() / 2 / defined.sum()
        std_error = np.sqrt((recall.std_error**2 + specificity.std_error**2)[defined].sum()) / 2 / defined.sum()
        low = value - reading.z * std_error
    else:
        value, _, low, *_ = measure(reading, name)
    if reading.task.kind in ONE_CLASS_PER_ROW:
        present = np.count_nonzero(reading.counts.support)
        baseline = 1 / present if present > 1 else np.nan
    beaten = value <= baseline + 1e-12
    if not (beaten or (low <= baseline and not few_rows(reading))):
        return None
    message = (
        f"{name} is {value:.3g}, {'no' if beaten else 'not clearly'} better than the {baseline:.3g} of a constant "
        "guess. Check that predictions and labels are paired rightly and that any threshold suits; if so, retrain."
    )
    return Finding("critical" if beaten else "warning", message, {name: value, "baseline": baseline})


@warning("INVERTED_SCORES", CLASSIFICATION, f"roc_auc is under {_CLEARLY_INVERTED} and its interval is under 0.5.")
def inverted_scores(reading: Reading) -> Finding | None:
    auc = measure(reading, "roc_auc")
    if not (auc.value < _CLEARLY_INVERTED and auc.high + auc.error_bound < 0.5):
        return None
    binary = reading.task.kind == "binary"
    cause = "are those of the positive class" if binary else "are in the order of the classes, and higher is likelier"
    message = f"roc_auc is {auc.value:.3f}, clearly worse than chance. Check that the scores {cause}."
    return Finding("critical", message, {"roc_auc": auc.value})


@warning(
    "MISCALIBRATED",
    ONE_CLASS_PER_ROW,
    f"calibration_error is at least {_LARGE_CALIBRATION_ERROR} (binary: or half the rarer class's share, if less), "
    "and its interval is above half of that.",
)
def miscalibrated(reading: Reading) -> Finding | None:
    error = measure(reading, "calibration_error")
    large = _LARGE_CALIBRATION_ERROR
    if reading.task.kind == "binary" and reading.counts.support.all():
        large = min(large, reading.counts.support.min() / reading.weight / 2)
    if not (error.value >= large and error.low > large / 2):
        return None
    message = (
        f"Probabilities are off by {error.value:.3g} on average. If they are used as probabilities, recalibrate them "
        "on recent rows (isotonic regression or temperature scaling); the ranking is not affected."
    )
    return Finding("warning", message, {"calibration_error": error.value})


@warning("BIASED", REGRESSION, f"bias is over {_LARGE_BIAS} of rmse, and over 3.5 standard errors from 0.")
def biased(reading: Reading) -> Finding | None:
    bias, rmse = measure(reading, "bias"), measure(reading, "rmse")
    if not (abs(bias.value) > _LARGE_BIAS * rmse.value and abs(bias.value) > 3.5 * bias.std_error):
        return None
    message = (
        f"Predictions are {abs(bias.value):.4g} too {'high' if bias.value > 0 else 'low'} on average, which makes "
        f"{(bias.value / rmse.value) ** 2:.0%} of mse. Look for a shift in the label, or correct the offset."
    )
    return Finding("warning", message, {"bias": bias.value, "rmse": rmse.value})
