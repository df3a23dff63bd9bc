"""A value with its uncertainty, and the kinds of interval.

Each function takes floats, or arrays with one entry per class. NaN stands for undefined.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Array, Real, dot

# Below this, a variance is only rounding residue.
_NO_VARIANCE = 1e-26
# Dividing it by 0 gives infinity, where a Python float would raise.
_ONE = np.float64(1)


class Estimate(NamedTuple):
    value: Real
    std_error: Real = np.nan
    low: Real = np.nan
    high: Real = np.nan
    error_bound: Real = 0.0
    reason: str = ""  # why the value is undefined, where it is

    def scaled(self, factor: float, shift: float) -> "Estimate":
        low, high = (self.low, self.high) if factor > 0 else (self.high, self.low)
        return Estimate(
            self.value * factor + shift,
            self.std_error * abs(factor),
            low * factor + shift,
            high * factor + shift,
            self.error_bound * abs(factor),
            self.reason,
        )

    def unless(self, reason: str) -> "Estimate":
        return Estimate(*self[:5], reason)


class Undefined(Exception):
    """These rows cannot give the metric; the message says why."""


def wilson(share: Real, variance: Real, rows: Real, z: float) -> Estimate:
    """For a value from 0 to 1: Wilson's interval, at the number of rows that would give a proportion this variance.

    Where the variance is 0 it says nothing, and `rows` stands in.
    """
    share = _at_most(_at_least(share, 0.0), 1.0)
    spread = share * (1 - share)
    pull = z * z * _either((variance > _NO_VARIANCE) & (spread > 0), variance / spread, _ONE / rows)
    centre, half = share + pull / 2, (pull * (spread + pull / 4)) ** 0.5
    low = _at_most(_at_least((centre - half) / (1 + pull), 0.0), share)
    return Estimate(share, np.sqrt(variance), low, _at_least(_at_most((centre + half) / (1 + pull), 1.0), share))


def wilson_with_surprises(share: Real, variance: Real, steps: Array, each: float, rows: Real, z: float) -> Estimate:
    """Outcomes that are rare or unseen show too little variance, so `each` of a row is added for every one of them.

    `steps` is how far a whole row of each would move the value.
    """
    widened = variance + each * dot(steps, steps)
    if widened > _NO_VARIANCE:
        rows = max(share * (1 - share), min(each * np.abs(steps).sum(), 0.25)) / widened
    return wilson(share, 0.0, rows, z)._replace(std_error=np.sqrt(variance))


def proportion(hits: Real, misses: Real, z: float) -> Estimate:
    """hits / (hits + misses), each given as its weight, its squared weight, and what one more such row might weigh.

    The interval is Wilson's on each side's effective rows, taken back to weights. The one more row keeps it honest
    where the heavy rows are rare, or have not come yet; with equal weights it changes nothing.
    """
    total = hits[0] + misses[0]
    share, rest = hits[0] / total, misses[0] / total
    std_error = np.sqrt(hits[1] * rest**2 + misses[1] * share**2) / total
    per_hit, per_miss = ((squared + more * more) / (weight + more) for weight, squared, more in (hits, misses))
    rows = hits[0] / per_hit + misses[0] / per_miss
    even = wilson(hits[0] / per_hit / rows, 0.0, rows, z)
    low, high = (end * per_hit / (end * per_hit + (1 - end) * per_miss) for end in (even.low, even.high))
    return Estimate(share, std_error, _at_most(low, share), _at_least(high, share))


def on_logit_scale(share: Real, variance: Real, rows: Real, z: float) -> Estimate:
    """For an area under a curve. A perfect one has no variance, and gets Wilson's interval on `rows`."""
    perfect = wilson(share, 0.0, rows, z)
    share, std_error = perfect.value, np.sqrt(variance)
    # Ranks of a good model are skewed, which leaves about a third of the degrees of freedom.
    odds = np.exp(_student(z, rows / 3) * std_error / (share * (1 - share)))
    usable = (variance > _NO_VARIANCE) & (share > 0) & (share < 1)
    low = _either(usable, share / (share + (1 - share) * odds), perfect.low)
    high = _either(usable, share / (share + (1 - share) / odds), perfect.high)
    return Estimate(share, std_error, low, high)


def on_log_scale(mean: Real, variance: Real, z: float) -> Estimate:
    """For a mean of losses, which cannot be negative and is skewed upwards."""
    std_error = np.sqrt(variance)
    # The variance of gamma-like losses is known to a third as many degrees of freedom as this ratio.
    factor = np.exp(_student(z, (mean / std_error) ** 2 / 3) * std_error / mean) if mean > 0 else 1 + std_error
    return Estimate(mean, std_error, mean / factor, mean * factor)


def symmetric(mean: Real, variance: Real, z: float) -> Estimate:
    std_error = np.sqrt(variance)
    return Estimate(mean, std_error, mean - z * std_error, mean + z * std_error)


def _student(z: float, freedom: Real) -> Real:
    """Close to Student's quantile, for a variance that is itself an estimate."""
    return z * (1 + (z * z + 1) / (4 * _at_least(freedom, 1.0)))


# NumPy's own functions take ten times as long on one number, and a report calls them hundreds of times.
def _at_least(value: Real, floor: Real) -> Real:
    return np.maximum(value, floor) if type(value) is np.ndarray else np.float64(max(value, floor))


def _at_most(value: Real, cap: Real) -> Real:
    return np.minimum(value, cap) if type(value) is np.ndarray else np.float64(min(value, cap))


def _either(condition: Real, value: Real, otherwise: Real) -> Real:
    return np.where(condition, value, otherwise) if type(condition) is np.ndarray else value if condition else otherwise
