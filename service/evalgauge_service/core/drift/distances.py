"""How far one weighted sample lies from another, and how much of that chance can explain."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Array, dot
from ..numeric.distributions import two_sided_z
from ..numeric.intervals import Estimate
from ..summary.confusion import Confusion
from ..summary.sketch import Sketch

_DECILES = np.arange(1, 10) / 10
_MUCH_TIED = 0.05
_SMALLEST_SHARE = 1e-4
# Near 0, the Jensen-Shannon divergence in bits is this much of PSI.
_JS_PER_PSI = 1 / (8 * math.log(2))
# With a few rows in each bin, chance gives somewhat more than the chi-squared law says.
_THIN_BINS = 1.25


class Histogram(NamedTuple):
    """The share of a sample's weight in each bin."""

    shares: Array
    errors: Array  # how far each share can be off, because it was read from a sketch
    rows: float  # independent rows that would say as much


class Pair(NamedTuple):
    """A window's distribution beside its reference's, in the same bins."""

    weight: float  # of the window
    window: Histogram
    reference: Histogram
    largest_gap: float = math.nan  # between the distribution functions, where values have an order
    gap_error: float = 0.0


def pair_values(window: Sketch, reference: Sketch, independence: Sequence[float] = (1, 1)) -> Pair:
    """Bins numbers by the reference's deciles. `independence` is each side's share of rows that are independent."""
    edges = np.unique(reference.quantile(_DECILES))
    at_edge = reference.weight_at_or_above(edges) - reference.weight_above(edges)
    # A much-tied value gets a bin to itself, or it would hide the values below it.
    edges = np.union1d(edges, np.nextafter(edges[at_edge >= _MUCH_TIED * reference.weight], -np.inf))
    sides = [histogram(side, edges, share) for side, share in zip((window, reference), independence, strict=True)]
    gap_error = sum(float(side.errors.max()) for side in (window, reference) if side.errors is not None)
    return Pair(window.weight, sides[0], sides[1], _largest_gap(window, reference), gap_error)


def histogram(sketch: Sketch, edges: Array, independence: float) -> Histogram:
    """Bins a sketch. The bins are closed on the right."""
    ends = sketch.values.searchsorted(edges, "right")
    from_top = sketch.weight_from(np.concatenate([[0], ends, [len(sketch.values)]]))
    errors = np.zeros(len(from_top))
    if sketch.errors is not None:
        errors[1:-1] = sketch.errors.take(ends - 1) * (ends > 0)
    shares = (from_top[:-1] - from_top[1:]) / from_top[0]
    return Histogram(shares, errors[:-1] + errors[1:], max(sketch.effective_rows * independence, 1))


def pair_classes(window: Confusion, reference: Confusion, classes: Sequence[str]) -> Pair:
    """Bins by class. Each side's totals are the diagonal of a confusion matrix."""

    def by_class(totals: Confusion) -> Histogram:
        weight, squared = totals.sums.sum(1)
        shares = np.bincount(totals.over(classes).labels, totals.sums[0], len(classes)) / weight
        return Histogram(shares, np.zeros(len(classes)), weight**2 / squared)

    return Pair(window.sums[0].sum(), by_class(window), by_class(reference))


def pair_flags(window: Array, reference: Array) -> Pair:
    """Bins by a flag. Each side has the sums of w and of w², over the rows without the flag and with it."""
    sides = [Histogram(w / w.sum(), np.zeros(2), w.sum() ** 2 / squared.sum()) for w, squared in (window, reference)]
    return Pair(window[0].sum(), sides[0], sides[1], abs(sides[0].shares[1] - sides[1].shares[1]))


def psi(pairs: Sequence[Pair], confidence: float) -> Estimate:
    """The population stability index. Like the other two measures, it is a mean over the pairs by their weight."""
    return _divergence(pairs, confidence, _psi_terms, 1)


def jensen_shannon(pairs: Sequence[Pair], confidence: float) -> Estimate:
    """The Jensen-Shannon distance, which is the root of the divergence in bits."""
    divergence = _divergence(pairs, confidence, _js_terms, _JS_PER_PSI)
    value, low, high = (math.sqrt(min(end, 1)) for end in (divergence.value, divergence.low, divergence.high))
    bound = divergence.error_bound
    bound = max(math.sqrt(divergence.value + bound) - value, value - math.sqrt(max(divergence.value - bound, 0)))
    return Estimate(value, math.nan, low, high, bound if divergence.error_bound else 0.0)


def kolmogorov_smirnov(pairs: Sequence[Pair], confidence: float) -> Estimate:
    shares = _pair_weights(pairs)
    value = dot(shares, np.array([pair.largest_gap for pair in pairs]))
    noise = np.array([1 / pair.window.rows + 1 / pair.reference.rows for pair in pairs])
    margin = dot(shares, np.sqrt(noise * math.log(2 / (1 - confidence)) / 2))
    bound = dot(shares, np.array([pair.gap_error for pair in pairs]))
    return Estimate(value, math.nan, max(value - margin - bound, 0), min(value + margin + bound, 1), bound)


def _divergence(
    pairs: Sequence[Pair], confidence: float, terms: Callable[[Array, Array, Pair], Array], scale: float
) -> Estimate:
    """Estimates a sum of terms by bin. It is a scaled noncentral chi-squared, so its root is nearly normal."""
    shares = _pair_weights(pairs)
    values, bounds = np.array([_sum_of_terms(pair, terms) for pair in pairs]).T
    value = max(dot(shares, values), 0)
    degrees_of_freedom = np.array([np.count_nonzero(pair.window.shares + pair.reference.shares) - 1 for pair in pairs])
    window_noise = scale * shares / [pair.window.rows for pair in pairs]
    reference_noise = scale * shares / [pair.reference.rows for pair in pairs]
    by_chance = dot(np.maximum(degrees_of_freedom, 1), window_noise + reference_noise)
    margin = two_sided_z(confidence) * math.sqrt(window_noise.max() + reference_noise.sum())
    # A sketch's errors can only add to a small distance, and with many rows they outweigh chance.
    bound = dot(shares, bounds)
    low = max(max(math.sqrt(max(value - bound, 0)) - margin, 0) ** 2 - _THIN_BINS * by_chance, 0)
    return Estimate(value, math.nan, low, (math.sqrt(value + bound) + margin) ** 2, bound)


def _sum_of_terms(pair: Pair, terms: Callable[[Array, Array, Pair], Array]) -> tuple[float, float]:
    """Returns the sum and its error bound. Each term grows as its two shares move apart."""
    window, reference = pair.window, pair.reference
    value = float(terms(window.shares, reference.shares, pair).sum())
    if not (window.errors.any() or reference.errors.any()):
        return value, 0.0
    lows, highs = ([(side.shares + sign * side.errors).clip(0, 1) for side in (window, reference)] for sign in (-1, 1))
    corners = np.array([terms(lows[0], highs[1], pair), terms(highs[0], lows[1], pair)])
    least = corners.min(0) * ((lows[0] > highs[1]) | (lows[1] > highs[0]))
    return value, max(corners.max(0).sum() - value, value - least.sum())


def _psi_terms(window: Array, reference: Array, pair: Pair) -> Array:
    """Counts an empty bin as half a row, within limits, so that neither much nor little traffic raises the sum."""
    floor = min(_SMALLEST_SHARE, 10 * _SMALLEST_SHARE / len(window))
    filled = [
        np.maximum(np.where(shares > 0, shares, np.minimum(0.5 / rows, other)), floor)
        for shares, other, rows in ((window, reference, pair.window.rows), (reference, window, pair.reference.rows))
    ]
    return np.asarray((filled[0] - filled[1]) * np.log(filled[0] / filled[1]))


def _js_terms(window: Array, reference: Array, pair: Pair) -> Array:
    both = np.array([window, reference])
    ratios = np.divide(both, both.mean(0), out=np.ones_like(both), where=both > 0)
    return np.asarray((both * np.log2(ratios)).mean(0))


def _pair_weights(pairs: Sequence[Pair]) -> Array:
    weights = np.array([pair.weight for pair in pairs])
    return np.asarray(weights / weights.sum())


def _largest_gap(*sides: Sketch) -> float:
    """The gap is largest just before or after a step of either side, so the smaller side's steps are enough."""
    first, second = sorted(sides, key=lambda side: len(side.values))
    steps = first.values
    ends = [np.array([side.values.searchsorted(steps, end) for end in ("left", "right")]) for side in (first, second)]
    gaps = first.weight_from(ends[0]) / first.weight - second.weight_from(ends[1]) / second.weight
    return min(float(np.abs(gaps).max()), 1)
