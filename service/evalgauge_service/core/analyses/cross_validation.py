"""Cross-validation: rows that were scored by several fits of a model, one fit for each fold.

Two fits do not share a scale, so their scores are never ranked together. The areas under the ROC and precision-recall
curves are measured in each fold, and averaged.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import limits
from ..columns.batch import Batch
from ..columns.rows import Rows
from ..errors import InvalidInput, listing
from ..metrics.context import MetricContext
from ..metrics.derived.areas import Area, Areas, Sides
from ..metrics.registry import metric_named, metrics_of
from ..numeric.arrays import Array, rows_by_code
from ..numeric.distributions import two_sided_z
from ..numeric.intervals import Estimate
from ..report.report import Options, Report, Slices, plain_report
from ..summary.keys import SCORES
from ..summary.summary import without_sketches
from ..tasks import Task
from .candidates import (
    Candidate,
    CandidateColumns,
    TitledBatch,
    candidate_batches,
    candidate_of,
    check_names,
    read_batches,
)
from .comparison import Comparison, choose_metric, compare_reports
from .significance import Noise, noise_of_influence, paired_noise, row_by_row

FOLD_COLUMNS = ("fold", "repeat")
_MOST_FOLDS = 100_000
_MOST_CLASSES_OVER_FOLDS = 2_000_000
_IS_REPEAT = {"true": True, "1": True, "false": False, "0": False}


class CrossValidated(NamedTuple):
    folds: dict[str, Candidate]
    pooled: Candidate  # Every row once. The areas in its report are means over the folds.
    overlap: float  # How many folds a row is in, on average.

    def averaged(self) -> Candidate:
        """Gives each metric as its mean over the folds. One that a fold is too small for keeps its pooled value."""
        report, by_fold = self.pooled.report, [fold.report for fold in self.folds.values()]
        if len(by_fold) == 1:
            return self.pooled
        means = {
            name: _mean_over_folds(name, by_fold, self.overlap)
            for name in report.metrics
            if not any(_is_too_small(each, name) for each in by_fold)
        }
        return self.pooled._replace(report=replace(report, metrics=report.metrics | means))


def read_folds(
    task: Task, batches: Sequence[TitledBatch], options: Options, share_labels: bool
) -> list[CrossValidated]:
    """Checks and summarises each batch by fold. A batch without the slice column "fold" is a single fold."""
    read = read_batches(task, batches, share_labels)
    count = sum(len(rows.slices["fold"].names) for _, rows in read if "fold" in rows.slices)
    if count and task.has_groups:
        raise InvalidInput(f"folds: a {task.kind} task ranks within each group, so it needs none")
    most = min(_MOST_FOLDS, _MOST_CLASSES_OVER_FOLDS // max(len(read[0][0].class_names), 1))
    limits.check_count("folds in one call", count, most)
    return [_cross_validated(completed, rows, options) for completed, rows in read]


def compare_in_folds(task: Task, shared: Batch, outputs: CandidateColumns, metric: str, options: Options) -> Comparison:
    """Compares candidates by cross-validation. Each report has the metrics of each fold as its slices."""
    if "fold" not in shared.slices or shared.slices.keys() - set(FOLD_COLUMNS):
        raise InvalidInput(f"slices: candidates are compared on all their rows; folds take {listing(FOLD_COLUMNS)}")
    if options.curve_points or options.threshold_goal:
        raise InvalidInput("folds: a curve or a chosen threshold would rank the scores of different fits together")
    check_names("candidate", list(outputs), fewest=1)
    batches = candidate_batches(shared, outputs)
    if len(batches) == 1:
        batches = [batches[0]._replace(title="the folds")]
    candidates = dict(zip(outputs, read_folds(task, batches, options, share_labels=True), strict=True))
    reports = {name: _with_fold_slices(each) for name, each in candidates.items()}
    metric = choose_metric(list(reports.values()), metric)
    if len(candidates) == 1:
        return Comparison(reports, [], metric, "There is one candidate, and nothing to compare it with.")
    return replace(compare_cross_validated(candidates, metric), reports=reports)


def compare_cross_validated(candidates: Mapping[str, CrossValidated], metric: str) -> Comparison:
    """Tests every pair. The candidates have the same rows in the same folds."""
    sides = row_by_row({name: each.pooled for name, each in candidates.items()})

    def noise_of(a: str, b: str) -> dict[str, Noise]:
        noise = paired_noise(sides[a], sides[b])
        if len(candidates[a].folds) > 1 and noise.keys() & _ranking_scores(candidates[a].pooled.task):
            noise |= _noise_of_areas(candidates[a], candidates[b], noise)
        return noise

    return compare_reports({name: each.pooled.report for name, each in candidates.items()}, metric, None, noise_of)


@np.errstate(all="ignore")
def _cross_validated(task: Task, rows: Rows, options: Options) -> CrossValidated:
    names, codes = rows.slices.get("fold", ([""], np.zeros(1)))
    if codes.min() == codes.max():
        only = candidate_of(task, rows, options)
        return CrossValidated({names[int(codes[0])]: only}, only, 1)

    def read_fold(index: Array) -> tuple[Candidate, Areas | None]:
        in_fold = rows.take(index, with_slices=False)
        context = MetricContext(task, task.summarise(in_fold, options.purpose), options.confidence)
        fold = Candidate(task, in_fold, plain_report(task, context, options.muted), without_sketches(context.summary))
        return fold, context.areas if SCORES in context.summary else None

    by_fold = {names[code]: read_fold(index) for code, index in rows_by_code(codes)}
    folds = {name: fold for name, (fold, _) in by_fold.items()}
    distinct = _without_repeats(rows)
    overlap = rows.count / distinct.count
    summary = task.summarise(distinct, options.purpose)
    areas = [each for _, each in by_fold.values() if each is not None]
    # Per-class metrics and warnings read the folds' mean areas from the context.
    context = MetricContext(task, summary, options.confidence, _mean_areas(areas, overlap) if areas else None)
    report = plain_report(task, context, options.muted)
    for name in _ranking_scores(task):
        defined = [fold.report for fold in folds.values() if not fold.report.metrics[name].reason]
        if defined:
            report.metrics[name] = _mean_over_folds(name, defined, overlap)
        elif areas:
            reason = next(iter(folds.values())).report.metrics[name].reason
            report.metrics[name] = Estimate(math.nan, reason=f"it is measured in each fold, and there {reason}")
    return CrossValidated(folds, Candidate(task, distinct, report, without_sketches(summary)), overlap)


def _ranking_scores(task: Task) -> set[str]:
    """Names the metrics that rank rows by their scores, and so are measured in each fold."""
    return {name for name, metric in metrics_of(task).items() if metric.ranks_scores}


def _without_repeats(rows: Rows) -> Rows:
    if "repeat" not in rows.slices:
        return rows
    names, codes = rows.slices["repeat"]
    is_first = np.array([_IS_REPEAT.get(name) is False for name in names]).take(codes)
    is_repeat = np.array([_IS_REPEAT.get(name) is True for name in names]).take(codes)
    if not (is_first | is_repeat).all() or not is_first.any():
        raise InvalidInput("repeats: expected true or false for each row, and false where a row first occurs")
    return rows.take(is_first.nonzero()[0], with_slices=False) if is_repeat.any() else rows


def _is_too_small(fold: Report, metric: str) -> bool:
    # On the rows of one class, balanced accuracy has a value, but it is plain accuracy.
    has_one_class = fold.counts is not None and np.count_nonzero(fold.counts.support) < 2
    return bool(fold.metrics[metric].reason or (metric == "balanced_accuracy" and has_one_class))


def _with_fold_slices(candidate: CrossValidated) -> Report:
    reports = (fold.report for fold in candidate.folds.values())
    by_fold = [Report(each.task, each.rows, each.weight, each.confidence, each.metrics, {}, [], {}) for each in reports]
    slices = Slices(list(candidate.folds), [([position], report) for position, report in enumerate(by_fold)])
    return replace(candidate.pooled.report, slices={"fold": slices})


def _mean_over_folds(name: str, reports: Sequence[Report], overlap: float) -> Estimate:
    """Averages a metric. Its variance comes from each fold's rows, or from between the folds if that is larger."""
    if len(reports) == 1:
        return reports[0].metrics[name]
    values, std_errors, lows, highs, _ = np.array([report.metrics[name].numbers() for report in reports]).T
    mean, metric = math.fsum(values) / len(values), metric_named(reports[0].task, name)
    if not metric.has_interval:
        return Estimate(mean)
    z = two_sided_z(reports[0].confidence)
    # Each side of the interval is combined on its own, so that skew carries over.
    std_error, down, up = (
        math.sqrt(_variance_of_mean(values, each**2, overlap))
        for each in (std_errors, (values - lows) / z, (highs - values) / z)
    )
    least, most = metric.span
    return Estimate(mean, std_error, max(mean - z * down, least), min(mean + z * up, most))


def _variance_of_mean(values: Array, variances: Array, overlap: float) -> float:
    """Returns the variance of a mean over folds. Rows in several folds are no new evidence, so `overlap` widens it."""
    within = np.nansum(variances) / len(values) ** 2
    between = values.var(ddof=1) / len(values) if len(values) > 1 else 0
    return float(max(within, between) * overlap)


def _mean_areas(by_fold: Sequence[Areas], overlap: float) -> Areas:
    """Averages each class's areas over the folds in which they are defined."""

    def mean(areas: Sequence[Area]) -> Area:
        values, from_positives, from_negatives, _ = np.array(areas).swapaxes(0, 1)
        is_defined = ~np.isnan(values)
        count = is_defined.sum(0)
        value, *variances = (each.sum(0, where=is_defined) / count for each in (values, from_positives, from_negatives))
        return Area(value, variances[0] * overlap / count, variances[1] * overlap / count, np.zeros_like(value)[()])

    sides = Sides(*np.sum([each.sides for each in by_fold], 0) / overlap)
    return Areas(mean([each.roc for each in by_fold]), mean([each.precision_recall for each in by_fold]), sides)


@np.errstate(all="ignore")
def _noise_of_areas(a: CrossValidated, b: CrossValidated, pooled: Mapping[str, Noise]) -> dict[str, Noise]:
    """Returns the noise in the mean of the folds' differences. The test and degrees of freedom stay as in `pooled`."""
    names = pooled.keys() & _ranking_scores(a.pooled.task)
    by_metric: dict[str, list[tuple[float, float]]] = {name: [] for name in names}
    for first, second in zip(a.folds.values(), b.folds.values(), strict=True):
        of_a, of_b = (fold.task.area_influences(fold.rows) for fold in (first, second))
        squared = None if first.rows.weights is None else first.rows.weights**2
        for name, found in by_metric.items():
            gap = first.report.metrics[name].value - second.report.metrics[name].value
            if not math.isnan(gap):
                found.append((gap, noise_of_influence(of_a[name] - of_b[name], squared, first.rows.count).variance))
    noise = {}
    for name, found in by_metric.items():
        if found:
            gaps, variances = np.array(found).T
            noise[name] = pooled[name]._replace(variance=_variance_of_mean(gaps, variances, a.overlap))
    return noise
