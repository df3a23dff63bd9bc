"""Tests of a difference between two values of a metric."""

import math
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Array, dot
from ..numeric.distributions import sign_test_p_value, t_critical, t_p_value
from ..numeric.intervals import Estimate
from ..summary.moments import Moments

# A difference this small, relative to the values, is rounding.
_ROUNDING = 1e-12


class Noise(NamedTuple):
    """How much a difference would vary over new rows."""

    test: str
    variance: float
    degrees_of_freedom: float
    rows: float  # the effective number of rows
    p_value: float | None = None  # only for a test that does not take it from the variance


class Tested(NamedTuple):
    estimate: Estimate
    p_value: float = math.nan
    test: str = ""


def paired(a: Estimate, b: Estimate, noise: Noise, alpha: float) -> Tested:
    gap, error = a.value - b.value, math.sqrt(noise.variance)
    rounding = _ROUNDING * max(abs(a.value), abs(b.value))
    if not (math.isfinite(error) and noise.rows > 1 + 1e-9):
        return Tested(Estimate(gap))
    if error <= rounding and abs(gap) <= rounding:
        return Tested(Estimate(gap, 0.0, gap, gap), 1.0, noise.test)
    if error <= rounding:
        # Every row tells the same story, so all there is to go by is their number.
        return Tested(Estimate(gap), sign_test_p_value(noise.rows, 0), noise.test)
    degrees_of_freedom = max(noise.degrees_of_freedom, 1)
    margin = t_critical(alpha, degrees_of_freedom) * error
    p_value = t_p_value(gap / error, degrees_of_freedom) if noise.p_value is None else noise.p_value
    return Tested(Estimate(gap, error, gap - margin, gap + margin), p_value, noise.test)


def unpaired(a: Estimate, b: Estimate, z: float, alpha: float) -> Tested:
    """Tests a difference on independent rows. Each error is read off its interval at `z`, so skew carries over."""
    gap, bound = a.value - b.value, a.error_bound + b.error_bound
    down = math.hypot(a.value - a.low, b.high - b.value) / z
    up = math.hypot(a.high - a.value, b.value - b.low) / z
    if not math.isfinite(down + up):
        return Tested(Estimate(gap, error_bound=bound))
    critical = t_critical(alpha, math.inf)
    low, high = gap - critical * down - bound, gap + critical * up + bound
    certain = abs(gap) - bound - _ROUNDING * abs(a.value)
    error = down if gap > 0 else up
    p_value = 1.0
    if certain > 0:
        p_value = t_p_value(certain / error, math.inf) if error else 0.0
    return Tested(Estimate(gap, math.hypot(a.std_error, b.std_error), low, high, bound), p_value, "unpaired")


def noise_of_mean(a: Array, b: Array, weights: Array | None) -> Noise:
    """Tests the difference of two means: by McNemar's test if the values are booleans, or else by a paired t-test."""
    if not len(a):
        return Noise("", math.nan, 0, 0)
    if a.dtype == bool and b.dtype == bool:
        weights = np.ones(len(a)) if weights is None else weights
        return noise_of_hits(a, b, weights, weights * weights)
    moments = Moments.of(np.subtract(a, b, dtype=np.float64), weights)
    rows = float(moments.effective_rows)
    return Noise("paired t", float(moments.variance_of_mean()), rows - 1, rows)


def noise_of_hits(a: Array, b: Array, weights: Array, squared: Array) -> Noise:
    """McNemar's exact test. Each entry stands for rows with this sum of weights, and of squared weights."""
    total = weights.sum()
    if not total:
        return Noise("", math.nan, 0, 0)
    wins, losses, squares = weights[a & ~b].sum(), weights[b & ~a].sum(), squared[a != b].sum()
    rows = total * total / squared.sum()
    per_weight = (wins + losses) / squares if squares else 0.0
    # One more win and one more loss keep the interval honest where the two seldom disagree.
    variance = (squares + 2 * (total / rows) ** 2 - (wins - losses) ** 2 / rows) / total**2
    p_value = sign_test_p_value(float(wins * per_weight), float(losses * per_weight))
    return Noise("McNemar", float(max(variance, 0)), math.inf, float(rows), p_value)


def noise_of_influence(gaps: Array, squared: Array | None, rows: float, repeats: Array | None = None) -> Noise:
    """Uses the delta method. `gaps`, which is overwritten, is each entry's influence on the difference.

    The variance has about as many degrees of freedom as there are rows that make it up.
    """
    terms = np.square(gaps, out=gaps)
    if squared is not None:
        terms *= squared
    variance = float(terms.sum())
    terms /= variance or 1
    concentration = dot(terms, terms if repeats is None else terms / repeats)
    degrees_of_freedom = round(1 / concentration) if concentration > 0 else 1
    return Noise("paired delta method", variance, degrees_of_freedom, rows)
