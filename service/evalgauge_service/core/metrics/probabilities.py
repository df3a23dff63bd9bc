"""Whether the probabilities can be taken at their word."""

import numpy as np

from ..arrays import dot
from ..estimates import Estimate, on_log_scale, wilson
from ..readings.reading import Reading
from .registry import ONE_CLASS_PER_ROW, metric

_NO_PROBABILITIES = "it needs probabilities or logits"


@metric("log_loss", ONE_CLASS_PER_ROW, "Mean negative log of the probability given to the label.", "lower")
def log_loss(reading: Reading) -> Estimate:
    moments = reading.part("log_loss", _NO_PROBABILITIES)
    return on_log_scale(moments.mean, moments.variance_of_mean(), reading.z)


@metric("brier", ONE_CLASS_PER_ROW, "Mean squared error of the probabilities; summed over classes if many.", "lower")
def brier(reading: Reading) -> Estimate:
    moments = reading.part("brier", _NO_PROBABILITIES)
    worst = 1 if reading.task.kind == "binary" else 2.02
    share = wilson(moments.mean / worst, moments.variance_of_mean() / worst**2, moments.effective_rows, reading.z)
    return share.scaled(worst, 0)


@metric(
    "calibration_error",
    ONE_CLASS_PER_ROW,
    "Mean gap between probability and outcome, over 10 equal bins of the positive or top class's probability.",
    "lower",
)
def calibration_error(reading: Reading) -> Estimate:
    calibration = reading.part("calibration", _NO_PROBABILITIES)
    weights, expected, observed, squared_weights, squared_weight_misses = calibration["bins"].values
    weight = weights.sum()
    gaps = observed - expected
    error = np.abs(gaps).sum() / weight
    squares = calibration["squared_misses"].values - 2 * error * dot(np.sign(gaps), squared_weight_misses)
    std_error = np.sqrt(max(squares + error**2 * squared_weights.sum(), 0)) / weight

    # Chance alone leaves a gap in every bin, so the measured error runs high; the interval reaches down past that.
    means = np.nan_to_num(expected / weights).clip(0, 1)
    by_chance = np.sqrt(2 / np.pi * squared_weights * means * (1 - means)).sum() / weight
    low, high = error - by_chance - reading.z * std_error, error + reading.z * std_error
    return Estimate(error, std_error, max(low, 0), min(high, 1))
