"""For metrics that are not plain means: how far one more unit of a row's weight would move each of them."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array, dot, pick, run_lengths, run_starts
from ..metrics.ratios import F1, PRECISION, RECALL, Ratio
from ..readings.counts import FN, FP, TP
from ..report import Report
from .candidates import Candidate
from .row_terms import class_scores

_AREAS = ("roc_auc", "average_precision")


def of_rows(candidate: Candidate) -> dict[str, Array]:
    task, rows, report = candidate
    if task.kind == "regression":
        return _of_errors(candidate)
    if rows.scores is None or task.kind == "ranking":
        return {}
    if task.kind == "binary":
        return dict(zip(_AREAS, _of_ranks(rows.scores, rows.labels, rows.weights), strict=True))
    influences = {name + kind: np.zeros(rows.count) for name in _AREAS for kind in ("", "_weighted")}
    assert report.counts is not None
    support, scores = report.counts.support, class_scores(task, rows.scores)
    for index in support.nonzero()[0].tolist():
        is_class = rows.labels[:, index] if task.kind == "multilabel" else rows.labels == index
        for name, own in zip(_AREAS, _of_ranks(scores[:, index], is_class, rows.weights), strict=True):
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
    used = support + report.counts.predicted > 0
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


def _of_ranks(scores: Array, labels: Array, weights: Array | None) -> tuple[Array, Array]:
    """On the areas under the ROC and precision-recall curves. Both change only at the scores of positive rows."""
    order, scores = _in_order(scores)
    labels, weights = labels.take(order), pick(weights, order)
    places = labels.nonzero()[0]
    if not len(places):
        return np.zeros(len(labels)), np.zeros(len(labels))
    cuts = scores.take(places)
    firsts = run_starts(cuts)
    cuts = cuts.take(firsts)
    # The rows fall into stretches: those under the first cut, those at it, those between it and the next, and so on.
    edges = np.zeros(2 * len(cuts) + 1, np.intp)
    if (scores[1:] == scores[:-1]).any():
        edges[1::2], edges[2::2] = scores.searchsorted(cuts), scores.searchsorted(cuts, "right")
    else:
        edges[1::2], edges[2::2] = places, places + 1
    lengths = run_lengths(edges, len(labels))
    if weights is None:
        positives = run_lengths(firsts, len(places)).astype(np.float64)
        negatives = lengths.astype(np.float64)
        negatives[1::2] -= positives
        squared = positives.sum(), negatives.sum()
    else:
        positives, others = np.add.reduceat(weights.take(places), firsts), weights * ~labels
        negatives = np.add.reduceat(np.append(others, 0), edges) * (lengths > 0)
        squared = dot(weights * labels, weights), dot(others, others)
    # A table has an entry for a negative row of each stretch, and then one for a positive row at each cut.
    entries = np.repeat(np.arange(len(edges), dtype=np.int32), lengths)
    entries[places] = len(edges) + entries.take(places) // 2
    by_row = np.empty_like(entries)
    by_row[order] = entries
    roc, precision = _area_tables(positives, negatives, squared)
    return roc.take(by_row), precision.take(by_row)


def _area_tables(positives: Array, negatives: Array, squared: tuple[float, float]) -> tuple[Array, Array]:
    found, flagged = positives[::-1].cumsum()[::-1], negatives[::-1].cumsum()[::-1]
    all_positives, all_negatives = found[0], flagged[0]
    roc, average = np.zeros((2, len(negatives) + len(positives)))
    negative, positive = slice(len(negatives)), slice(len(negatives), None)

    roc[positive] = 1 - (flagged[1::2] - negatives[1::2] / 2) / all_negatives
    roc[negative][:-1:2], roc[negative][1::2] = found / all_positives, (found - positives / 2) / all_positives
    roc -= dot(roc[positive], positives) / all_positives
    # DeLong's variance divides each side's squares by one row fewer than it has.
    roc[positive] /= np.sqrt(all_positives**2 - squared[0])
    roc[negative] /= np.sqrt(all_negatives**2 - squared[1])

    flagged = found + flagged[1::2]
    precision, reach = found / flagged, positives / flagged
    harm = (reach * precision).cumsum()
    average[positive] = precision - dot(precision, positives) / all_positives + reach.cumsum() - harm
    average[negative][1::2] = average[negative][2::2] = -harm
    average /= all_positives
    return roc, average


def _in_order(scores: Array) -> tuple[Array, Array]:
    """An argsort, and the sorted values. A plain sort is far faster, so each row's number rides in the low bits."""
    scores = scores.astype(np.float64, copy=False)
    low_bits = (1 << len(scores).bit_length()) - 1
    keys = scores.view(np.int64) & ~low_bits
    keys |= np.arange(len(scores))
    keys.view(np.float64).sort()
    keys &= low_bits
    scores = scores.take(keys)
    if (scores[1:] < scores[:-1]).any():
        # Only scores that differ in those bits alone are out of place, and a merge sort is quick to mend that.
        mended = scores.argsort(kind="stable")
        return keys.take(mended), scores.take(mended)
    return keys, scores
