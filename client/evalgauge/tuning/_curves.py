"""Training and validation error over complexities, or over training sizes."""

import numbers
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from evalgauge._client import Client
from evalgauge._estimators.models import describe_error
from evalgauge._estimators.outputs import Outputs, engine, outputs_of, shared_form
from evalgauge._estimators.rows import take_rows
from evalgauge._results.diagnosis import Diagnosis
from evalgauge._tasks import Task
from evalgauge.errors import InvalidInput
from evalgauge.tuning._folds import Data, Folds, pool, try_each
from evalgauge.tuning._sampling import Index, Resampling, codes_of, evenly_mixed

_MOST_STEPS = 100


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
    validation: Data | None = None,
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
    with engine(client) as client:
        task, fits = _fits(estimator, list(values), lambda value: ({name: value}, rows), folds, progress, client)
        features, fewest = _features(X), min(map(len, rows))
        return client.diagnose(
            task, complexities=fits, metric=metric, target=target, features=features, training_rows=fewest
        )


def learning_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    task: Task,
    sizes: Iterable[float] = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0),
    metric: str | None = None,
    target: float | None = None,
    validation: Data | None = None,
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
    """
    folds, random = Folds((X, y), task, validation, cv, groups, resample, seed), np.random.default_rng(seed)
    codes = codes_of("y", y) if folds.has_classes else np.zeros_like(folds.all_rows)
    orders = [fold.train[evenly_mixed(codes[fold.train], random)] for fold in folds.each]
    most = min(map(len, orders))
    counts = sorted({int(size) if isinstance(size, numbers.Integral) else round(size * most) for size in sizes})
    if counts and not 1 <= counts[0] <= counts[-1] <= most:
        raise InvalidInput(f"sizes: expected from 1 to {most:,} rows, got from {counts[0]:,} to {counts[-1]:,}")
    with engine(client) as client:
        task, fits = _fits(estimator, counts, lambda n: ({}, [each[:n] for each in orders]), folds, progress, client)
        return client.diagnose(task, sizes=fits, metric=metric, target=target, features=_features(X))


def _fits(
    estimator: Any,
    steps: Sequence[Any],
    plan: Callable[[Any], tuple[dict[str, Any], list[Index]]],
    folds: Folds,
    progress: bool | None,
    client: Client,
) -> tuple[Task, dict[Any, Any]]:
    """The arguments of `diagnose`. `plan` gives a step's parameters, and its training rows in each fold."""
    if not 2 <= len(steps) <= _MOST_STEPS:
        raise InvalidInput(f"A curve has from 2 to {_MOST_STEPS} steps, not {len(steps):,}.")

    def run(step: Any) -> list[tuple[Any, Outputs]]:
        params, training_rows = plan(step)
        models = [folds.fit(estimator, params, rows) for rows in training_rows]
        sets = []
        for (X, y), rows in ((folds.training, training_rows), (folds.validation, [f.validation for f in folds.each])):
            said = [outputs_of(model, take_rows(X, own), folds.task) for model, own in zip(models, rows, strict=True)]
            labels, outputs = pool(y, rows, said)
            outputs.evaluate(client, labels)  # Bad outputs fail this step, and not the whole curve.
            sets.append((labels, outputs))
        return sets

    done = {}
    for step, sets in try_each(run, steps, progress):
        if isinstance(sets, Exception):
            warnings.warn(f"The step {step} is left out: {describe_error(sets)}", stacklevel=3)
        else:
            done[step if isinstance(step, Hashable) else str(step)] = sets
    task, names = shared_form([outputs for sets in done.values() for _, outputs in sets])
    return task, {
        step: [{"labels": labels, **{name: outputs.columns[name] for name in names}} for labels, outputs in sets]
        for step, sets in done.items()
    }


def _features(X: Any) -> int | None:
    shape = getattr(X, "shape", ())
    return int(np.prod(shape[1:])) if len(shape) > 1 else None
