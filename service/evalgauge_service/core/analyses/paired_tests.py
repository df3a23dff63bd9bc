"""The noise in each metric's difference between two candidates that were scored on the same rows."""

import math
from collections.abc import Mapping
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from ..metrics.context import MetricContext
from ..metrics.registry import metrics_of
from ..numeric.arrays import Array, in_parallel, pick
from ..numeric.distributions import t_p_value
from ..tasks.base import RowTerms
from .candidates import Candidate
from .significance import Noise, noise_of_hits, noise_of_influence, noise_of_mean

# With fewer rows of a class, DeLong's normal tail finds too many differences, and Student's stands in.
_ENOUGH_FOR_NORMAL = 100


class RowByRow(NamedTuple):
    candidate: Candidate
    terms: RowTerms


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
    rows = sum(each.rows.count for each in candidates.values())
    results = in_parallel(lambda each: RowByRow(each, each.task.row_terms(each.rows)), list(candidates.values()), rows)
    return dict(zip(candidates, results, strict=True))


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
    contexts = [MetricContext(side.candidate.task, side.candidate.totals) for side in (a, b)]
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
