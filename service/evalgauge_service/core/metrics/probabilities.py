"""Whether the probabilities can be taken at their word."""

from statistics import NormalDist

import numpy as np

from ..arrays import Array, dot
from ..estimates import Estimate, on_log_scale, wilson
from ..readings.counts import TP
from ..readings.reading import Reading
from .registry import ONE_CLASS_PER_ROW, metric

_NO_PROBABILITIES = "it needs probabilities or logits"
_GRID = np.linspace(0, 1, 32)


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
    weight, squares = weights.sum(), calibration["squared_misses"].values
    gaps = observed - expected
    error = np.abs(gaps).sum() / weight
    around_error = squares - 2 * error * np.sign(gaps) * squared_weight_misses + error**2 * squared_weights
    std_error = np.sqrt(max(around_error.sum(), 0)) / weight

    # A bin with no surprise so far shows too little variance, so it is drawn up towards a calibrated one's.
    means = (expected / weights).clip(0, 1)
    per_hit = per_miss = squared_weights.sum() / weight
    if reading.task.kind == "binary":
        per_miss, per_hit = reading.counts.row_weights[TP]
    if_calibrated = expected * (1 - means) * ((1 - means) * per_hit + means * per_miss)
    noise = np.sqrt(np.fmax(around_error, (around_error + 2 * if_calibrated) / 3).clip(0)) / weight
    if not noise.sum() > 1e-9:
        return wilson(error, 0.0, reading.effective_rows, reading.z)
    low, high = _plausible_errors(np.abs(gaps[noise > 0]) / weight, noise[noise > 0], reading)
    return Estimate(error, std_error, min(low, error), min(max(high, error), 1))


def _plausible_errors(gaps: Array, noise: Array, reading: Reading) -> tuple[float, float]:
    """The least and most that the true gaps can add up to.

    Chance alone leaves a gap in every bin, so the measured sum runs high. For a range of true sums, this works out
    what would be measured, and keeps those that fit.
    """
    error, reach = gaps.sum(), reading.z * np.sqrt(dot(noise, noise))
    least = max(error - reach - noise.sum(), 0)
    truths = least + (error + reach - least) * _GRID
    shape = gaps + noise
    ratios = truths[:, None] * (shape / shape.sum() / noise)
    # What the absolute value adds to the mean of a normal variable, to within 0.002 of its standard deviation.
    added = 0.7979 * np.exp(-ratios * (1.25 + 0.32 * ratios))
    bias, spread = added @ noise, np.sqrt((1 - added * (2 * ratios + added)) @ noise**2)
    # An interval always reaches up to the value. Where that keeps its upper end from missing, the lower end may.
    one_sided = NormalDist().inv_cdf(reading.confidence)
    z = np.interp(bias / spread, [reading.z - 0.5, reading.z], [reading.z, one_sided])
    low = np.interp(error, truths + bias + z * spread, truths)
    return float(low), float(np.interp(error, truths + bias - reading.z * spread, truths))
