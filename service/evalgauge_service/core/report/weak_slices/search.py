"""Tests each slice against the rest of its column, and lists the clearest gaps."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ... import cancellation, limits
from ...errors import InvalidInput, quote
from ...metrics.context import MetricContext, SliceContexts
from ...metrics.registry import Metric, declared_name, measure, metric_named, metrics_of
from ...numeric.arrays import Array
from ...numeric.distributions import two_sided_z
from ...tasks import Task
from ...tasks.slices import OTHER
from ...warnings.registry import ReportContext
from . import base_rates
from .estimates import FEWEST_ROWS, Peers, SliceEstimates, by_slice, estimates_of, numbers_of, rests_of, whole_column

MOST_PER_COLUMN = 10
# A gap matters from this share of the rest's value, or of its distance from 1 if that is less.
_SMALLEST_GAP = 0.1
_SMALL_SHARE = 0.1


class WeakSlice(NamedTuple):
    column: str
    value: str
    metric: str
    slice_value: float
    rest_value: float
    rows: int
    p_value: float


class SliceColumn(NamedTuple):
    """A column's slices, in the order of their breakdown."""

    values: Sequence[str]
    places: Array  # in the report; they decide between equally weak slices
    contexts: SliceContexts


class _Tests(NamedTuple):
    """The tests of one metric, with an entry for each slice of a column."""

    slices: Array
    rest: Array
    p_values: Array  # two-sided; 1 if the slice is not clearly the worse one, and NaN if it cannot be tested


def check_slice_metrics(task: Task, names: Sequence[str]) -> None:
    limits.check_count("slice metrics", len(names), 10)
    known = metrics_of(task)
    for name in names:
        if declared_name(name)[0] not in known or name.endswith("@k"):
            raise InvalidInput(f"a {task.kind} task has no metric {quote(name)}; it has {', '.join(known)}")


def find_weak_slices(
    overall: ReportContext, columns: Mapping[str, SliceColumn], named: Sequence[str]
) -> list[WeakSlice]:
    """Lists the weakest first. The p-values have Bonferroni's correction for all the tests."""
    tests = {
        (column, name): _test(overall, contexts, name, np.array(values, object) != OTHER, is_default=not named)
        for column, (values, _, contexts) in columns.items()
        if len(values) > 1
        for name in named or overall.task.slice_metrics
    }
    count = sum(np.count_nonzero(test.p_values >= 0) for test in tests.values())

    significant = []
    for (column, name), (slices, rest, p_values) in tests.items():
        values, places, contexts = columns[column]
        for at in sorted((p_values * count <= 1 - overall.confidence).nonzero()[0].tolist(), key=places.item):
            if _trails_in_comparison(overall, name, contexts, at):
                rows = int(contexts.breakdown.rows[at])
                significant.append(
                    WeakSlice(column, values[at], name, slices[at], rest[at], rows, p_values[at] * count)
                )

    listed: dict[str, set[str]] = {column: set() for column in columns}
    weakest = []
    for weak in sorted(significant, key=lambda weak: -_effect(overall, weak)):
        if weak.value not in listed[weak.column] and len(listed[weak.column]) < MOST_PER_COLUMN:
            listed[weak.column].add(weak.value)
            weakest.append(weak)
    return weakest


def _trails_in_comparison(overall: ReportContext, name: str, contexts: SliceContexts, at: int) -> bool:
    """Whether a slice is still behind once the task counts what it usually leaves out, such as empty groups."""
    if (task := overall.task.for_comparison()) == overall.task:
        return True
    summary = contexts.breakdown.summary(contexts.breakdown.codes[at])
    of_slice, of_all = (measure(MetricContext(task, each), name).value for each in (summary, overall.summary))
    return bool(of_slice < of_all if metric_named(task, name).better == "higher" else of_slice > of_all)


def _effect(overall: MetricContext, weak: WeakSlice) -> float:
    """Returns the size of a gap. For a metric with no upper limit, that is a share of its overall value."""
    gap = abs(weak.slice_value - weak.rest_value)
    if metric_named(overall.task, weak.metric).span[1] < math.inf:
        return gap
    return gap / (abs(measure(overall, weak.metric).value) or 1)


def _test(overall: MetricContext, contexts: SliceContexts, name: str, is_named: Array, is_default: bool) -> _Tests:
    """Tests a column's slices. `is_named` is false for the slice of all other values, which cannot be acted on."""
    cancellation.check()
    metric, slices = metric_named(contexts.task, name), estimates_of(contexts, name)
    if np.isnan(slices.value).all():
        return _Tests(slices.value, slices.value, slices.value)
    if metric.compares_rows:
        peers = Peers.on(contexts, metric, slices, is_named)
        slices, rest = slices._replace(size=peers.weights), peers.estimates(slices, contexts.confidence)
    else:
        peers, rest = Peers(np.nan_to_num(slices.effective_rows)), _pooled_rest(overall, contexts, name, slices)

    # Without these allowances, a slice would be called weak for its base rate alone.
    bar = rest.value
    if name.startswith("roc_auc"):
        bar = base_rates.least_auc(contexts, rest.value, peers)
    elif is_default and name == "accuracy":
        bar = 1 - base_rates.most_errors(contexts, 1 - rest.value)
    elif is_default and name == "hamming_loss":
        bar = base_rates.most_errors(contexts, rest.value)

    p_values = _p_values(slices, rest, bar, metric, contexts.confidence)
    p_values[~_is_large_gap(slices.value, rest.value, metric) & (p_values < 1)] = 1
    is_suspect = p_values < 1 - contexts.confidence
    if is_default and contexts.task.positive_class is not None and metric.needs_decisions and is_suspect.any():
        p_values[is_suspect & base_rates.explains_decisions(contexts, peers)] = 1
    return _Tests(slices.value, rest.value, np.where(is_named, p_values, np.nan))


def _pooled_rest(overall: MetricContext, contexts: SliceContexts, name: str, slices: SliceEstimates) -> SliceEstimates:
    """Estimates, for each slice, the metric on all the column's other rows.

    For a small slice that is far from weak it uses the whole column, which spares a merge for most slices.
    """
    metric = metric_named(contexts.task, name)
    rows, weights = np.nan_to_num(by_slice(contexts, lambda context: [context.rows, context.weight], 2))
    if rows.sum() == overall.rows:
        whole = numbers_of(overall, name)
    else:
        whole = list(estimates_of(whole_column(contexts, metric.sketched), name))
    rest = SliceEstimates(*(np.full(len(rows), number) for number in whole))
    p_values = _p_values(slices, rest, rest.value, metric, contexts.confidence)
    # A slice with few rows can still hold much of what a metric rests on, and then hides its own weakness.
    may_hide = (p_values < 1) & (rest.std_error**2 > _SMALL_SHARE * slices.std_error**2)
    close = ((weights > _SMALL_SHARE * weights.sum()) | (p_values < 1 - contexts.confidence) | may_hide).nonzero()[0]
    if len(close):
        exact = estimates_of(rests_of(contexts, close, metric.sketched), name)
        for field, exact_field in zip(rest, exact, strict=True):
            field[close] = exact_field
    return rest


def _is_large_gap(slices: Array, rest: Array, metric: Metric) -> Array:
    scale = np.minimum(np.abs(rest), metric.span[1] - rest)
    return np.asarray(np.abs(slices - rest) >= _SMALLEST_GAP * scale)


def _p_values(slices: SliceEstimates, rest: SliceEstimates, bar: Array, metric: Metric, confidence: float) -> Array:
    """Tests whether each slice is no worse than `bar`, which is as uncertain as the rest's value."""
    z, gaps = two_sided_z(confidence), np.abs(slices.value - bar)
    slice_error, rest_error = _margin_towards(slices, bar) / z, _margin_towards(rest, slices.value) / z
    if metric.better == "nearer 0":
        is_worse = np.abs(slices.value) > np.abs(bar)
    else:
        is_worse = (slices.value < bar) == (metric.better == "higher")
    # Skew makes false findings: a small side has a few bad rows, or happens to have none. So each side gets at least
    # the error that it would have if its rows varied like the other's.
    size = np.sqrt(slices.size / rest.size)
    widened = np.fmax(np.maximum(slice_error, rest_error / size), slices.std_error)
    errors = np.hypot(widened, np.maximum(rest_error, slice_error * size))
    p_values = np.array(list(map(math.erfc, (gaps / errors / math.sqrt(2)).tolist())))
    p_values[~is_worse | (gaps <= 1e-9 * np.abs(bar))] = 1
    has_rows = (slices.effective_rows >= FEWEST_ROWS) & (rest.effective_rows >= FEWEST_ROWS)
    return np.where(has_rows & ~np.isnan(gaps + slice_error + rest_error), p_values, np.nan)


def _margin_towards(estimates: SliceEstimates, target: Array) -> Array:
    """Returns the length of the side of the interval that faces `target`."""
    return np.where(target > estimates.value, estimates.high - estimates.value, estimates.value - estimates.low)
