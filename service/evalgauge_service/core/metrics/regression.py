"""The size and direction of a regression's errors."""

from enum import IntEnum

import numpy as np

from ..arrays import Array, Real
from ..estimates import Estimate, Undefined, on_log_scale, symmetric
from ..parts.moments import Moments
from ..parts.sketch import Sketch
from ..readings.reading import Reading, remembered
from .registry import REGRESSION, metric


class Variable(IntEnum):
    """The variables of the part "errors", in order."""

    LABEL = 0  # minus the part's centre
    SQUARED_LABEL = 1
    ABSOLUTE_LABEL = 2
    ERROR = 3
    SQUARED_ERROR = 4
    ABSOLUTE_ERROR = 5


_UNIT: Array = np.eye(len(Variable))


def has_constant_label(reading: Reading) -> bool:
    return bool(reading.part("highest_label").value == -reading.part("negated_lowest_label").value)


def _mean(reading: Reading, variable: Variable) -> tuple[Real, Real]:
    """And its variance."""
    moments: Moments = reading.part("errors").moments
    return moments.mean[variable], moments.variance_of_mean(_UNIT[variable])


def _ratio(reading: Reading, above: Variable, below: Variable, below_mean: Real) -> Estimate:
    moments: Moments = reading.part("errors").moments
    ratio = moments.mean[above] / below_mean
    variance = moments.variance_of_mean((_UNIT[above] - ratio * _UNIT[below]) / below_mean)
    return on_log_scale(ratio, variance, reading.z)


@remembered
def _absolute_error_quantiles(reading: Reading) -> dict[float, Estimate]:
    """Together, since each look at weighted rows is a pass over them all.

    An interval runs between the rows whose ranks bound the quantile's.
    """
    sketch: Sketch = reading.part("absolute_errors")
    shares, rows = np.array([0.5, 0.95]), sketch.effective_rows
    reach = reading.z * np.sqrt(shares * (1 - shares) / rows) + 0.5 / rows
    values, lows, highs = sketch.quantile([shares, shares - reach, shares + reach])
    bounds = np.zeros(2)
    if sketch.errors is not None:
        bounds = np.maximum(*(np.abs(extreme.quantile(shares) - values) for extreme in sketch.extremes()))
    highs[shares + reach > 1] = np.nan
    lows[np.isnan(highs)] = np.nan
    columns = values, (highs - lows) / 2 / reading.z, lows, highs, bounds
    return {share: Estimate(*numbers) for share, *numbers in zip(shares.tolist(), *columns, strict=True)}


@metric("mse", REGRESSION, "Mean squared error.", "lower")
def mse(reading: Reading) -> Estimate:
    return on_log_scale(*_mean(reading, Variable.SQUARED_ERROR), reading.z)


@metric("rmse", REGRESSION, "Root of the mean squared error.", "lower")
def rmse(reading: Reading) -> Estimate:
    squared = mse(reading)
    value, low, high = np.sqrt([squared.value, squared.low, squared.high])
    return Estimate(value, squared.std_error / (2 * value) if value else squared.std_error, low, high)


@metric("mae", REGRESSION, "Mean absolute error.", "lower")
def mae(reading: Reading) -> Estimate:
    return on_log_scale(*_mean(reading, Variable.ABSOLUTE_ERROR), reading.z)


@metric("r2", REGRESSION, "Share of the label's variance that the predictions explain; 0 for guessing the mean.")
def r2(reading: Reading) -> Estimate:
    if has_constant_label(reading):
        raise Undefined("every label is the same")
    spread = reading.part("errors").moments.plain
    variance = spread.squares[Variable.LABEL, Variable.LABEL] / spread.weight
    return _ratio(reading, Variable.SQUARED_ERROR, Variable.SQUARED_LABEL, variance).scaled(-1, 1)


@metric("bias", REGRESSION, "Mean of prediction minus label.", "nearer 0")
def bias(reading: Reading) -> Estimate:
    return symmetric(*_mean(reading, Variable.ERROR), reading.z)


@metric("mape", REGRESSION, "Mean absolute error as a fraction of the label, over labels that are not 0.", "lower")
def mape(reading: Reading) -> Estimate:
    moments = reading.part("mape", "every label is 0")
    return on_log_scale(moments.mean, moments.variance_of_mean(), reading.z)


@metric("wape", REGRESSION, "Total absolute error, as a fraction of the labels' total magnitude.", "lower")
def wape(reading: Reading) -> Estimate:
    reading.part("mape", "every label is 0")
    labels, _ = _mean(reading, Variable.ABSOLUTE_LABEL)
    return _ratio(reading, Variable.ABSOLUTE_ERROR, Variable.ABSOLUTE_LABEL, labels)


@metric("max_error", REGRESSION, "Largest absolute error.", "lower", sketched=True)
def max_error(reading: Reading) -> Estimate:
    return Estimate(reading.part("absolute_errors").values[-1])


@metric(
    "median_absolute_error", REGRESSION, "Absolute error that half of the rows stay within.", "lower", sketched=True
)
def median_absolute_error(reading: Reading) -> Estimate:
    return _absolute_error_quantiles(reading)[0.5]


@metric("p95_absolute_error", REGRESSION, "Absolute error that 95% of the rows stay within.", "lower", sketched=True)
def p95_absolute_error(reading: Reading) -> Estimate:
    return _absolute_error_quantiles(reading)[0.95]
