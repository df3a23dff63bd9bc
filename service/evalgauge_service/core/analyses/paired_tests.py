"""The noise in each metric's difference between two candidates that were scored on the same rows."""

import math
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Array, in_parallel
from ..numeric.distributions import t_p_value
from ..numeric.elementwise import Real
from ..tasks import Classifier
from ..tasks.decisions import are_decided, decisions
from . import influence
from .candidates import Candidate
from .row_terms import Terms, mean_terms
from .significance import Noise, noise_of_hits, noise_of_influence, noise_of_mean

# On the same rows these order candidates alike, so one test serves both.
_TESTED_AS = {"rmse": "mse", "r2": "mse", "wape": "mae"}
# With fewer rows of a class, DeLong's normal tail finds too many differences, and Student's stands in.
_ENOUGH_FOR_NORMAL = 100


class RowByRow(NamedTuple):
    candidate: Candidate
    terms: dict[str, Terms]
    influences: dict[str, Array]
    decided: Array | None


@np.errstate(all="ignore")
def row_by_row(candidate: Candidate) -> RowByRow:
    task, rows, _ = candidate
    decided = None
    if isinstance(task, Classifier) and are_decided(task, rows):
        decided = decisions(task, rows)
    return RowByRow(candidate, mean_terms(candidate), influence.of_rows(candidate), decided)


@np.errstate(all="ignore")
def paired_noise(a: RowByRow, b: RowByRow) -> dict[str, Noise]:
    _, rows, report = a.candidate
    squared = None if rows.weights is None else rows.weights**2
    effective = rows.count if squared is None else float(report.weight**2 / squared.sum())

    def of_mean(name: str) -> dict[str, Noise]:
        return {name: noise_of_mean(a.terms[name].values, b.terms[name].values, a.terms[name].weights)}

    def of_influence(name: str) -> dict[str, Noise]:
        return {name: noise_of_influence(a.influences[name] - b.influences[name], squared, effective)}

    jobs = [] if a.decided is None or b.decided is None else [partial(_of_decisions, a, b, squared, effective)]
    jobs += [partial(of_mean, name) for name in a.terms.keys() & b.terms.keys()]
    jobs += [partial(of_influence, name) for name in a.influences.keys() & b.influences.keys()]
    noise = {name: each for found in in_parallel(call, jobs, rows.count) for name, each in found.items()}
    for name in _TESTED_AS.keys() & noise.keys():
        if (base := noise[_TESTED_AS[name]]).variance > 0:
            first, second = (side.candidate.report.metrics[_TESTED_AS[name]].value for side in (a, b))
            p_value = t_p_value((first - second) / math.sqrt(base.variance), max(base.degrees_of_freedom, 1))
            noise[name] = noise[name]._replace(
                test=base.test, degrees_of_freedom=base.degrees_of_freedom, p_value=p_value
            )
    if report.kind == "binary" and "roc_auc" in noise and report.counts is not None:
        fewer = float(report.counts.effective_support.min())
        degrees_of_freedom = fewer - 1 if fewer < _ENOUGH_FOR_NORMAL else math.inf
        noise["roc_auc"] = Noise("DeLong", noise["roc_auc"].variance, degrees_of_freedom, fewer)
    return noise


def _of_decisions(a: RowByRow, b: RowByRow, squared: Array | None, effective: float) -> dict[str, Noise]:
    assert a.decided is not None and b.decided is not None  # noqa: PT018
    _, rows, report = a.candidate
    labels, first, second, repeats = rows.labels, a.decided, b.decided, None
    exact = {}
    if labels.ndim == 1:
        # Only a candidate with missing predictions may have a class for them.
        classes = max(report.classes, b.candidate.report.classes, key=len)
        (labels, first, second), repeats, weights, squared = _cells(labels, first, second, rows.weights, classes)
        among: dict[str, Real] = {"accuracy": 1, "precision_micro": 1, "recall_micro": 1, "f1_micro": 1}
        if report.kind == "binary":
            among = {"accuracy": 1, "recall": labels, "specificity": 1 - labels, "false_positive_rate": 1 - labels}
        for name, counted in among.items():
            exact[name] = noise_of_hits(first == labels, second == labels, weights * counted, squared * counted)
    sides = influence.of_decisions(report, labels, first), influence.of_decisions(b.candidate.report, labels, second)
    gaps = ((name, own - other) for (name, own), (_, other) in zip(*sides, strict=True))
    return {name: noise_of_influence(gap, squared, effective, repeats) for name, gap in gaps} | exact


def _cells(
    labels: Array, first: Array, second: Array, weights: Array | None, classes: list[str]
) -> tuple[tuple[Array, ...], Array, Array, Array]:
    """Each label and two decisions that occur together, with their rows, weights and squared weights."""
    size = len(classes)
    keys = labels.astype(np.min_scalar_type(-(size**3)))
    for decided in (first, second):
        keys *= size
        keys += decided.astype(keys.dtype)
    cells, keys = np.unique(keys, return_inverse=True) if size**3 > len(keys) else (np.arange(size**3), keys)
    repeats = np.bincount(keys)
    kept = repeats.nonzero()[0]
    sums = [repeats] * 3 if weights is None else [repeats, np.bincount(keys, weights), np.bincount(keys, weights**2)]
    rows, weight, squared = (each.take(kept).astype(np.float64) for each in sums)
    return np.unravel_index(cells.take(kept), (size,) * 3), rows, weight, squared
