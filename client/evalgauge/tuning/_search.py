"""Grid search: tries every combination of settings, and finds the best and the simplest that is as good."""

import itertools
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from evalgauge._client import Client
from evalgauge._estimators.models import describe_error
from evalgauge._estimators.outputs import Outputs, at_threshold, client_or_local, compare_outputs
from evalgauge._estimators.rows import take_rows
from evalgauge._results.comparisons import Comparison
from evalgauge._results.metrics import Metric
from evalgauge._results.report import Report
from evalgauge.errors import InvalidInput
from evalgauge.tasks import Task
from evalgauge.tuning._folds import Folds, XAndY, concatenated, try_each
from evalgauge.tuning._margins import for_metric, report_on
from evalgauge.tuning._results import Search, Trial, verdict_on
from evalgauge.tuning._sampling import Resampling
from evalgauge.tuning._threshold import ThresholdedModel
from evalgauge.v1 import report_pb2

Grid: TypeAlias = Mapping[str, Iterable[Any]]

# How many training rows a model is scored on. That is enough to tell a loose fit from a close one.
_TRAINING_SAMPLE = 5_000


class _Setting(NamedTuple):
    """One combination of parameters to train with, and the thresholds to try on its scores."""

    params: dict[str, Any]
    thresholds: list[float | None]


class _Scored(NamedTuple):
    """The validation results of one setting at one threshold."""

    threshold: float | None
    outputs: Outputs
    report: Report
    by_fold: list[Mapping[str, Metric]]


class _Contender(NamedTuple):
    """One setting at its best threshold, which may turn out the best or the simplest."""

    trial: Trial
    outputs: Outputs
    in_training: Report
    complexity: Any  # by the caller's key, if there is one


def grid_search(
    estimator: Any,
    grid: Grid | Sequence[Grid],
    X: Any,
    y: Any,
    *,
    task: Task,
    metric: str | None = None,
    validation: XAndY | None = None,
    cv: Any = None,
    groups: Any = None,
    resample: Resampling | None = None,
    test: XAndY | None = None,
    refit: Literal["best", "simplest"] = "best",
    complexity: Callable[[dict[str, Any]], Any] | None = None,
    seed: int | None = 0,
    progress: bool | None = None,
    client: Client | None = None,
) -> Search:
    """Trains and scores a model for every combination of settings. One that fails is listed with its error.

    Args:
        estimator: One that follows scikit-learn's conventions, or a function from settings to such a model.
        grid: The values to try for each parameter, or a list of such dicts. "threshold" is the decision threshold,
            unless the estimator has a parameter of that name; thresholds need no further training, and
            `model.predict` applies the one that is chosen.
        metric: What to choose by: its mean over the folds. Default: f1 if the grid has thresholds, or as in `compare`.
        validation: (X, y) to score on, in place of cross-validation.
        cv: A number of folds (default 5), a scikit-learn splitter, or pairs of training and validation positions.
        groups: For `cv`: the rows of one group stay in one fold.
        resample: Balances the classes of the training rows, as `resample` does. Other rows are left as they are.
        test: (X, y), scored once, with `model`.
        refit: Which trial becomes `model`, trained on all of X.
        complexity: A sort key from a trial's `params`, lowest for the simplest. By default the simplest is the one
            that fits its own training rows least closely.
        progress: Whether to show a bar. By default, if the output is a terminal.
        client: What computes the metrics. Default: a local one.
    """
    if refit not in ("best", "simplest"):
        raise InvalidInput(f'refit: expected "best" or "simplest", got {refit!r:.60}')
    folds = Folds((X, y), task, validation, cv, groups, resample, seed, test)
    settings = _settings(grid, estimator, task)
    if metric is None and any(setting.thresholds != [None] for setting in settings):
        metric = "f1"
    with client_or_local(client) as client:
        runs = try_each(lambda each: _run(estimator, each, folds, client), settings, progress)
        trials, contenders, metric, sign = _rank(runs, metric, complexity, folds, client)
        best = max(contenders, key=lambda each: sign * (each.trial.score or 0))

        def is_as_good(rival: _Contender) -> bool:
            pair = {"best": best.outputs, "rival": rival.outputs}
            return rival is best or _compare_in_folds(client, folds, pair, metric).winner != "best"

        simplest = next(filter(is_as_good, _simplest_first(contenders, metric, sign))).trial
        chosen = best.trial if refit == "best" else simplest
        task = folds.task if chosen.threshold is None else folds.task.with_settings(threshold=chosen.threshold)
        fitted, test_report = folds.fit(estimator, chosen.params, folds.all_rows), None
        if test is not None:
            test_report = report_on(fitted.outputs(test[0], task), lambda each: each.evaluate(client, test[1]))
    model = ThresholdedModel(fitted.model, task) if "threshold" in task.settings else fitted.model
    verdict = verdict_on(metric, best.trial, simplest, chosen, test_report)
    return Search(verdict, metric, sign > 0, trials, best.trial, simplest, test_report, model)


def _rank(
    runs: Iterable[tuple[_Setting, tuple[list[_Scored], Report] | Exception]],
    metric: str | None,
    complexity: Callable[[dict[str, Any]], Any] | None,
    folds: Folds,
    client: Client,
) -> tuple[list[Trial], list[_Contender], str, int]:
    """Returns every trial, each setting at its best threshold, and the metric with its sign."""
    trials: list[Trial] = []
    contenders: list[_Contender] = []
    sign = 0
    for setting, run in runs:
        if isinstance(run, Exception):
            trials += [Trial(setting.params, at, None, None, describe_error(run)) for at in setting.thresholds]
            continue
        scored, in_training = run
        if metric is None or not sign:
            metric, sign = _metric_and_sign(client, metric, folds, scored[0].outputs)
        tried = [(_trial(setting.params, each, metric), each) for each in scored]
        trials += [trial for trial, _ in tried]
        if valued := [(trial, each) for trial, each in tried if trial.score is not None]:
            trial, top = max(valued, key=lambda pair: (sign * (pair[0].score or 0), _f1(pair[1].report)))
            rank = complexity(setting.params) if complexity else None
            contenders.append(_Contender(trial, for_metric(top.outputs, metric), in_training, rank))
    if not contenders or metric is None:
        cause = next(trial.error for trial in trials if trial.report)
        raise InvalidInput(f"No candidate could be ranked: {cause}")
    return trials, contenders, metric, sign


def _settings(grid: Grid | Sequence[Grid], estimator: Any, task: Task) -> list[_Setting]:
    parameters = estimator.get_params() if hasattr(estimator, "get_params") and not isinstance(estimator, type) else {}
    settings = []
    for each in [grid] if isinstance(grid, Mapping) else grid:
        choices = {}
        # In scikit-learn's order, so that ties go the same way.
        for name, values in sorted(each.items()):
            choices[name] = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
            if not choices[name]:
                raise InvalidInput(f"grid: expected a list of values for {name!r}, got {values!r:.60}")
        thresholds: list[float | None] = [None]
        if "threshold" in choices and "threshold" not in parameters:
            if not task.has_threshold:
                raise InvalidInput("grid: only a binary or multilabel task has a threshold")
            thresholds = list(map(float, choices.pop("threshold")))
        combinations = itertools.product(*choices.values())
        settings += [_Setting(dict(zip(choices, values, strict=True)), thresholds) for values in combinations]
    if not settings:
        raise InvalidInput("grid: it is empty")
    return settings


def _run(estimator: Any, setting: _Setting, folds: Folds, client: Client) -> tuple[list[_Scored], Report]:
    """Trains on each fold. Returns the results at each threshold, and a report on training rows."""
    by_fold = []
    for fold in folds.each:
        fitted = folds.fit(estimator, setting.params, fold.train)
        outputs = fitted.outputs(take_rows(folds.validation[0], fold.validation), folds.task)
        by_fold.append([at_threshold(outputs, threshold, fitted.model) for threshold in setting.thresholds])
    scored = [
        _score(threshold, concatenated(found), folds, client)
        for threshold, found in zip(setting.thresholds, zip(*by_fold, strict=True), strict=True)
    ]
    sample = np.random.default_rng(0).permutation(folds.each[-1].train)[:_TRAINING_SAMPLE]
    seen, labels = (take_rows(data, sample) for data in folds.training)
    return scored, fitted.outputs(seen, folds.task).evaluate(client, labels)


def _metric_and_sign(client: Client, metric: str | None, folds: Folds, outputs: Outputs) -> tuple[str, int]:
    """Has the service check or choose the metric. Returns it with 1 if higher is better, or else -1."""
    labels = folds.validation_rows.labels
    if metric is not None:
        # Only the choice of a metric depends on the rows.
        labels = take_rows(labels, np.arange(1))
        outputs = Outputs(outputs.task, {name: column[:1] for name, column in outputs.columns.items()})
    asked = compare_outputs(client, labels, dict.fromkeys("ab", outputs), metric=metric)
    return asked.metric, 1 if asked.higher_is_better else -1


def _score(threshold: float | None, outputs: Outputs, folds: Folds, client: Client) -> _Scored:
    report = report_on(outputs, lambda each: _compare_in_folds(client, folds, {"trial": each}, None).reports["trial"])
    by_fold = [each.metrics for each in report.slices["fold"].values()]
    return _Scored(threshold, outputs, _without_slices(report), by_fold)


def _compare_in_folds(client: Client, folds: Folds, outputs: Mapping[str, Outputs], metric: str | None) -> Comparison:
    return compare_outputs(client, outputs=outputs, metric=metric, **folds.validation_rows._asdict())


def _without_slices(report: Report) -> Report:
    """Drops the folds' reports: a search keeps every trial's report, and there may be as many folds as rows."""
    fields = {field.name: value for field, value in report._message.ListFields() if not field.name.startswith("slice")}
    return Report(report_pb2.Report(**fields))


def _trial(params: dict[str, Any], scored: _Scored, metric: str) -> Trial:
    values = [metrics[metric] for metrics in scored.by_fold]
    if reason := next((each.reason for each in values if each.value is None), None):
        return Trial(params, scored.threshold, None, scored.report, f"{metric} is undefined on a fold: {reason}")
    return Trial(params, scored.threshold, statistics.fmean(map(float, values)), scored.report, None)


def _f1(report: Report) -> float:
    """Returns F1, which breaks ties among thresholds that the metric cannot tell apart."""
    return (report["f1"].value or 0) if "f1" in report.metrics else 0


def _simplest_first(contenders: Sequence[_Contender], metric: str, sign: int) -> list[_Contender]:
    """Sorts by the caller's key, or by how closely each fits its training rows. Of equals, the better is first."""
    best_first = sorted(contenders, key=lambda each: -sign * (each.trial.score or 0))
    if contenders[0].complexity is not None:
        return sorted(best_first, key=lambda each: each.complexity)
    # One measure for all of them, and if possible one that ignores the threshold.
    for name, up in (("log_loss", -1), ("roc_auc", 1), (metric, sign)):
        if all(name in each.in_training.metrics and each.in_training[name].value is not None for each in contenders):
            return sorted(best_first, key=lambda each: up * float(each.in_training[name]))
    return best_first
