"""Takes rows out of a summary again, which is how a correction reaches rows that are already summarised.

Subtraction can cancel most of a float's digits, so it also says how many bits of precision it lost. Where it cannot
give the right result at all, that number is infinite, and the remaining rows must be summarised anew.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..numeric.arrays import ONE, Array, Numeric, run_lengths, run_starts
from ..numeric.row_groups import Pooling
from . import keys, stacks
from .compression import narrowed
from .confusion import Confusion, ConfusionStack
from .moments import CentredMoments, Moments, Welford
from .sketch import steps_of
from .sketch_stack import SketchStack
from .summary import UNCOVERED, Maximum, Summary, Sums, key_named, rows_to_cover

# A difference under this share of its terms may be nothing but their rounding.
_ROUNDING = 2.0**-44
_LARGEST_EXACT = 2.0**53
# Flags, shares and counts per row lie within this range, if they are not 0. Beside them, rounding hides nothing.
_MODERATE = 2.0**-14, 2.0**10


class _Impossible(Exception):
    """The summary does not hold enough to give that of the remaining rows."""


def subtract(summary: Summary, removed: Summary) -> tuple[Summary, float]:
    """Returns the summary without some of its rows, and the bits of precision lost.

    `removed` must be exact, and made by the same function. If the bits are infinite, the summary comes back unchanged.
    """
    if not removed:
        return summary, 0.0
    rows = summary.count(keys.ROWS) - removed.count(keys.ROWS)
    if rows == 0:
        skipped = summary.count(keys.INVALID_ROWS) - removed.count(keys.INVALID_ROWS)
        return keys.INVALID_ROWS.of(Sums(skipped)) if skipped else Summary(), 0.0
    if rows > 0:
        left, bits = subtract_stacks(stacks.stack_of_one(summary), stacks.stack_of_one(removed))
        if bits < math.inf:
            return stacks.summary_at(left, 0), bits
    return summary, math.inf


@np.errstate(all="ignore")
def subtract_stacks(stack: Summary, removed: Summary) -> tuple[Summary, float]:
    """Subtracts summary by summary. Each must have rows left. The result has the same entries, even if empty."""
    subtraction = _Subtraction()
    try:
        # There is no telling whether an entry that covers only some rows covers these.
        _require(not stacks.holds_anything(stack.branch(UNCOVERED)))
        _require(not any(np.any(rows_to_cover(name, removed)) for name in stack.tree if name not in removed.tree))
        left = Summary(subtraction.of_trees(stack.tree, removed.tree, is_root=True))
        _require(all(np.all(left.count(key) > 0) for key in (keys.WEIGHT, keys.SQUARED_WEIGHT) if key in left))
        for name, node in left.tree.items():
            if type(node) is Maximum:
                suffices = key.bound_suffices if (key := key_named(name)) else None
                _require((node.ties > 0) | (node.value == -np.inf) | (suffices(left) if suffices else False))
    except _Impossible:
        return stack, math.inf
    return left, math.log2(subtraction.worst_ratio)


def _require(condition: Numeric) -> None:
    if not np.all(condition):
        raise _Impossible


class _Subtraction:
    """Subtracts stacks of accumulators, and keeps the worst ratio of a number's size before to its size after."""

    def __init__(self) -> None:
        self.worst_ratio = 1.0

    def of_trees(self, tree: dict[str, Any], removed: dict[str, Any], is_root: bool = False) -> dict[str, Any]:
        left = dict(tree)
        for name, node in removed.items():
            if is_root and name == keys.CALIBRATION.name and name in tree:
                left[name] = self._of_calibration(tree[name], node)
            elif name in tree:
                left[name] = self._of_nodes(tree[name], node)
            else:
                _require(not stacks.holds_anything({name: node}))
        return left

    def _of_nodes(self, node: Any, removed: Any) -> Any:
        kind = type(node)
        if kind is dict:
            return self.of_trees(node, removed)
        if kind is Sums:
            return Sums(self._difference(node.values, removed.values))
        if kind is Maximum:
            _require(removed.value <= node.value)
            return Maximum(node.value, np.maximum(node.ties - removed.ties * (removed.value == node.value), 0))
        if kind is Moments:
            return self._of_moments(node, removed)
        if kind is CentredMoments:
            left = CentredMoments(node.centre, self._of_moments(node.moments, removed.around(node.centre)))
            centre = left.centre + left.moments.mean[0]
            return CentredMoments(centre, left.around(centre))
        return self._of_matrices(node, removed) if kind is ConfusionStack else self._of_sketches(node, removed)

    def _note(self, before: Array, after: Array, counts: Numeric) -> None:
        """Notes the loss of precision in the entries for which `counts` holds."""
        ratio = float(np.max(np.abs(before / after), where=counts, initial=1))
        _require(ratio * _ROUNDING < 1)
        self.worst_ratio = max(self.worst_ratio, ratio)

    def _difference(self, before: Array, removed: Array) -> Array:
        """Whole numbers lose nothing. Nor does a sum that loses all of its terms, and so comes to exactly 0."""
        after: Array = before - removed
        is_whole = (before == np.rint(before)) & (after == np.rint(after)) & (np.abs(before) < _LARGEST_EXACT)
        if not is_whole.all():
            self._note(before, after, ~is_whole & (after != 0) & (removed != 0))
        return after

    def _weights_left(self, weights: Array, removed: Array) -> Array:
        after = self._difference(weights, removed)
        _require(after >= 0)
        return after

    def _of_calibration(self, tree: dict[str, Any], removed: dict[str, Any]) -> dict[str, Any]:
        """A bin's other sums are read as shares of its weight, so only that one's precision counts."""
        is_used = self._weights_left(tree["bins"].values[0], removed["bins"].values[0]) > 0
        left = {name: (before, before - removed[name].values) for name, (before,) in tree.items()}
        return {
            name: Sums(np.where(is_used & (np.abs(after) > _ROUNDING * np.abs(before)), after, 0))
            for name, (before, after) in left.items()
        }

    def _of_moments(self, moments: Moments, removed: Moments) -> Moments:
        weight = self._weights_left(moments.plain.weight, removed.plain.weight)
        plain = self._of_states(moments.plain, removed.plain, weight)
        if moments.squared is moments.plain and removed.squared is removed.plain:
            return Moments(plain, plain)
        squared_weight = self._weights_left(
            moments.squared.weight * (weight > 0), removed.squared.weight * (weight > 0)
        )
        _require((squared_weight > 0) == (weight > 0))
        return Moments(plain, self._of_states(moments.squared, removed.squared, squared_weight))

    def _of_states(self, state: Welford, removed: Welford, weight: Array) -> Welford:
        """Runs Chan's formula backwards."""
        has_rows = weight > 0
        is_changed = has_rows & (removed.weight > 0)
        share = np.where(is_changed, removed.weight / weight, 0)
        offset = np.where(is_changed, removed.mean - state.mean, 0)
        mean = state.mean - share * offset
        squares = state.squares - removed.squares - state.products(share * state.weight * offset, offset)

        # The rounding of the means reaches the squares too.
        size = np.abs(state.mean) + share * (np.abs(state.mean) + np.abs(removed.mean))
        before, after = _diagonal(state.squares), _diagonal(squares)
        noise = _ROUNDING * (before + state.weight * size * (share * np.abs(offset) + _ROUNDING * size))
        # Rows that are all the same leave only rounding. So do far smaller rows, but then the mean shows the loss.
        is_constant = is_changed & (np.abs(after) <= noise)
        _require(~(after < -noise) | ~is_changed)
        self._note(before, after, is_changed & ~is_constant & np.isfinite(before))
        leaving = np.sqrt(np.square(removed.mean) + _diagonal(removed.squares) / removed.weight)
        is_moderate = (leaving <= _MODERATE[1]) & (np.maximum(leaving, np.abs(np.rint(mean))) >= _MODERATE[0])
        is_whole = is_constant & is_moderate & (np.abs(mean - np.rint(mean)) <= _ROUNDING * size)
        # A mean near 0 loses nothing if the rows lie far from it.
        spread = np.sqrt(np.square(mean) + np.where(is_constant, 0, after) / weight)
        terms = np.abs(state.mean) + share * np.abs(offset)
        self._note(terms, spread, is_changed & ~is_whole & (terms > 0) & np.isfinite(before))
        # What was NaN or infinite may have been so only for the rows that leave.
        _require(np.isfinite(removed.mean) & np.isfinite(_diagonal(removed.squares)))
        varies = has_rows & ~is_constant
        mean = np.where(has_rows, np.where(is_whole, np.rint(mean) + 0.0, mean), 0)
        return Welford(weight, mean, np.where(state.products(varies, varies), squares, 0))

    def _of_matrices(self, stack: ConfusionStack, removed: ConfusionStack) -> ConfusionStack:
        # The removed sums go in rows of their own, so that adding up lines up the cells of the two.
        def padded(matrices: ConfusionStack, is_removed: bool) -> ConfusionStack:
            sums = np.zeros((2, *matrices.cells.sums.shape))
            sums[int(is_removed)] = matrices.cells.sums
            return ConfusionStack(matrices.cells._replace(sums=sums.reshape(4, -1)), matrices.bounds)

        pooling = Pooling([np.arange(len(stack))] * 2, len(stack))
        both = ConfusionStack.pooled([padded(stack, False), padded(removed, True)], pooling)
        _, labels, predictions, sums = both.cells
        kept = (self._weights_left(sums[0], sums[2]) > 0).nonzero()[0]
        sums = sums.take(kept, 1)
        left = np.array([sums[0] - sums[2], self._difference(sums[1], sums[3])])
        _require(left > 0)
        # The stack's own classes come first, and the remaining cells use no others.
        cells = Confusion(stack.classes, labels.take(kept), predictions.take(kept), left)
        return ConfusionStack(cells, kept.searchsorted(both.bounds), stack.listed)

    def _of_sketches(self, stack: SketchStack, removed: SketchStack) -> SketchStack:
        if not len(removed.values):
            return stack
        _require(removed.errors is None)
        _require((stack.lengths > 0) | (removed.lengths == 0))
        if stack.weights is None and removed.weights is None:
            return _without_values(stack, removed)
        stack, removed = stack.distinct(), removed.distinct()
        groups, leaving = stack.groups, removed.groups
        # A value between two points was counted from the upper one on, so its weight comes off there.
        index = stack.search(removed.values, leaving)
        _require(index < leaving.for_rows(stack.bounds[1:]))
        is_inside, is_compressed = stack.values.take(index) != removed.values, stack.is_compressed
        _require(~is_inside | (leaving.for_rows(is_compressed) & (index > leaving.for_rows(stack.bounds[:-1]))))
        lost = np.bincount(index, removed.point_weights(), len(stack.values))
        weights = stack.point_weights() - lost
        exact = index[~leaving.for_rows(is_compressed)]
        self._weights_left(stack.point_weights().take(exact), lost.take(exact))
        errors = None
        if stack.errors is not None and is_compressed.any():
            weight = self._weights_left(stack.weight * is_compressed, removed.weight * is_compressed)
            inside = np.bincount(index[is_inside] - 1, removed.point_weights()[is_inside], len(weights))
            weights, errors = _made_monotone(stack, weights, inside, weight)
        kept = (weights > 0).nonzero()[0]
        groups = groups.among(kept)
        weights, is_left = weights.take(kept), groups.lengths > 0
        weight = ONE * groups.sum(weights)
        squared_weight = self._weights_left(stack.squared_weight * is_left, removed.squared_weight * is_left)
        _require((squared_weight > 0) == is_left)
        if errors is not None:
            # A point with no weight left is dropped, and its gap joins the one before.
            errors = np.maximum.reduceat(errors, kept) / groups.for_rows(weight) if len(kept) else errors[:0]
            errors[groups.lasts] = 0
        return SketchStack(stack.values.take(kept), weights, narrowed(errors), weight, squared_weight, groups.bounds)


def _diagonal(squares: Array) -> Array:
    return squares if squares.ndim == 1 else np.einsum("iij->ij", squares)


def _without_values(stack: SketchStack, removed: SketchStack) -> SketchStack:
    """Deletes unweighted values. Equal ones take the places that follow the first of them."""
    index = stack.search(removed.values, removed.groups)
    starts = run_starts(index)
    index += np.arange(len(index)) - starts.repeat(run_lengths(starts, len(index)))
    _require(index < removed.groups.for_rows(stack.bounds[1:]))
    _require(stack.values.take(index) == removed.values)
    weight = stack.weight - removed.weight
    values, bounds = np.delete(stack.values, index), stack.bounds - removed.bounds
    return replace(stack, values=values, weight=weight, squared_weight=weight, bounds=bounds)


def _made_monotone(old: SketchStack, weights: Array, inside: Array, weight: Array) -> tuple[Array, Array]:
    """Mends the weights of compressed sketches, which may have gone below 0, and returns them with errors as weights.

    `inside` is the weight that left from within each gap. `weight` is what a compressed sketch has left, or else 0.
    """
    assert old.errors is not None
    assert old.weights is not None
    groups = old.groups
    errors = old.errors * groups.for_rows(old.weight) + inside
    weights = weights * groups.for_rows((weight > 0) | ~old.is_compressed)
    # The first and the last point are true values with their true weights, and must stay so.
    firsts, lasts = old.bounds[:-1][weight > 0], old.bounds[1:][weight > 0] - 1
    at_last = weights.take(lasts) + inside.take(lasts - 1)
    _require(
        (weights.take(firsts) > _ROUNDING * old.weights.take(firsts)) & (at_last > _ROUNDING * old.weights.take(lasts))
    )
    needs_mending = groups.min(weights)[weight > 0] < 0
    needs_mending |= inside.take(lasts - 1) > 0
    for first, last, top in zip(firsts[needs_mending], lasts[needs_mending], at_last[needs_mending], strict=True):
        points = slice(first, last + 1)
        cumulative = weights[points].cumsum()
        mended = np.minimum(np.maximum.accumulate(cumulative), max(cumulative[-1] - top, cumulative[0]))
        mended[-1] = cumulative[-1]
        moved = mended - cumulative
        errors[points] += np.abs(moved)
        # Only the points that moved are worked out anew, since the sums would blur the light ones.
        is_moved = (moved != 0) | (steps_of(moved) != 0)
        weights[points] = np.where(is_moved, steps_of(mended), weights[points])
        weights[last] = top
    return weights, errors
