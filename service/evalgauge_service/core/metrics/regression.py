"""The size and direction of a regression's errors."""

import math
from functools import partial
from operator import attrgetter

import numpy as np

from ..numeric.arrays import Array, Numeric, if_else
from ..numeric.intervals import Estimate, Undefined, on_log_scale
from ..numeric.row_groups import RowGroups
from ..summary.moments import CentredMoments, Moments
from ..summary.sketch import OrderStatistics, Sketch
from ..summary.sketch_stack import SketchStack, as_stack
from ..summary.summary import Key, Maximum, Summary, counter
from .context import MetricContext, remembered
from .means import row_mean
from .registry import ANY_NUMBER, BEYOND_RANGE, NOT_NEGATIVE, REGRESSION, Metric

# r2 and wape are ratios of two means. Their intervals need the covariance, so those means are kept as vectors.
VARIATION = Key[CentredMoments]("variation")
LABEL, SQUARED_LABEL, SQUARED_ERROR = range(3)  # The label is taken from the accumulator's centre.
SIZES = Key[Moments]("sizes")
ABSOLUTE_LABEL, ABSOLUTE_ERROR = range(2)


def _label_varies(summary: Summary) -> Numeric:
    return VARIATION in summary and summary[VARIATION].moments.plain.squares[LABEL, LABEL] > 0


# These only tell whether every label is the same.
HIGHEST_LABEL = Key[Maximum]("highest_label", bound_suffices=_label_varies)
NEGATED_LOWEST_LABEL = Key[Maximum]("negated_lowest_label", bound_suffices=_label_varies)
ZERO_LABELS = counter("zero_labels")
ABSOLUTE_ERRORS = Key[Sketch | SketchStack | OrderStatistics]("absolute_errors")
RESIDUALS = Key[Sketch]("residuals", covers=None)  # Only the curve reads it.

_QUANTILES = np.array([0.5, 0.95])
_MIDDLE_AND_ENDS = np.array([[0.0], [-1.0], [1.0]])
_ALL_ZERO = "every label is 0"

_loss = partial(Metric, better="lower", span=NOT_NEGATIVE)


class Errors:
    """A block of a regression's rows, as its row means take it."""

    def __init__(self, labels: Array, predictions: Array) -> None:
        self.labels, self.predictions = labels, predictions
        # The errors are written straight into the vectors that the summary needs, which spares a copy.
        self._variation, self._sizes = np.empty((3, len(labels))), np.empty((2, len(labels)))
        self.signed: Array = predictions - labels
        self.squared: Array = np.square(self.signed, out=self._variation[SQUARED_ERROR])
        self.absolute: Array = np.abs(self.signed, out=self._sizes[ABSOLUTE_ERROR])
        self.absolute_labels: Array = np.abs(labels, out=self._sizes[ABSOLUTE_LABEL])

    def summarise(self, weights: Array | None, row_groups: RowGroups, centre: Numeric) -> Summary:
        """Returns the accumulators that are not plain row means. `centre` is a value near the labels' mean."""
        np.subtract(self.labels, row_groups.for_rows(centre), out=self._variation[LABEL])
        np.square(self._variation[LABEL], out=self._variation[SQUARED_LABEL])
        highest, lowest = row_groups.max(self.labels), row_groups.min(self.labels)
        ties = if_else(highest == lowest, row_groups.count(len(self.labels)), 1)
        return (
            VARIATION.of(CentredMoments(centre, Moments.of(self._variation, weights, row_groups)))
            | SIZES.of(Moments.of(self._sizes, weights, row_groups))
            | HIGHEST_LABEL.of(Maximum(highest, ties))
            | NEGATED_LOWEST_LABEL.of(Maximum(-lowest, ties))
        )

    def influences(self, weights: Array | None) -> dict[str, Array]:
        """Returns the influence functions of the metrics that are not plain means. See `RowTerms`."""
        total = len(self.labels) if weights is None else weights.sum()
        mean = partial(np.average, weights=weights)

        def on_ratio(numerator: Array, denominator: Array) -> Array:
            by_numerator, by_denominator = _ratio_slopes(mean(numerator), mean(denominator))
            return np.asarray(numerator * (by_numerator / total) + denominator * (by_denominator / total))

        mse = mean(self.squared)
        return {
            "rmse": (self.squared - mse) * (_root_slope(np.sqrt(mse)) / total),
            "r2": -on_ratio(self.squared, np.square(self.labels - mean(self.labels))),
            "wape": on_ratio(self.absolute, self.absolute_labels),
        }


def has_constant_label(context: MetricContext) -> Numeric:
    return context.require(HIGHEST_LABEL).value == -context.require(NEGATED_LOWEST_LABEL).value


def ranks_in_reports(rows: int) -> list[tuple[int, int]]:
    """Returns the spans of ranks that a report can look at, among this many unweighted absolute errors."""
    margin = 2 * math.isqrt(rows) + 4  # This is four standard errors, which no report's interval passes.
    return [(int(share * rows) - margin, int(share * rows) + margin) for share in _QUANTILES] + [(rows - 1, rows)]


def _root_slope(root: Numeric) -> Numeric:
    return 1 / if_else(root > 0, 2 * root, 1)


def _ratio_slopes(numerator: Numeric, denominator: Numeric) -> tuple[Numeric, Numeric]:
    """Returns the derivatives of numerator / denominator by each of the two."""
    return 1 / denominator, -(numerator / denominator) / denominator


def _mean(moments: Moments, variable: int, z: float) -> Estimate:
    return on_log_scale(moments.mean[variable], moments.variance_of_mean({variable: 1}), z)


def _ratio(moments: Moments, numerator: int, denominator: int, divisor: Numeric, z: float) -> Estimate:
    by_numerator, by_denominator = _ratio_slopes(moments.mean[numerator], divisor)
    variance = moments.variance_of_mean({numerator: by_numerator, denominator: by_denominator})
    return on_log_scale(moments.mean[numerator] / divisor, variance, z)


@_loss("mse", REGRESSION, "Mean squared error.", row_terms=attrgetter("squared"))
@remembered
def mse(context: MetricContext) -> Estimate:
    return _mean(context.require(VARIATION).moments, SQUARED_ERROR, context.z)


@_loss("rmse", REGRESSION, "Root of the mean squared error.", tested_as="mse")
def rmse(context: MetricContext) -> Estimate:
    squared = mse(context)
    value = np.sqrt(squared.value)
    return Estimate(value, squared.std_error * _root_slope(value), np.sqrt(squared.low), np.sqrt(squared.high))


@_loss("mae", REGRESSION, "Mean absolute error.", row_terms=attrgetter("absolute"))
def mae(context: MetricContext) -> Estimate:
    return _mean(context.require(SIZES), ABSOLUTE_ERROR, context.z)


@Metric(
    "r2",
    REGRESSION,
    "Share of the label's variance that the predictions explain; 0 for guessing the mean.",
    span=(-math.inf, 1),
    compares_rows=True,
    tested_as="mse",
)
def r2(context: MetricContext) -> Estimate:
    moments, is_constant = context.require(VARIATION).moments, has_constant_label(context)
    variance = if_else(is_constant, np.nan, moments.plain.squares[LABEL, LABEL] / moments.plain.weight)
    estimate = _ratio(moments, SQUARED_ERROR, SQUARED_LABEL, variance, context.z).scaled(-1, 1)
    return estimate.with_reason(if_else(is_constant, "every label is the same", BEYOND_RANGE))


@row_mean("bias", REGRESSION, "Mean of prediction minus label.", "nearer 0", ANY_NUMBER)
def bias(errors: Errors) -> Array:
    return errors.signed


@row_mean(
    "mape",
    REGRESSION,
    "Mean absolute error as a fraction of the label, over labels that are not 0.",
    "lower",
    NOT_NEGATIVE,
    undefined=_ALL_ZERO,
    left_out=ZERO_LABELS,
)
def mape(errors: Errors) -> Array:
    relative: Array = errors.absolute / errors.absolute_labels
    return relative if errors.absolute_labels.min() else np.where(errors.labels == 0, np.nan, relative)


@_loss("wape", REGRESSION, "Total absolute error, as a fraction of the labels' total magnitude.", tested_as="mae")
def wape(context: MetricContext) -> Estimate:
    moments = context.require(SIZES)
    if not np.any(moments.mean[ABSOLUTE_LABEL]):
        raise Undefined(_ALL_ZERO)
    return _ratio(moments, ABSOLUTE_ERROR, ABSOLUTE_LABEL, moments.mean[ABSOLUTE_LABEL], context.z)


@_loss("max_error", REGRESSION, "Largest absolute error.", sketched=True, has_interval=False)
def max_error(context: MetricContext) -> Estimate:
    sketch = context.require(ABSOLUTE_ERRORS)
    return Estimate(sketch.values[sketch.bounds[1:] - 1 if isinstance(sketch, SketchStack) else -1])


@_loss("median_absolute_error", REGRESSION, "Absolute error that half of the rows stay within.", sketched=True)
def median_absolute_error(context: MetricContext) -> Estimate:
    return Estimate(*_absolute_error_quantiles(context)[0])


@_loss("p95_absolute_error", REGRESSION, "Absolute error that 95% of the rows stay within.", sketched=True)
def p95_absolute_error(context: MetricContext) -> Estimate:
    return Estimate(*_absolute_error_quantiles(context)[1])


@remembered
def _absolute_error_quantiles(context: MetricContext) -> Array:
    """Finds the numbers of both quantiles' Estimates together, since each look-up passes over all weighted rows.

    An interval goes from the row of the lowest rank that the quantile may have to that of the highest.
    """
    sketch = context.require(ABSOLUTE_ERRORS)
    rows = np.reshape(sketch.effective_rows, (-1, 1))
    margin = context.z * np.sqrt(_QUANTILES * (1 - _QUANTILES) / rows) + 0.5 / rows
    values, lows, highs = sketch.quantile(_QUANTILES + margin[:, None] * _MIDDLE_AND_ENDS).swapaxes(0, 1)
    bounds = np.zeros(values.shape)
    if not isinstance(sketch, OrderStatistics) and sketch.errors is not None:
        bounds = as_stack(sketch).quantile_error(_QUANTILES)
    is_open = _QUANTILES + margin > 1
    highs[is_open] = lows[is_open] = np.nan
    table = np.array([values, (highs - lows) / 2 / context.z, lows, highs, bounds])
    return table.transpose(2, 0, 1).reshape(len(_QUANTILES), 5, *context.shape)
