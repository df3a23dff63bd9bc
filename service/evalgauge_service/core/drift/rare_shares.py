"""Drift in a small share of the rows: a rare class, the rows that a model flags, or a tail of its outputs.

PSI weighs a change by the rows it touches. A fraud model that stops flagging its 0.5% of rows barely moves it, so such
shares are compared with the reference by their ratio instead.
"""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ..errors import quote
from ..numeric.arrays import Array
from ..numeric.distributions import two_sided_z
from ..summary.sketch import Sketch
from .distances import Histogram, Pair, histogram

LARGE_RATIO = 2
# This is for a tail, or one of many classes. An ordinary shift with a PSI of 0.25 changes a tail about this much.
VERY_LARGE_RATIO = 5
MANY_CLASSES = 10
# A share under this lies inside the first or last decile, where PSI sees nothing.
_RARE = 0.1
_RARE_END_TAILS = (0.01, 0.001)
_TAIL = 0.01


class Subset(NamedTuple):
    """Some rows whose share is watched."""

    title: str  # completes "Among the predictions, ... are 2%"
    large_ratio: float
    class_name: str | None = None


class RareShares(NamedTuple):
    """The watched subsets' shares on both sides. Subsets may overlap, so the shares need not add up to 1."""

    subsets: Sequence[Subset]
    window: Histogram
    reference: Histogram


_NO_BINS = Histogram(np.zeros(0), np.zeros(0), 1)
NONE = RareShares([], _NO_BINS, _NO_BINS)


class Change(NamedTuple):
    view: str
    subset: Subset
    share: float
    reference_share: float


def of_classes(pair: Pair, names: Sequence[str]) -> RareShares:
    """Watches each class of a pair whose bins are these classes."""
    ratio = LARGE_RATIO if len(names) <= MANY_CLASSES else VERY_LARGE_RATIO
    subsets = [Subset(f"rows of class {quote(name)}", ratio, name) for name in names]
    return RareShares(subsets, pair.window, pair.reference)


def of_flags(pair: Pair, name: str) -> RareShares:
    """Watches the rows without one class of a multilabel task, and those with it."""
    subsets = [Subset(f"rows {word} the class", LARGE_RATIO, name) for word in ("without", "with")]
    return RareShares(subsets, pair.window, pair.reference)


def of_scores(window: Sketch, reference: Sketch, flagged: float) -> RareShares:
    """Watches one tail of a classifier's scores: the one on the side of its rarer decision.

    `flagged` is the share of the reference that was predicted positive.
    """
    is_upper, rarer = flagged <= 0.5, min(flagged, 1 - flagged)
    tails = [(_tail(share, is_upper), share, is_upper) for share in _RARE_END_TAILS if rarer < _RARE]
    if rarer > 0:
        title = f"scores {'high' if is_upper else 'low'} enough for the rarer decision"
        tails.append((Subset(title, LARGE_RATIO), rarer, is_upper))
    return _of_tails(window, reference, tails, (1, 1))


def of_numbers(window: Sketch, reference: Sketch, independence: Sequence[float]) -> RareShares:
    return _of_tails(window, reference, [(_tail(_TAIL, it), _TAIL, it) for it in (False, True)], independence)


def largest_change(by_view: dict[str, list[tuple[float, RareShares]]], confidence: float) -> Change | None:
    """Finds the largest change that reaches its subset's ratio and is beyond chance. Shares come with their weight."""
    pooled = {view: _pooled(windows) for view, windows in by_view.items()}
    tests = sum(len(shares.subsets) for shares in pooled.values())
    critical = two_sided_z(1 - (1 - confidence) / max(tests, 1)) ** 2
    changes = []
    for view, (subsets, window, reference) in pooled.items():
        # Whatever the sketches' errors could explain is taken off.
        towards = np.sign(reference.shares - window.shares)
        now, usual = window.shares + towards * window.errors, reference.shares - towards * reference.errors
        ratios = np.where(towards > 0, usual / now, now / usual)
        evidence = _likelihood_ratio(np.array([now, usual]), np.array([[window.rows], [reference.rows]]))
        are_changed = (ratios >= [subset.large_ratio for subset in subsets]) & (evidence > critical)
        for position in are_changed.nonzero()[0]:
            change = Change(view, subsets[position], window.shares[position], reference.shares[position])
            # A decision or a class says more than a tail does.
            changes.append(((-subsets[position].large_ratio, ratios[position]), change))
    return max(changes, key=itemgetter(0))[1] if changes else None


def _tail(share: float, is_upper: bool) -> Subset:
    end = "highest" if is_upper else "lowest"
    return Subset(f"values like the reference's {end} {share * 100:g}%", VERY_LARGE_RATIO)


def _of_tails(
    window: Sketch, reference: Sketch, tails: Sequence[tuple[Subset, float, bool]], independence: Sequence[float]
) -> RareShares:
    """Measures tails. A tail is the reference's last values that hold at most its share, or else its very last."""
    distinct = reference.distinct()
    up_to = distinct.point_weights().cumsum() / distinct.weight
    edges = []
    for _, share, is_upper in tails:
        if is_upper:
            first = distinct.values.take(up_to.searchsorted(1 - share - 1e-9) + 1, mode="clip")
            edges.append(np.nextafter(first, -np.inf))
        else:
            edges.append(distinct.values.take(up_to.searchsorted(share + 1e-9) - 1, mode="clip"))

    def shares_in(sketch: Sketch, independent: float) -> Histogram:
        halves = [histogram(sketch, np.array([edge]), independent) for edge in edges]
        shares = [half.shares[int(is_upper)] for half, (_, _, is_upper) in zip(halves, tails, strict=True)]
        return Histogram(np.array(shares), np.array([half.errors[0] for half in halves]), halves[0].rows)

    return RareShares([tail[0] for tail in tails], *map(shares_in, (window, reference), independence))


def _pooled(windows: Sequence[tuple[float, RareShares]]) -> RareShares:
    """Pools the windows, and mixes their references in the same proportions."""
    if len(windows) == 1:
        return windows[0][1]
    positions: dict[Subset, int] = {}
    index = np.array([positions.setdefault(it, len(positions)) for _, rare in windows for it in rare.subsets], np.intp)
    weights = np.array([weight for weight, _ in windows])
    weights = weights / weights.sum()

    def mixed(sides: list[Histogram]) -> Histogram:
        each = weights.repeat([len(side.shares) for side in sides])
        shares = np.bincount(index, each * np.concatenate([side.shares for side in sides]))
        errors = np.bincount(index, each * np.concatenate([side.errors for side in sides]))
        return Histogram(shares, errors, 1 / np.sum(weights**2 / [side.rows for side in sides]))

    return RareShares(
        list(positions), mixed([it.window for _, it in windows]), mixed([it.reference for _, it in windows])
    )


def _likelihood_ratio(shares: Array, rows: Array) -> Array:
    """Returns the G statistic of two samples' shares, which holds up with a handful of rows in the subset."""
    common = (shares * rows).sum(0) / rows.sum()
    terms = [
        observed * np.log(observed / expected) for observed, expected in ((shares, common), (1 - shares, 1 - common))
    ]
    return np.asarray(2 * np.nansum(np.array(terms) * rows, (0, 1)))
