"""Tail probabilities of Student's t and of the binomial, both by way of the incomplete beta function."""

import math
from functools import lru_cache
from statistics import NormalDist

# Past this many degrees of freedom, Student's t is the normal to well within the rounding of lgamma.
_AS_NORMAL = 1e7


@lru_cache(maxsize=16)
def two_sided_z(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)


def t_p_value(statistic: float, degrees_of_freedom: float) -> float:
    """Returns the two-sided p-value of a t statistic."""
    if degrees_of_freedom > _AS_NORMAL:
        return math.erfc(abs(statistic) / math.sqrt(2))
    x = degrees_of_freedom / (degrees_of_freedom + statistic * statistic)
    return _incomplete_beta(degrees_of_freedom / 2, 0.5, x)


@lru_cache(maxsize=256)
def t_critical(alpha: float, degrees_of_freedom: float) -> float:
    """Returns the t statistic whose two-sided p-value is `alpha`."""
    t = NormalDist().inv_cdf(1 - alpha / 2)
    if degrees_of_freedom > _AS_NORMAL:
        return t
    power = (degrees_of_freedom + 1) / 2
    log_peak = math.lgamma(power) - math.lgamma(degrees_of_freedom / 2) - math.log(degrees_of_freedom * math.pi) / 2
    # The tail is convex and the normal's quantile is too small, so Newton's steps only rise.
    while True:
        density = math.exp(log_peak - power * math.log1p(t * t / degrees_of_freedom))
        step = (t_p_value(t, degrees_of_freedom) - alpha) / (2 * density)
        t += step
        if step < 1e-6 * t:
            return t


def sign_test_p_value(wins: float, losses: float) -> float:
    """Returns the exact two-sided p-value of the sign test. The counts need not be whole."""
    fewer, more = sorted((wins, losses))
    return min(2 * _incomplete_beta(more, fewer + 1, 0.5), 1) if more else 1.0


def _incomplete_beta(a: float, b: float, x: float) -> float:
    """The regularised incomplete beta function, by a continued fraction that converges quickly below the mean."""
    if not 0 < x < 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - _incomplete_beta(b, a, 1 - x)
    above, below = 1.0, 1 / (1 - (a + b) * x / (a + 1))
    fraction = below
    for m in range(1, 100_000):
        even = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        for term in (even, odd):
            above, below = (1 + term / above) or 1e-300, 1 / ((1 + term * below) or 1e-300)
            fraction *= above * below
        if abs(above * below - 1) < 1e-14:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) * fraction / a
