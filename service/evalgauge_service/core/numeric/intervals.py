"""A value with its uncertainty, and the kinds of confidence interval.

Each function takes floats or arrays. NaN stands for undefined.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .arrays import ONE, Array, Numeric, at_least, at_most, if_else, inner

# Below this, a variance is only rounding residue.
_NO_VARIANCE = 1e-26
# A sum of shares may miss 0 or 1 by this much.
_ROUNDING = 1e-13


class Estimate(NamedTuple):
    value: Numeric
    std_error: Numeric = np.nan
    low: Numeric = np.nan
    high: Numeric = np.nan
    error_bound: Numeric = 0.0  # how far the value can be off because it was read from a compressed sketch
    reason: Any = ""  # why the value is undefined, where it is; a stack may have an array of reasons

    def numbers(self) -> tuple[Numeric, Numeric, Numeric, Numeric, Numeric]:
        """Returns every field but the reason."""
        return self[:5]

    def scaled(self, factor: float, shift: float) -> "Estimate":
        low, high = (self.low, self.high) if factor > 0 else (self.high, self.low)
        value, low, high = self.value * factor + shift, low * factor + shift, high * factor + shift
        return Estimate(value, self.std_error * abs(factor), low, high, self.error_bound * abs(factor), self.reason)

    def with_reason(self, reason: Any) -> "Estimate":
        """Sets the reason that is given wherever the value is NaN."""
        return Estimate(self.value, self.std_error, self.low, self.high, self.error_bound, reason)


class Tally(NamedTuple):
    """The total weight of the rows that had one outcome."""

    weight: Numeric
    squared_weight: Numeric
    next_weight: Numeric  # what one more such row might weigh

    def plus(self, other: "Tally") -> "Tally":
        weight, squared_weight = self.weight + other.weight, self.squared_weight + other.squared_weight
        return Tally(weight, squared_weight, at_least(self.next_weight, other.next_weight))


class Undefined(Exception):
    """These rows cannot give the metric; the message says why."""


def if_else_estimate(condition: Numeric, one: Callable[[], Estimate], other: Callable[[], Estimate]) -> Estimate:
    """Takes `one` where the condition holds, and `other` elsewhere. For a single number, only one of them is called."""
    if type(condition) is not np.ndarray:
        return one() if condition else other()
    return Estimate(*(np.where(condition, *pair) for pair in zip(one().numbers(), other().numbers(), strict=True)))


def wilson(share: Numeric, variance: Numeric, rows: Numeric, z: float) -> Estimate:
    """Wilson's interval for a value from 0 to 1, at the number of rows that would give a proportion this variance.

    A variance of 0 says nothing, and `rows` then stands in for that number.
    """
    share = at_most(at_least(ONE * share))
    spread = share * (1 - share)
    rows = if_else((variance > _NO_VARIANCE) & (spread > 0), spread / variance, rows)
    return Estimate(share, np.sqrt(variance), *_wilson_ends(share, rows, z))


def wilson_with_pseudo_counts(
    share: Numeric, variance: Numeric, steps: Array, pseudo_count: float, rows: Numeric, z: float
) -> Estimate:
    """Wilson's interval, with `pseudo_count` rows added for each outcome, since rare ones show too little variance.

    `steps` is how far a whole row of each outcome would move the value.
    """
    share = at_most(at_least(share))
    widened = variance + pseudo_count * inner(steps, steps)
    spread = at_least(share * (1 - share), at_most(pseudo_count * np.abs(steps).sum(0), 0.25))
    rows = if_else(widened > _NO_VARIANCE, spread / widened, rows)
    return Estimate(share, np.sqrt(variance), *_wilson_ends(share, rows, z))


def proportion(hits: Tally, misses: Tally, z: float) -> Estimate:
    """Estimates hits / (hits + misses).

    The interval is Wilson's on each side's effective rows, taken back to weights. One more row of each kind keeps it
    honest where the heavy rows are rare, or have not come yet; with equal weights it changes nothing.
    """
    (hit, squared_hit, next_hit), (miss, squared_miss, next_miss) = hits, misses
    total = hit + miss
    share, rest = hit / total, miss / total
    std_error = np.sqrt(squared_hit * rest * rest + squared_miss * share * share) / total
    per_hit = (squared_hit + next_hit * next_hit) / (hit + next_hit)
    per_miss = (squared_miss + next_miss * next_miss) / (miss + next_miss)
    even_hits = hit / per_hit
    rows = even_hits + miss / per_miss
    heavier = per_miss / per_hit
    low, high = _wilson_ends(even_hits / rows, rows, z)
    low, high = low / (low + (ONE - low) * heavier), high / (high + (ONE - high) * heavier)
    return Estimate(share, std_error, at_most(low, share), at_least(high, share))


def on_logit_scale(share: Numeric, variance: Numeric, rows: Numeric, z: float) -> Estimate:
    """The interval of an area under a curve. A perfect area has no variance, and gets Wilson's interval on `rows`."""
    share, std_error = at_most(at_least(share)), np.sqrt(variance)
    rest = ONE - share
    # Ranks of a good model are skewed, which leaves about a third of the degrees of freedom.
    odds = np.exp(_student(z, rows / 3) * std_error / (share * rest))
    usable = (variance > _NO_VARIANCE) & (share * rest > _ROUNDING)
    wilson_low, wilson_high = _wilson_ends(share, rows, z)
    low = if_else(usable, share / (share + rest * odds), wilson_low)
    high = if_else(usable, share / (share + rest / odds), wilson_high)
    return Estimate(share, std_error, low, high)


def on_log_scale(mean: Numeric, variance: Numeric, z: float) -> Estimate:
    """The interval of a mean of losses, which cannot be negative and is skewed upwards."""
    std_error = np.sqrt(variance)
    # The variance of gamma-like losses is known to a third as many degrees of freedom as this ratio.
    factor = if_else(mean > 0, np.exp(_student(z, (mean / std_error) ** 2 / 3) * std_error / mean), 1 + std_error)
    return Estimate(mean, std_error, mean / factor, mean * factor)


def symmetric(mean: Numeric, variance: Numeric, z: float) -> Estimate:
    std_error = np.sqrt(variance)
    return Estimate(mean, std_error, mean - z * std_error, mean + z * std_error)


def _wilson_ends(share: Numeric, rows: Numeric, z: float) -> tuple[Numeric, Numeric]:
    """The ends are the roots of a quadratic. Each is in a form that cannot cancel, or pass 0, 1 or `share`."""
    pull, rest = ONE * z * z / 2 / rows, ONE - share
    margin = pull + np.sqrt(pull * (2 * share * rest + pull))
    return share * (share / (share + margin)), at_least(ONE - rest * (rest / (rest + margin)), share)


def _student(z: float, degrees_of_freedom: Numeric) -> Numeric:
    """Approximates Student's quantile, for a variance that is itself an estimate."""
    return z * (1 + (z * z + 1) / (4 * at_least(degrees_of_freedom, ONE)))
