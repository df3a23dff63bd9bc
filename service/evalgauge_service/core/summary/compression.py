"""Shrinks sketches, by replacing neighbouring points with their mean, and bounds the error that this adds."""

from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import numpy as np

from ..numeric.arrays import Array, Numeric, run_lengths, run_starts
from ..numeric.row_groups import ManyRowGroups
from .sketch import Sketch
from .sketch_stack import SketchStack

_Sketches = TypeVar("_Sketches", Sketch, SketchStack)


def compressed(sketches: _Sketches, points: int) -> _Sketches:
    """Shrinks a sketch, or each one of a stack, to the size of `points` weighted points."""
    if isinstance(sketches, Sketch):
        if sketches.points <= points:
            return sketches._replace(errors=narrowed(sketches.errors))
        return _shrunk(SketchStack.of([sketches]), points)[0]
    if sketches.lengths.max() > points and (is_large := sketches.points > points).any():
        sketches = sketches.replaced(is_large.nonzero()[0], _shrunk(sketches.where(is_large), points))
    return replace(sketches, errors=narrowed(sketches.errors))


def narrowed(errors: Array | None) -> Array | None:
    """Converts to float32, rounding up so that a bound stays a bound."""
    return errors if errors is None or errors.dtype == np.float32 else (errors * (1 + 1e-6)).astype(np.float32)


def _shrunk(stack: SketchStack, points: int) -> SketchStack:
    """Joining equal values may be enough, and adds no error."""
    stack = stack.distinct() if stack.weights is None else stack
    is_long = stack.lengths > points
    return stack.replaced(is_long.nonzero()[0], _grouped(stack.where(is_long), points)) if is_long.any() else stack


def _grouped(stack: SketchStack, points: int) -> SketchStack:
    values, weights, bounds = stack.values, stack.weights, stack.bounds
    cumulative = None if weights is None else stack.cumulative()
    # Grouping by mid-rank leaves a heavy point, such as a much-tied score, in a group of its own.
    edges, firsts, ends = np.outer(stack.weight, _group_edges(points)), bounds[:-1, None], bounds[1:, None]
    if cumulative is None or weights is None:
        cuts = np.ceil(edges - 0.5).astype(np.intp) + firsts
    else:
        cuts = stack.groups.search_table(cumulative - weights / 2, edges)
    starts = np.hstack([firsts, firsts + 1, cuts.clip(firsts + 1, ends - 1), ends - 1]).ravel()
    starts = starts.take(run_starts(starts))
    lengths = run_lengths(starts, len(values))
    lasts, groups = starts + lengths - 1, stack.groups.among(starts)
    group_weights = lengths.astype(np.float64) if weights is None else np.add.reduceat(weights, starts)
    sums = np.add.reduceat(values if weights is None else values * weights, starts)
    means = (sums / group_weights).clip(values.take(starts), values.take(lasts))
    errors = narrowed(_errors_after(stack, means, groups, lasts, cumulative))
    return SketchStack(means, group_weights, errors, stack.weight, stack.squared_weight, groups.bounds)


def _errors_after(
    old: SketchStack, means: Array, groups: ManyRowGroups, lasts: Array, cumulative: Array | None
) -> Array:
    """Bounds each new gap's error: the worst, over the old gaps under it, of their error plus the share moved."""
    weight, before = groups.for_rows(old.weight), groups.for_rows(old.bounds[:-1] - 1)

    def share_up_to(index: Array) -> Numeric:
        return (index - before if cumulative is None else cumulative.take(index)) / weight

    new_shares, firsts = share_up_to(lasts), old.search(means, groups)
    lengths = run_lengths(firsts, len(old.values))
    straddled = firsts - (old.values.take(firsts) > means)
    at_mean = np.abs(new_shares - share_up_to(straddled))
    if old.errors is None or cumulative is None:
        # The share that moved is greatest at one end of the gap.
        errors: Array = np.maximum(at_mean, np.abs(share_up_to(firsts + lengths - 1) - new_shares))
    else:
        moved = np.abs(cumulative / old.groups.for_rows(old.weight) - np.repeat(new_shares, lengths))
        errors = np.maximum(at_mean + old.errors.take(straddled), np.maximum.reduceat(moved + old.errors, firsts))
    errors[groups.lasts] = 0
    return errors


@lru_cache(maxsize=64)
def _group_edges(points: int) -> Array:
    return np.asarray((1 - np.cos(np.linspace(0, np.pi, points - 1)[1:-1])) / 2)
