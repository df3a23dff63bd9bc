"""Whether the probabilities can be taken at their word.

The usual ten bins of equal width put nearly all of a rare-event model's rows into the first. Probabilities that are too
high then cancel those that are too low. So where one bin is crowded, bins of equal count are measured as well.
"""

from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Array, Numeric, at_least, at_most, if_else, inner
from ..numeric.distributions import two_sided_z
from ..numeric.intervals import Estimate, if_else_estimate, wilson
from ..summary.keys import CALIBRATION
from .context import MetricContext, remembered
from .derived.counts import TP
from .equal_count_bins import probabilities_where
from .probabilities import NO_PROBABILITIES
from .registry import ONE_CLASS_PER_ROW, Metric

LARGE_ERROR = 0.05
LARGE_SHARE_OF_MINORITY = 0.2
_CROWDED = 0.5
# With fewer rows of the rarer outcome, chance hides whatever narrower bins could show.
_FEWEST_RARER_ROWS = 100
_HANDFUL = 5
_MEAN_ABSOLUTE_NORMAL = 0.7979
# A sketch moves the noise a little, as well as the error.
_NEAR = 1.2
_GRID = np.arange(32.0)


class BinnedError(NamedTuple):
    """The calibration error over one set of bins."""

    error: Estimate
    noise: Numeric  # the bins' standard errors added up, which is more than chance alone is likely to add to the error
    most_by_chance: Numeric  # true probabilities give more than this about once in 300 samples


@Metric(
    "calibration_error",
    ONE_CLASS_PER_ROW,
    "Mean gap between probability and outcome, over 10 bins of the positive or top class's probability.",
    "lower",
    sketched=True,
    compares_rows=True,
)
def calibration_error(context: MetricContext) -> Estimate:
    usual, by_count = over_equal_widths(context), over_equal_counts(context)
    if by_count is usual:
        return usual.error
    # The usual bins are exact on recorded rows and are what other tools report, so they stand unless they hide much.
    hidden, bound = by_count.error.value - usual.error.value, by_count.error.error_bound
    lead = hidden - at_least(by_count.noise, large_error(context) / 2)
    chosen = if_else_estimate(lead > 0, lambda: by_count.error, lambda: usual.error)
    # Near the turning point, the rows themselves may have given the other choice.
    return chosen._replace(error_bound=if_else(abs(lead) < _NEAR * bound, abs(hidden) + bound, chosen.error_bound))


@remembered
def large_error(context: MetricContext) -> Numeric:
    """Returns the least calibration error that matters. It is lower where one class has nearly all the labels."""
    support = context.counts.support
    minority = 1 - support.max(0) / support.sum(0)
    return if_else(minority > 0, at_most(LARGE_SHARE_OF_MINORITY * minority, LARGE_ERROR), LARGE_ERROR)


@remembered
def over_equal_widths(context: MetricContext) -> BinnedError:
    return _binned_error(_stored_bins(context), context)


@remembered
def over_equal_counts(context: MetricContext) -> BinnedError:
    """Returns the error over bins of equal count, or over those of equal width if these could show no more."""
    bins = _stored_bins(context)
    weight, _, observed, squared_weight, *_ = bins.sum(1)
    if context.task.positive_class is not None:
        rarer_rows = context.counts.effective_support.min(0)
    else:
        rarer_rows = at_most(observed, weight - observed) * weight / squared_weight
    is_worthwhile = (bins[0].max(0) > _CROWDED * weight) & (rarer_rows > _FEWEST_RARER_ROWS - 0.5)
    if not (np.count_nonzero(is_worthwhile) and (found_where := probabilities_where(context, is_worthwhile))):
        return over_equal_widths(context)
    chosen, probabilities = found_where
    bounds = np.zeros(len(chosen))
    bins = bins.reshape(*bins.shape[:2], -1)
    bins[..., chosen], bounds[chosen] = probabilities.bins(), probabilities.error_bound()
    bins, bounds = bins.reshape(*bins.shape[:2], *context.shape), bounds.reshape(context.shape)
    errors = np.abs(bins[2] - bins[1]).sum(0) / weight
    if not np.count_nonzero(errors + _NEAR * bounds > large_error(context) / 2):
        return over_equal_widths(context)
    found = _binned_error(bins, context)
    return found._replace(error=found.error._replace(error_bound=bounds[()]))


def _stored_bins(context: MetricContext) -> Array:
    calibration = context.require(CALIBRATION, NO_PROBABILITIES)
    return np.concatenate([calibration["bins"].values, calibration["squared_misses"].values[None]])


def _binned_error(bins: Array, context: MetricContext) -> BinnedError:
    weights, expected, observed, squared_weights, squared_weight_misses, squares = bins
    weight = weights.sum(0)
    gaps = observed - expected
    error = np.abs(gaps).sum(0) / weight
    around_error = squares - 2 * error * np.sign(gaps) * squared_weight_misses + error**2 * squared_weights

    # A bin with no surprise so far shows too little variance, so it is drawn up towards a calibrated one's.
    means = np.minimum(expected / weights, 1)
    if context.task.positive_class is not None:
        # A handful of rows does not show what the next of their class would weigh.
        row_weights, is_known = context.counts.row_weights[TP], context.counts.effective_support >= _HANDFUL
        per_miss, per_hit = np.where(is_known, row_weights, row_weights.max(0))
    else:
        per_hit = per_miss = squared_weights.sum(0) / weight
    if_calibrated = expected * (1 - means) * (per_hit + means * (per_miss - per_hit))
    noise = np.sqrt(np.fmax(np.fmax(around_error, (around_error + 2 * if_calibrated) / 3), 0)) / weight

    def noisy() -> Estimate:
        low, high = _plausible_errors(np.abs(gaps) * (noise > 0) / weight, noise, context)
        std_error = np.sqrt(at_least(around_error.sum(0))) / weight
        return Estimate(error, std_error, at_most(low, error), at_most(at_least(high, error)))

    all_noise = noise.sum(0)
    estimate = if_else_estimate(all_noise > 1e-9, noisy, lambda: wilson(error, 0.0, context.effective_rows, context.z))
    return BinnedError(estimate, all_noise, _MEAN_ABSOLUTE_NORMAL * all_noise + 2 * np.sqrt(inner(noise, noise)))


def _plausible_errors(gaps: Array, noise: Array, context: MetricContext) -> tuple[Numeric, Numeric]:
    """Returns the least and the most that the true gaps can add up to.

    Chance alone leaves a gap in every bin, so the measured sum runs high. For a range of true sums, this works out
    what would be measured, and keeps those that fit.
    """
    z, variances, all_noise = context.z, noise * noise, noise.sum(0)
    error, margin = gaps.sum(0), z * np.sqrt(variances.sum(0))
    least = at_least(error - margin - all_noise)
    step = (error + margin - least) / (len(_GRID) - 1)
    truths = least + np.multiply.outer(_GRID, step)
    # The ratios are bins x true sums.
    ratios = np.fmax((gaps + noise) / (noise * (error + all_noise)), 0)[:, None] * truths
    # What the absolute value adds to the mean of a normal variable, to within 0.002 of its standard deviation.
    # A stack makes these arrays large, so the work is done in place.
    added = -0.32 * ratios
    added -= 1.25
    added *= ratios
    np.multiply(np.exp(added, out=added), _MEAN_ABSOLUTE_NORMAL, out=added)
    ratios *= 2
    ratios += added
    ratios *= added
    bias, spread = inner(added, noise[:, None]), np.sqrt(variances.sum(0) - inner(ratios, variances[:, None]))
    # An interval always reaches up to the value. Where that keeps its upper end from missing, the lower end may.
    lower_z = np.interp(bias / spread, [z - 0.5, z], [z, two_sided_z(2 * context.confidence - 1)])
    expected = truths + bias
    edges = np.array([expected + lower_z * spread, expected - z * spread])
    # How many steps of the grid each edge takes to rise to the measured sum.
    steps = np.fmin(np.fmax((error - edges[:, :-1]) / np.abs(edges[:, 1:] - edges[:, :-1]), 0), 1).sum(1)
    return least + step * steps[0], least + step * steps[1]
