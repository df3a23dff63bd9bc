"""Whether the probabilities can be taken at their word."""

import numpy as np

from ..arrays import Array
from ..estimates import Estimate, on_log_scale, whichever, wilson
from ..readings.counts import TP
from ..readings.reading import Reading, two_sided_z
from ..reals import Real, at_least, at_most, inner
from .registry import BINARY, MULTICLASS, NOT_NEGATIVE, ONE_CLASS_PER_ROW, metric

_NO_PROBABILITIES = "it needs probabilities or logits"
_WORST_BRIER = 2.02  # a row may sum to a little over 1
_GRID = np.arange(32.0)


@metric(
    "log_loss", ONE_CLASS_PER_ROW, "Mean negative log of the probability given to the label.", "lower", NOT_NEGATIVE
)
def log_loss(reading: Reading) -> Estimate:
    moments = reading.part("log_loss", _NO_PROBABILITIES)
    return on_log_scale(moments.mean, moments.variance_of_mean(), reading.z)


@metric(
    "brier", MULTICLASS, "Mean squared error of the probabilities, summed over classes.", "lower", (0, _WORST_BRIER)
)
@metric("brier", BINARY, "Mean squared error of the probabilities.", "lower")
def brier(reading: Reading) -> Estimate:
    moments = reading.part("brier", _NO_PROBABILITIES)
    worst = 1 if reading.task.kind == "binary" else _WORST_BRIER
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
    weight, squares = np.add.reduce(weights), calibration["squared_misses"].values
    gaps = observed - expected
    error = np.add.reduce(np.abs(gaps)) / weight
    around_error = squares - 2 * error * np.sign(gaps) * squared_weight_misses + error**2 * squared_weights

    # A bin with no surprise so far shows too little variance, so it is drawn up towards a calibrated one's.
    means = np.minimum(expected / weights, 1)
    if reading.task.kind == "binary":
        per_miss, per_hit = reading.counts.row_weights[TP]
    else:
        per_hit = per_miss = np.add.reduce(squared_weights) / weight
    if_calibrated = expected * (1 - means) * (per_hit + means * (per_miss - per_hit))
    noise = np.sqrt(np.fmax(np.fmax(around_error, (around_error + 2 * if_calibrated) / 3), 0)) / weight

    def noisy() -> Estimate:
        low, high = _plausible_errors(np.abs(gaps) * (noise > 0) / weight, noise, reading)
        std_error = np.sqrt(at_least(np.add.reduce(around_error))) / weight
        return Estimate(error, std_error, at_most(low, error), at_most(at_least(high, error)))

    return whichever(np.add.reduce(noise) > 1e-9, noisy, lambda: wilson(error, 0.0, reading.effective_rows, reading.z))


def _plausible_errors(gaps: Array, noise: Array, reading: Reading) -> tuple[Real, Real]:
    """The least and most that the true gaps can add up to.

    Chance alone leaves a gap in every bin, so the measured sum runs high. For a range of true sums, this works out
    what would be measured, and keeps those that fit.
    """
    z, variances, all_noise = reading.z, noise * noise, np.add.reduce(noise)
    error, reach = np.add.reduce(gaps), z * np.sqrt(np.add.reduce(variances))
    least = at_least(error - reach - all_noise)
    step = (error + reach - least) / (len(_GRID) - 1)
    truths = least + np.multiply.outer(_GRID, step)
    # By bin, then by true sum.
    ratios = np.fmax((gaps + noise) / (noise * (error + all_noise)), 0)[:, None] * truths
    # What the absolute value adds to the mean of a normal variable, to within 0.002 of its standard deviation.
    added = 0.7979 * np.exp(ratios * (-1.25 - 0.32 * ratios))
    bias, spread = inner(added, noise[:, None]), np.sqrt(inner(1 - added * (2 * ratios + added), variances[:, None]))
    # An interval always reaches up to the value. Where that keeps its upper end from missing, the lower end may.
    lower_z = np.interp(bias / spread, [z - 0.5, z], [z, two_sided_z(2 * reading.confidence - 1)])
    expected = truths + bias
    edges = np.array([expected + lower_z * spread, expected - z * spread])
    # How many steps of the grid each edge takes to rise to the measured sum.
    steps = np.add.reduce(np.fmin(np.fmax((error - edges[:, :-1]) / np.abs(edges[:, 1:] - edges[:, :-1]), 0), 1), 1)
    return least + step * steps[0], least + step * steps[1]
