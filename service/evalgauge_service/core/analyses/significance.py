"""Tests of the difference between two values of a metric.

On the same rows, `paired_noise` works out how much each metric's difference would vary, and `paired` tests it against
that. On different rows, `unpaired` goes by the two intervals.
"""

import math
from collections.abc import Mapping
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from ..metrics.context import MetricContext
from ..metrics.registry import metrics_of
from ..numeric.arrays import Array, dot, in_parallel, pick
from ..numeric.distributions import sign_test_p_value, t_critical, t_p_value
from ..numeric.intervals import Estimate
from ..summary.moments import Moments
from ..tasks.base import RowTerms
from .candidates import Candidate

# A difference this small, relative to the values, is rounding.
_ROUNDING = 1e-12
# With fewer rows of a class, DeLong's normal tail finds too many differences, and Student's stands in.
_ENOUGH_FOR_NORMAL = 100


class Noise(NamedTuple):
    """How much a difference would vary over new rows."""

    test: str
    variance: float
    degrees_of_freedom: float
    rows: float  # the effective number of rows
    p_value: float | None = None  # only for a test that does not take it from the variance


class Tested(NamedTuple):
    """A difference, its p-value and the name of the test."""

    estimate: Estimate
    p_value: float = math.nan
    test: str = ""


class RowByRow(NamedTuple):
    """A candidate, with what each of its rows adds to the metrics."""

    candidate: Candidate
    terms: RowTerms
    context: MetricContext  # It keeps the counts by class from one pair to the next.


class _Cells(NamedTuple):
    """Rows grouped by their label and both candidates' decisions, so that each group is worked on once."""

    labels: Array
    decisions: tuple[Array, Array]
    rows: Array
    weights: Array
    squared_weights: Array


@np.errstate(all="ignore")
def row_by_row(candidates: Mapping[str, Candidate]) -> dict[str, RowByRow]:
    """Works out each candidate's row terms, once for all the pairs that it is in."""

    def work_out(each: Candidate) -> RowByRow:
        return RowByRow(each, each.task.row_terms(each.rows), MetricContext(each.task, each.totals))

    rows = sum(each.rows.count for each in candidates.values())
    return dict(zip(candidates, in_parallel(work_out, list(candidates.values()), rows), strict=True))


@np.errstate(all="ignore")
def paired_noise(a: RowByRow, b: RowByRow) -> dict[str, Noise]:
    task, rows, report, _ = a.candidate
    squared = None if rows.weights is None else rows.weights**2
    effective = rows.count if squared is None else float(report.weight**2 / squared.sum())

    def of_mean(name: str) -> dict[str, Noise]:
        (first, weights), (second, _) = a.terms.means[name], b.terms.means[name]
        left_out = np.isnan(first)
        if not np.array_equal(left_out, np.isnan(second)):
            return {}  # The two means cover different rows, so they are tested as unpaired.
        kept = (~left_out).nonzero()[0] if left_out.any() else slice(None)
        return {name: noise_of_mean(first[kept], second[kept], pick(weights, kept))}

    def of_influence(name: str) -> dict[str, Noise]:
        return {name: noise_of_influence(a.terms.influences[name] - b.terms.influences[name], squared, effective)}

    jobs = [partial(_of_decisions, a, b, squared, effective)]
    jobs += [partial(of_mean, name) for name in a.terms.means.keys() & b.terms.means.keys()]
    jobs += [partial(of_influence, name) for name in a.terms.influences.keys() & b.terms.influences.keys()]
    noise = {name: each for found in in_parallel(call, jobs, rows.count) for name, each in found.items()}

    for name, metric in metrics_of(task).items():
        if name in noise and (base := noise.get(metric.tested_as)) and base.variance > 0:
            first, second = (side.candidate.report.metrics[metric.tested_as].value for side in (a, b))
            p_value = t_p_value((first - second) / math.sqrt(base.variance), max(base.degrees_of_freedom, 1))
            noise[name] = Noise(base.test, noise[name].variance, base.degrees_of_freedom, noise[name].rows, p_value)
    if task.positive_class is not None and "roc_auc" in noise and report.counts is not None:
        fewer = float(report.counts.effective_support.min())
        degrees_of_freedom = fewer - 1 if fewer < _ENOUGH_FOR_NORMAL else math.inf
        noise["roc_auc"] = Noise("DeLong", noise["roc_auc"].variance, degrees_of_freedom, fewer)
    return noise


def _of_decisions(a: RowByRow, b: RowByRow, squared: Array | None, effective: float) -> dict[str, Noise]:
    """Returns the noise in the metrics that follow from the predicted classes."""
    if a.terms.decisions is None or b.terms.decisions is None:
        return {}
    task, rows, _, _ = a.candidate
    contexts = a.context, b.context
    labels, decisions, cells = rows.labels, (a.terms.decisions, b.terms.decisions), None
    if task.has_one_class_per_row:
        # Only a candidate with missing predictions may have a class for them.
        cells = _cells(labels, decisions, rows.weights, max(len(context.classes) for context in contexts))
        labels, decisions, squared = cells.labels, cells.decisions, cells.squared_weights

    noise = {}
    for name, metric in metrics_of(task).items():
        if cells and metric.hit_rate_among:
            counted, (first, second) = metric.hit_rate_among(labels), (each == labels for each in decisions)
            noise[name] = noise_of_hits(first, second, cells.weights * counted, cells.squared_weights * counted)
        elif metric.slopes:
            first, second = (metric.slopes(contexts[side]).for_rows(labels, decisions[side]) for side in (0, 1))
            noise[name] = noise_of_influence(first - second, squared, effective, cells.rows if cells else None)
    return noise


def _cells(labels: Array, decisions: tuple[Array, Array], weights: Array | None, size: int) -> _Cells:
    """Groups the rows by their label and both decisions. `size` is the number of classes."""
    keys = labels.astype(np.min_scalar_type(-(size**3)))
    for decided in decisions:
        keys *= size
        keys += decided.astype(keys.dtype)
    cells, keys = np.unique(keys, return_inverse=True) if size**3 > len(keys) else (np.arange(size**3), keys)
    rows = np.bincount(keys)
    kept = rows.nonzero()[0]
    sums = [rows] * 3 if weights is None else [rows, np.bincount(keys, weights), np.bincount(keys, weights**2)]
    labels, first, second = np.unravel_index(cells.take(kept), (size,) * 3)
    return _Cells(labels, (first, second), *(each.take(kept).astype(np.float64) for each in sums))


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
    tail = t_p_value(certain / error, math.inf) if error else 0.0
    p_value = 1.0 if certain <= 0 else tail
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
