"""Metrics that are the mean of a value per row.

One function gives that value, and the summary, the interval and the paired test all follow from it. The function takes
the block of rows that its family's task prepares: `Errors` for regression, for example, or else plain `Rows`.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from ..numeric.arrays import ONE, Array, Numeric, at_least, at_most, pick
from ..numeric.intervals import Estimate, Tally, if_else_estimate, on_log_scale, proportion, symmetric, wilson
from ..numeric.row_groups import RowGroups
from ..summary.moments import Moments
from ..summary.summary import Key, Summary, Sums, all_rows
from .context import MetricContext, TaskFamily, TaskTraits
from .registry import Better, Metric, metrics_of

_Term = TypeVar("_Term", bound=Callable[[Any], Array])
Interval: TypeAlias = Callable[[Moments, float], Estimate]


class Terms(NamedTuple):
    """Values whose weighted mean is a metric. A row that the mean leaves out has NaN."""

    values: Array
    weights: Array | None


_STORED_MEANS: dict[Metric, Key[Moments]] = {}


def row_mean(
    name: str,
    family: TaskFamily,
    meaning: str,
    better: Better = "higher",
    span: tuple[float, float] = (0, 1),
    *,
    undefined: str = "",
    left_out: Key[Sums] | None = None,
    covers: Callable[[Summary], Numeric] = all_rows,
    interval: Interval | None = None,
    stored_as: str = "",
    needs_decisions: bool = False,
) -> Callable[[_Term], _Term]:
    """Declares a metric, as a decorator on the function that gives each row's value.

    A value of NaN makes the metric undefined, and `undefined` says why. With `left_out`, such rows are instead left out
    of the mean and counted under that key. The kind of interval follows from `span`, unless one is given.
    `stored_as` names the accumulator, if the metric's name is taken by an entry that covers other rows.
    """

    key = Key[Moments](stored_as or name, covers, left_out)
    estimate_of = interval or _interval_within(span)

    def compute(context: MetricContext) -> Estimate:
        estimate = estimate_of(context.require(key, undefined), context.z)
        return estimate if left_out else estimate.with_reason(undefined)

    def effective_rows(context: MetricContext, name: str) -> Numeric:
        return context.summary[key].effective_rows

    def declare(term: _Term) -> _Term:
        metric = Metric(name, family, meaning, better, span, needs_decisions=needs_decisions)
        metric.row_terms, metric.effective_rows = term, effective_rows
        metric(compute)
        _STORED_MEANS[metric] = key
        return term

    return declare


def summarise_means(task: TaskTraits, block: object, weights: Array | None, row_groups: RowGroups) -> Summary:
    """Returns the accumulators of all the task's row means, on one block of rows."""
    summary = Summary()
    for metric in metrics_of(task).values():
        if metric.row_terms is None or (key := _STORED_MEANS.get(metric)) is None:
            continue
        values = metric.row_terms(block).astype(np.float64, copy=False)
        moments = Moments.of(values, weights, row_groups)
        if key.left_out is None or not np.isnan(moments.mean).any():
            summary |= key.of(moments)
            continue
        kept = (~np.isnan(values)).nonzero()[0]
        kept_groups = row_groups.among(kept)
        summary |= key.left_out.of(Sums(row_groups.count(len(values)) - kept_groups.count(len(kept))))
        if len(kept):
            summary |= key.of(Moments.of(values.take(kept), pick(weights, kept), kept_groups))
    return summary


def mean_terms(task: TaskTraits, block: object, weights: Array | None) -> dict[str, Terms]:
    """Returns each row's value of all the task's row means, for paired tests."""
    return {name: Terms(each.row_terms(block), weights) for name, each in metrics_of(task).items() if each.row_terms}


def share_of_rows(moments: Moments, z: float) -> Estimate:
    """Estimates the mean of values from 0 to 1."""
    (weight, share, squares), (squared_weight, squared_share, _) = moments

    def of_flags() -> Estimate:
        ones, squared_ones = at_most(at_least(ONE * share)), at_most(at_least(ONE * squared_share))
        row_weight = squared_weight / weight
        hits = Tally(ones * weight, squared_ones * squared_weight, row_weight)
        misses = Tally((1 - ones) * weight, (1 - squared_ones) * squared_weight, row_weight)
        return proportion(hits, misses, z)

    # Only values that are all 0 or 1 reach the largest spread that their mean allows.
    are_graded = squares < weight * (share * (1 - share) * (1 - 1e-9) - 1e-15)
    return if_else_estimate(
        are_graded, lambda: wilson(share, moments.variance_of_mean(), moments.effective_rows, z), of_flags
    )


def _interval_within(span: tuple[float, float]) -> Interval:
    if span == (0, 1):
        return share_of_rows
    interval = on_log_scale if span == (0, math.inf) else symmetric
    return lambda moments, z: interval(moments.mean, moments.variance_of_mean(), z)
