"""Ranks rows by `decision_function` where a model's probabilities have lost its order, as scikit-learn's scorers do.

A confident model's probabilities round to 0 or 1, and the ties lower its roc_auc and average_precision.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from evalgauge._estimators.outputs import Outputs
from evalgauge._estimators.scores import scores_of
from evalgauge._results.report import Report
from evalgauge.v1 import report_pb2

_AREAS = ("roc_auc", "average_precision")
# Margins that differ by less than this share of the largest differ only by rounding.
_ROUNDING = 1e-12


def with_margins(outputs: Outputs, model: Any, X: Any) -> Outputs:
    """Adds the margins if the probabilities have lost their order, unless the task names its score type."""
    task = outputs.task
    if not task.has_threshold or "score_type" in task.settings or not hasattr(model, "decision_function"):
        return outputs
    margins: Any = scores_of(model, "decision_function", X, task)
    order = margins.argsort(0)
    margin_steps, probability_steps = (
        np.diff(np.take_along_axis(each, order, 0), axis=0) for each in (margins, outputs.columns["scores"])
    )
    is_lost = (margin_steps > _ROUNDING * np.abs(margins).max()) & (probability_steps <= 0)
    return outputs._replace(margins=margins) if is_lost.any() else outputs


def for_metric(outputs: Outputs, metric: str) -> Outputs:
    """Returns the outputs with margins as their scores, if there are any and the metric is an area under a curve."""
    if outputs.margins is None or not metric.startswith(_AREAS):
        return outputs
    return Outputs(outputs.task.with_settings(score_type="raw"), outputs.columns | {"scores": outputs.margins})


def report_on(outputs: Outputs, evaluate: Callable[[Outputs], Report]) -> Report:
    """Returns a report whose areas come from the margins, if there are any, and all else from the probabilities."""
    report = evaluate(outputs)
    if outputs.margins is None:
        return report
    message = report._plain_message()
    _copy_areas(evaluate(for_metric(outputs, "roc_auc"))._plain_message(), message)
    return Report(message)


def _copy_areas(source: Any, target: Any) -> None:
    for name in source.metrics:
        if name.startswith(_AREAS):
            target.metrics[name].CopyFrom(source.metrics[name])
    if isinstance(source, report_pb2.Report):
        for source_class, target_class in zip(source.classes, target.classes, strict=True):
            _copy_areas(source_class, target_class)
        for source_fold, target_fold in zip(source.slices, target.slices, strict=True):
            _copy_areas(source_fold.report, target_fold.report)
