"""For metrics that are not plain means: how far one more unit of a row's weight would move each of them."""

from collections.abc import Iterator

import numpy as np

from ..metrics.derived.area_influence import of_areas
from ..metrics.derived.counts import FN, FP, TP
from ..metrics.ratios import F1, PRECISION, RECALL, Ratio, classes_in_use
from ..numeric.arrays import Array, dot
from ..report.report import Report
from ..tasks.decisions import scores_by_class
from .candidates import Candidate

_AREAS = ("roc_auc", "average_precision")


def of_rows(candidate: Candidate) -> dict[str, Array]:
    task, rows, report = candidate
    if task.kind == "regression":
        return _of_errors(candidate)
    if rows.scores is None or task.kind == "ranking":
        return {}
    if task.kind == "binary":
        return dict(zip(_AREAS, of_areas(rows.scores, rows.labels, rows.weights), strict=True))
    influences = {name + kind: np.zeros(rows.count) for name in _AREAS for kind in ("", "_weighted")}
    assert report.counts is not None
    support, scores = report.counts.support, np.ascontiguousarray(scores_by_class(task, rows.scores))
    for index in support.nonzero()[0].tolist():
        is_class = rows.labels[:, index] if task.kind == "multilabel" else rows.labels == index
        for name, own in zip(_AREAS, of_areas(scores[index], is_class, rows.weights), strict=True):
            values = report.class_metrics[name].value
            defined = ~np.isnan(values)
            if np.ndim(values) and defined[index]:
                by_share = is_class * (values[index] - report.metrics[f"{name}_weighted"].value)
                influences[name] += own / defined.sum()
                influences[f"{name}_weighted"] += (own * support[index] + by_share) / support[defined].sum()
    return influences


def of_decisions(report: Report, labels: Array, decided: Array) -> Iterator[tuple[str, Array]]:
    """For rows with these labels and decisions: class indices, or for multilabel a flag per class."""
    for name, (by_tp, by_fp, by_fn) in _slopes(report):
        if labels.ndim == 1:
            yield name, np.where(labels == decided, by_tp[labels], by_fn[labels] + by_fp[decided])
        else:
            outcomes = ((labels & decided, by_tp), (decided & ~labels, by_fp), (labels & ~decided, by_fn))
            yield name, np.sum([np.einsum("ij,j->i", flags, slopes) for flags, slopes in outcomes], axis=0)
    if labels.ndim == 1:
        yield from _of_agreement(report, labels, decided)


def _slopes(report: Report) -> Iterator[tuple[str, Array]]:
    """The derivatives of the averaged ratios by each class's true positives, false positives and false negatives."""
    assert report.counts is not None
    outcomes, support = report.counts.weights, report.counts.support
    used = classes_in_use(report.counts, report.classes)
    for ratio in (PRECISION, RECALL, F1):
        values, slopes = _ratio(ratio, outcomes)
        if ratio is RECALL:
            yield "balanced_accuracy", slopes / np.count_nonzero(support)
        if report.kind == "binary":
            yield ratio.name, slopes * [0, 1]
            continue
        yield ratio.name, slopes / used.sum()
        by_share = np.outer([1, 0, 1], values - report.metrics[f"{ratio.name}_weighted"].value)
        yield f"{ratio.name}_weighted", (slopes * support + by_share) / support.sum()
        yield f"{ratio.name}_micro", _ratio(ratio, outcomes.sum(1, keepdims=True))[1].repeat(len(support), 1)


def _ratio(ratio: Ratio, outcomes: Array) -> tuple[Array, Array]:
    total = ratio.credit * outcomes[TP] + outcomes[list(ratio.misses)].sum(0)
    scale = np.where(total > 0, 1 / total, 0)
    values = ratio.credit * outcomes[TP] * scale
    by_misses = [-values * (miss in ratio.misses) for miss in (FP, FN)]
    return values, np.array([ratio.credit * (1 - values), *by_misses]) * scale


def _of_agreement(report: Report, labels: Array, decided: Array) -> Iterator[tuple[str, Array]]:
    assert report.counts is not None
    labelled, predicted = report.counts.support / report.weight, report.counts.predicted / report.weight
    chance = dot(labelled, predicted)
    by_chance = predicted[labels] + labelled[decided] - 2 * chance
    by_excess = (labels == decided) - report.metrics["accuracy"].value - by_chance
    yield "kappa", (by_excess + report.metrics["kappa"].value * by_chance) / (1 - chance) / report.weight
    label_spread, spread = (np.float64(1 - dot(shares, shares)) for shares in (labelled, predicted))
    by_spreads = (labelled[labels] - 1) / label_spread + (predicted[decided] - 1) / spread + 2
    by_mcc = by_excess / np.sqrt(label_spread * spread) + report.metrics["mcc"].value * by_spreads
    yield "mcc", by_mcc / report.weight


def _of_errors(candidate: Candidate) -> dict[str, Array]:
    _, rows, report = candidate
    errors, sizes = np.abs(rows.predictions - rows.labels), np.abs(rows.labels)
    deviations = (rows.labels - np.average(rows.labels, weights=rows.weights)) ** 2
    mse, rmse, r2, wape = (report.metrics[name].value for name in ("mse", "rmse", "r2", "wape"))
    return {
        "rmse": (errors**2 - mse) / (2 * rmse or 1) / report.weight,
        "r2": ((1 - r2) * deviations - errors**2) / np.average(deviations, weights=rows.weights) / report.weight,
        "wape": (errors - wape * sizes) / np.average(sizes, weights=rows.weights) / report.weight,
    }
