"""Trying every combination of settings."""

import itertools
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from evalgauge._client import Client
from evalgauge._estimators.models import describe_error
from evalgauge._estimators.outputs import Outputs, at_threshold, compare_outputs, engine, outputs_of
from evalgauge._estimators.rows import take_rows
from evalgauge._results.report import Report
from evalgauge._tasks import Binary, Multilabel, Task
from evalgauge.errors import InvalidInput
from evalgauge.tuning._folds import Data, Folds, pool, try_each
from evalgauge.tuning._results import Search, Trial, verdict_on
from evalgauge.tuning._sampling import Resampling

Grid: TypeAlias = Mapping[str, Iterable[Any]]

# Enough to tell a loose fit from a close one.
_TRAINING_SAMPLE = 5_000


class _Setting(NamedTuple):
    params: dict[str, Any]
    thresholds: list[float | None]


class _Scored(NamedTuple):
    """One setting at one threshold."""

    threshold: float | None
    by_fold: list[Report]
    labels: Any
    outputs: Outputs
    report: Report


class _Contender(NamedTuple):
    """One setting at its best threshold."""

    trial: Trial
    outputs: Outputs
    complexity: Any


def grid_search(
    estimator: Any,
    grid: Grid | Sequence[Grid],
    X: Any,
    y: Any,
    *,
    task: Task,
    metric: str | None = None,
    validation: Data | None = None,
    cv: Any = None,
    groups: Any = None,
    resample: Resampling | None = None,
    test: Data | None = None,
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
            unless the estimator has a parameter of that name; thresholds need no further training.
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
    trials: list[Trial] = []
    contenders: list[_Contender] = []
    with engine(client) as client:
        sign, labels = 0, None
        for setting, run in try_each(lambda each: _run(estimator, each, folds, client), settings, progress):
            if isinstance(run, Exception):
                trials += [Trial(setting.params, at, None, None, describe_error(run)) for at in setting.thresholds]
                continue
            scored, in_training = run
            if not sign:
                # The engine checks the metric's name, or chooses one, and knows which way is up.
                labels, twice = scored[0].labels, dict.fromkeys("ab", scored[0].outputs)
                asked = compare_outputs(client, labels, twice, metric=metric)
                metric, sign = asked.metric, 1 if asked.higher_is_better else -1
            assert metric is not None
            own = [_trial(setting.params, each, metric) for each in scored]
            trials += own
            if valued := [index for index, trial in enumerate(own) if trial.score is not None]:
                top = max(valued, key=lambda index: (sign * (own[index].score or 0), _f1(scored[index].report)))
                rank = complexity(setting.params) if complexity else _closeness(in_training, metric, sign)
                contenders.append(_Contender(own[top], scored[top].outputs, rank))
        if not contenders or metric is None:
            cause = next(trial.error for trial in trials if trial.report)
            raise InvalidInput(f"No candidate could be ranked: {cause}")

        best = max(contenders, key=lambda each: sign * (each.trial.score or 0))

        def is_as_good(rival: _Contender) -> bool:
            pair = {"best": best.outputs, "rival": rival.outputs}
            return rival is best or compare_outputs(client, labels, pair, metric=metric).winner != "best"

        simplest = next(filter(is_as_good, sorted(contenders, key=lambda each: each.complexity))).trial
        chosen = best.trial if refit == "best" else simplest
        model, test_report = folds.fit(estimator, chosen.params, folds.all_rows), None
        if test is not None:
            outputs = at_threshold(outputs_of(model, test[0], folds.task), chosen.threshold, model)
            test_report = outputs.evaluate(client, test[1])
    verdict = verdict_on(metric, best.trial, simplest, chosen, test_report)
    return Search(verdict, metric, sign > 0, trials, best.trial, simplest, test_report, model)


def _settings(grid: Grid | Sequence[Grid], estimator: Any, task: Task) -> list[_Setting]:
    own = estimator.get_params() if hasattr(estimator, "get_params") and not isinstance(estimator, type) else {}
    settings = []
    for each in [grid] if isinstance(grid, Mapping) else grid:
        choices = {}
        # In scikit-learn's order, so that ties go the same way.
        for name, values in sorted(each.items()):
            choices[name] = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
            if not choices[name]:
                raise InvalidInput(f"grid: expected a list of values for {name!r}, got {values!r:.60}")
        thresholds: list[float | None] = [None]
        if "threshold" in choices and "threshold" not in own:
            if not isinstance(task, Binary | Multilabel):
                raise InvalidInput("grid: only a binary or multilabel task has a threshold")
            thresholds = list(map(float, choices.pop("threshold")))
        combinations = itertools.product(*choices.values())
        settings += [_Setting(dict(zip(choices, values, strict=True)), thresholds) for values in combinations]
    if not settings:
        raise InvalidInput("grid: it is empty")
    return settings


def _run(estimator: Any, setting: _Setting, folds: Folds, client: Client) -> tuple[list[_Scored], Report]:
    """The results at each threshold, and a report on training rows."""
    X, y = folds.validation
    by_threshold: list[list[Outputs]] = [[] for _ in setting.thresholds]
    for fold in folds.each:
        model = folds.fit(estimator, setting.params, fold.train)
        outputs = outputs_of(model, take_rows(X, fold.validation), folds.task)
        for found, threshold in zip(by_threshold, setting.thresholds, strict=True):
            found.append(at_threshold(outputs, threshold, model))
    sample = np.random.default_rng(0).permutation(folds.each[-1].train)[:_TRAINING_SAMPLE]
    seen, seen_labels = (take_rows(data, sample) for data in folds.training)
    in_training = outputs_of(model, seen, folds.task).evaluate(client, seen_labels)

    rows, scored = [fold.validation for fold in folds.each], []
    for threshold, found in zip(setting.thresholds, by_threshold, strict=True):
        by_fold = [each.evaluate(client, take_rows(y, own)) for own, each in zip(rows, found, strict=True)]
        labels, pooled = pool(y, rows, found)
        report = by_fold[0] if len(by_fold) == 1 else pooled.evaluate(client, labels)
        scored.append(_Scored(threshold, by_fold, labels, pooled, report))
    return scored, in_training


def _trial(params: dict[str, Any], scored: _Scored, metric: str) -> Trial:
    values = [report[metric] for report in scored.by_fold]
    if reason := next((each.reason for each in values if each.value is None), None):
        return Trial(params, scored.threshold, None, scored.report, f"{metric} is undefined on a fold: {reason}")
    return Trial(params, scored.threshold, statistics.fmean(map(float, values)), scored.report, None)


def _f1(report: Report) -> float:
    """Chooses among thresholds that the metric cannot tell apart."""
    return (report["f1"].value or 0) if "f1" in report.metrics else 0


def _closeness(in_training: Report, metric: str, sign: int) -> float:
    """How closely a model fits its training rows, by a measure that ignores the threshold where there is one."""
    for name, up in (("log_loss", -1), ("roc_auc", 1), (metric, sign)):
        if name in in_training.metrics and in_training[name].value is not None:
            return up * float(in_training[name])
    return -np.inf
