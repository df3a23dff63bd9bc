"""Fitting curves and learning curves: training and validation error over complexities, or over training sizes."""

import dataclasses
import numbers
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from evalgauge._client import Client
from evalgauge._estimators.models import describe_error
from evalgauge._estimators.outputs import Outputs, client_or_local, shared_form
from evalgauge._estimators.rows import take_rows
from evalgauge._results.diagnosis import Diagnosis
from evalgauge.errors import InvalidInput
from evalgauge.tasks import Task
from evalgauge.tuning._folds import FoldRows, Folds, XAndY, concatenated, try_each
from evalgauge.tuning._margins import for_metric
from evalgauge.tuning._sampling import Index, Resampling, codes_of, evenly_mixed

_MOST_STEPS = 100
# Folds count as even if the smallest trains on this share of the largest's rows.
_EVEN = 0.9


class _Step(NamedTuple):
    """The models' outputs at one point of a curve."""

    sets: list[tuple[FoldRows, Outputs]]  # training, then validation
    is_pairwise: bool


def fitting_curve(
    estimator: Any,
    name: str,
    values: Iterable[Any],
    X: Any,
    y: Any,
    *,
    task: Task,
    metric: str | None = None,
    target: float | None = None,
    validation: XAndY | None = None,
    cv: Any = None,
    groups: Any = None,
    resample: Resampling | None = None,
    seed: int | None = 0,
    progress: bool | None = None,
    client: Client | None = None,
) -> Diagnosis:
    """Trains with each of `values` for the parameter `name`, and finds the `optimum`.

    Arguments are as in `grid_search` and `Client.diagnose`. A value that fails is left out, with a warning.
    """
    folds = Folds((X, y), task, validation, cv, groups, resample, seed)
    rows = [fold.train for fold in folds.each]
    with client_or_local(client) as client:
        steps = _run(estimator, list(values), lambda value: ({name: value}, rows), folds, metric, progress, client)
        task, fits, features = _arguments(steps, X)
        return client.diagnose(task, complexities=fits, metric=metric, target=target, features=features)


def learning_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    task: Task,
    sizes: Iterable[float] = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0),
    metric: str | None = None,
    target: float | None = None,
    validation: XAndY | None = None,
    cv: Any = None,
    groups: Any = None,
    resample: Resampling | None = None,
    seed: int | None = 0,
    progress: bool | None = None,
    client: Client | None = None,
) -> Diagnosis:
    """Trains on more and more rows, and tells whether `more_data_helps`. The rest is as in `fitting_curve`.

    Args:
        sizes: Shares of the training rows, or as whole numbers, counts of them. Each sample holds the smaller ones.
            If the folds differ in size, shares are of the largest, and a fold with too few rows uses all that it has.
    """
    folds, random = Folds((X, y), task, validation, cv, groups, resample, seed), np.random.default_rng(seed)
    codes = codes_of("y", y) if folds.has_classes else np.zeros_like(folds.all_rows)
    orders = [evenly_mixed(codes[fold.train], random) for fold in folds.each]
    fewest, most = min(map(len, orders)), max(map(len, orders))
    whole = fewest if fewest >= _EVEN * most else most
    counts = sorted({int(size) if isinstance(size, numbers.Integral) else round(size * whole) for size in sizes})
    if counts and not 1 <= counts[0] <= counts[-1] <= most:
        raise InvalidInput(f"sizes: expected from 1 to {most:,} rows, got from {counts[0]:,} to {counts[-1]:,}")

    def plan(count: int) -> tuple[dict[str, Any], list[Index]]:
        # The rows keep their order, which some models depend on.
        return {}, [fold.train[np.sort(order[:count])] for fold, order in zip(folds.each, orders, strict=True)]

    with client_or_local(client) as client:
        task, fits, features = _arguments(_run(estimator, counts, plan, folds, metric, progress, client), X)
        curve = client.diagnose(task, sizes=fits, metric=metric, target=target, features=features)
    if curve.step <= fewest:
        return curve
    note = f"The folds have from {fewest:,} to {most:,} training rows; one with too few for a size uses all of its own."
    return dataclasses.replace(curve, verdict=f"{curve.verdict} {note}")


def _run(
    estimator: Any,
    steps: Sequence[Any],
    plan: Callable[[Any], tuple[dict[str, Any], list[Index]]],
    folds: Folds,
    metric: str | None,
    progress: bool | None,
    client: Client,
) -> dict[Any, _Step]:
    """Returns the steps that did not fail. `plan` gives a step's parameters, and its training rows in each fold."""
    if not 2 <= len(steps) <= _MOST_STEPS:
        raise InvalidInput(f"A curve has from 2 to {_MOST_STEPS} steps, not {len(steps):,}.")

    deciding = metric or ("roc_auc" if folds.task.has_positive_class else "")

    def run(step: Any) -> _Step:
        params, training_rows = plan(step)
        seen, unseen = [], []
        for fold, rows in zip(folds.each, training_rows, strict=True):
            fitted = folds.fit(estimator, params, rows)
            seen.append(fitted.outputs(take_rows(folds.training[0], rows), folds.task))
            unseen.append(fitted.outputs(take_rows(folds.validation[0], fold.validation), folds.task))
        sets = [
            (FoldRows.of(folds.training[1], training_rows), for_metric(concatenated(seen), deciding)),
            (folds.validation_rows, for_metric(concatenated(unseen), deciding)),
        ]
        # Bad outputs, or a metric that they leave undefined, fail this step and not the whole curve.
        for fold_rows, outputs in sets:
            measured = outputs.evaluate(client, fold_rows.labels).metrics
            if metric is not None and metric in measured and measured[metric].value is None:
                raise InvalidInput(f"{metric} is undefined: {measured[metric].reason}")
        return _Step(sets, fitted.kernel_columns is not None)

    done = {}
    for step, result in try_each(run, steps, progress):
        if isinstance(result, Exception):
            warnings.warn(f"The step {step} is left out: {describe_error(result)}", stacklevel=3)
        else:
            done[step if isinstance(step, Hashable) else str(step)] = result
    return done


def _arguments(steps: dict[Any, _Step], X: Any) -> tuple[Task, dict[Any, Any], int | None]:
    """Returns the task, the fits and the number of features, for `diagnose`."""
    task, names = shared_form([outputs for step in steps.values() for _, outputs in step.sets])
    fits = {
        key: [rows._asdict() | {name: outputs.columns[name] for name in names} for rows, outputs in step.sets]
        for key, step in steps.items()
    }
    # A kernel's columns stand for training rows, so they are not counted as features.
    shape = () if any(step.is_pairwise for step in steps.values()) else getattr(X, "shape", ())
    return task, fits, int(np.prod(shape[1:])) if len(shape) > 1 else None
