"""Assertions on a model's quality."""

import operator
from collections.abc import Mapping
from typing import Any

from evalgauge._client import Client
from evalgauge._estimators.models import Model
from evalgauge._estimators.outputs import client_or_local, compare_outputs, outputs_of, with_classes
from evalgauge._results.comparisons import Comparison
from evalgauge._results.report import Report
from evalgauge.errors import InvalidInput
from evalgauge.tasks import Task


def assert_quality(
    model: Model,
    X: Any,
    y: Any,
    *,
    task: Task,
    at_least: Mapping[str, float] | None = None,
    at_most: Mapping[str, float] | None = None,
    client: Client | None = None,
) -> Report:
    """Fails unless each metric meets its bound, as in `at_least={"recall": 0.8}`. An undefined metric fails."""
    __tracebackhide__ = True
    if not (at_least or at_most):
        raise InvalidInput('Give at_least= or at_most=, such as at_least={"recall": 0.8}.')
    with client_or_local(client) as client:
        report = outputs_of(model, X, with_classes(task, y, getattr(model, "classes_", []))).evaluate(client, y)
    failures = []
    for words, holds, bounds in (("at least", operator.ge, at_least), ("at most", operator.le, at_most)):
        for name, bound in (bounds or {}).items():
            metric = report[name]
            if not holds(float(metric), bound):
                value = f"undefined ({metric.reason})" if metric.value is None else f"{metric:.6g}"
                failures.append(f"{name} is {value}, and should be {words} {bound:g}.")
    if failures:
        raise AssertionError("\n".join([*failures, "", str(report)]))
    return report


def assert_no_regression(
    model: Model,
    baseline: Model,
    X: Any,
    y: Any,
    *,
    task: Task,
    metric: str | None = None,
    tolerance: float = 0,
    confidence: float | None = None,
    client: Client | None = None,
) -> Comparison:
    """Fails if `model` is significantly worse than `baseline` on these rows, and by more than `tolerance`.

    Where the metric has no test, any loss beyond `tolerance` fails. So does an undefined metric.
    """
    __tracebackhide__ = True
    if not tolerance >= 0:
        raise InvalidInput(f"tolerance: expected 0 or more, got {tolerance}")
    models = {"model": model, "baseline": baseline}
    task = with_classes(task, y, *(getattr(each, "classes_", []) for each in models.values()))
    outputs = {name: outputs_of(each, X, task) for name, each in models.items()}
    with client_or_local(client) as client:
        comparison = compare_outputs(client, y, outputs, metric=metric, confidence=confidence)
    gap = comparison.difference(comparison.metric, "model", "baseline")
    loss = float(gap) * (-1 if comparison.higher_is_better else 1)
    if not loss <= tolerance and (gap.better == "baseline" or gap.p_value is None):
        raise AssertionError(str(comparison))
    return comparison
