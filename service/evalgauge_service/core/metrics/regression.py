"""The size and direction of a regression's errors."""

import math
from collections.abc import Sequence

import numpy as np

from ..numeric.arrays import Array
from ..numeric.elementwise import Real, either
from ..numeric.intervals import Estimate, on_log_scale, symmetric
from ..summary.moments import Moments
from ..summary.sketch import Sketch
from .context import MetricContext, remembered
from .registry import BEYOND_RANGE, NOT_NEGATIVE, REGRESSION, metric

_SHARES = np.array([0.5, 0.95])
_MIDDLE_AND_ENDS = np.array([[0.0], [-1.0], [1.0]])


# The variables of the part "variation": the label minus the part's centre, its square, and the squared error.
LABEL, SQUARED_LABEL, SQUARED_ERROR = range(3)
# Those of "sizes".
ABSOLUTE_LABEL, ABSOLUTE_ERROR = range(2)


def has_constant_label(context: MetricContext) -> Real:
    return context.part("highest_label").value == -context.part("negated_lowest_label").value


def ranks_read(rows: int) -> list[tuple[int, int]]:
    """Of so many unweighted absolute errors in order, the spans that a report can look at."""
    # Four standard errors, which no report's interval passes.
    reach = 2 * math.isqrt(rows) + 4
    return [(int(share * rows) - reach, int(share * rows) + reach) for share in _SHARES.tolist()] + [(rows - 1, rows)]


def _mean(moments: Moments, variable: int, z: float) -> Estimate:
    return on_log_scale(moments.mean[variable], moments.variance_of_mean({variable: 1}), z)


def _ratio(moments: Moments, above: int, below: int, below_mean: Real, z: float) -> Estimate:
    ratio = moments.mean[above] / below_mean
    return on_log_scale(ratio, moments.variance_of_mean({above: 1 / below_mean, below: -ratio / below_mean}), z)


@remembered
def _absolute_error_quantiles(context: MetricContext) -> Array:
    """By share, the numbers of its Estimate. Together, since each look at weighted rows is a pass over them all.

    An interval runs between the rows whose ranks bound the quantile's.
    """
    sketches: Sequence[Sketch] = context.each(context.part("absolute_errors"))
    rows = np.array([[sketch.effective_rows] for sketch in sketches])
    reach = context.z * np.sqrt(_SHARES * (1 - _SHARES) / rows) + 0.5 / rows
    wanted = _SHARES + reach[:, None] * _MIDDLE_AND_ENDS
    values, lows, highs = np.array(list(map(Sketch.quantile, sketches, wanted))).swapaxes(0, 1)
    bounds = np.zeros(values.shape)
    for sketch, own, bound in zip(sketches, values, bounds, strict=True):
        if sketch.errors is not None:
            bound[:] = np.maximum(*(np.abs(extreme.quantile(_SHARES) - own) for extreme in sketch.extremes()))
    is_open = _SHARES + reach > 1
    highs[is_open] = lows[is_open] = np.nan
    table = np.array([values, (highs - lows) / 2 / context.z, lows, highs, bounds])
    return table.transpose(2, 0, 1).reshape(len(_SHARES), 5, *context.shape)


@metric("mse", REGRESSION, "Mean squared error.", "lower", NOT_NEGATIVE)
@remembered
def mse(context: MetricContext) -> Estimate:
    return _mean(context.part("variation").moments, SQUARED_ERROR, context.z)


@metric("rmse", REGRESSION, "Root of the mean squared error.", "lower", NOT_NEGATIVE)
def rmse(context: MetricContext) -> Estimate:
    squared = mse(context)
    value = np.sqrt(squared.value)
    std_error = squared.std_error / either(value > 0, 2 * value, 1)
    return Estimate(value, std_error, np.sqrt(squared.low), np.sqrt(squared.high))


@metric("mae", REGRESSION, "Mean absolute error.", "lower", NOT_NEGATIVE)
def mae(context: MetricContext) -> Estimate:
    return _mean(context.part("sizes"), ABSOLUTE_ERROR, context.z)


@metric(
    "r2",
    REGRESSION,
    "Share of the label's variance that the predictions explain; 0 for guessing the mean.",
    span=(-math.inf, 1),
)
def r2(context: MetricContext) -> Estimate:
    moments, is_constant = context.part("variation").moments, has_constant_label(context)
    variance = either(is_constant, np.nan, moments.plain.squares[LABEL, LABEL] / moments.plain.weight)
    estimate = _ratio(moments, SQUARED_ERROR, SQUARED_LABEL, variance, context.z).scaled(-1, 1)
    return estimate.unless(either(is_constant, "every label is the same", BEYOND_RANGE))


@metric("bias", REGRESSION, "Mean of prediction minus label.", "nearer 0", (-math.inf, math.inf))
def bias(context: MetricContext) -> Estimate:
    moments = context.part("bias")
    return symmetric(moments.mean, moments.variance_of_mean(), context.z)


@metric(
    "mape",
    REGRESSION,
    "Mean absolute error as a fraction of the label, over labels that are not 0.",
    "lower",
    NOT_NEGATIVE,
)
def mape(context: MetricContext) -> Estimate:
    moments = context.part("mape", "every label is 0")
    return on_log_scale(moments.mean, moments.variance_of_mean(), context.z)


@metric(
    "wape", REGRESSION, "Total absolute error, as a fraction of the labels' total magnitude.", "lower", NOT_NEGATIVE
)
def wape(context: MetricContext) -> Estimate:
    context.part("mape", "every label is 0")
    moments = context.part("sizes")
    return _ratio(moments, ABSOLUTE_ERROR, ABSOLUTE_LABEL, moments.mean[ABSOLUTE_LABEL], context.z)


@metric("max_error", REGRESSION, "Largest absolute error.", "lower", NOT_NEGATIVE, sketched=True, has_interval=False)
def max_error(context: MetricContext) -> Estimate:
    return Estimate(
        np.array([it.values[-1] for it in context.each(context.part("absolute_errors"))]).reshape(context.shape)
    )


@metric(
    "median_absolute_error",
    REGRESSION,
    "Absolute error that half of the rows stay within.",
    "lower",
    NOT_NEGATIVE,
    sketched=True,
)
def median_absolute_error(context: MetricContext) -> Estimate:
    return Estimate(*_absolute_error_quantiles(context)[0])


@metric(
    "p95_absolute_error",
    REGRESSION,
    "Absolute error that 95% of the rows stay within.",
    "lower",
    NOT_NEGATIVE,
    sketched=True,
)
def p95_absolute_error(context: MetricContext) -> Estimate:
    return Estimate(*_absolute_error_quantiles(context)[1])
