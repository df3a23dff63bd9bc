"""The areas under the ROC and precision-recall curves."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..numeric.elementwise import at_most, inner
from ..numeric.intervals import Estimate, on_logit_scale
from .context import MetricContext
from .derived.areas import Area
from .registry import BINARY, MANY_CLASSES, metric


class _Curve(NamedTuple):
    name: str
    meaning: str
    field: str  # of Areas
    undefined: str


def _area(context: MetricContext, curve: _Curve) -> Area:
    context.part("scores", "it needs scores" if context.task.kind == "binary" else "it needs a score for every class")
    area: Area = getattr(context.areas, curve.field)
    return area


def _each_class(context: MetricContext, curve: _Curve) -> Estimate:
    value, from_positives, from_negatives, error_bound = _area(context, curve)
    estimate = on_logit_scale(value, from_positives + from_negatives, context.areas.sides.fewer_rows, context.z)
    return Estimate(*estimate[:4], error_bound, curve.undefined)


def _average(context: MetricContext, curve: _Curve, by_support: bool) -> Estimate:
    """Over the classes for which it is defined."""
    area, sides = _area(context, curve), context.areas.sides
    defined = ~np.isnan(area.value)
    importance = defined * (sides.positives if by_support else 1.0)
    all_importance = np.add.reduce(importance)
    shares, values = importance / all_importance, np.where(defined, area.value, 0)
    average, squared_shares = inner(shares, values), shares * shares

    # One row gives no variance: assume the largest there can be.
    from_positives, from_negatives = np.where(np.isnan(area[1:3]), 0.25, area[1:3])
    # The summary lacks the covariance between classes, so they are taken to err together. Only in a multiclass task
    # are their positives known to be different rows.
    std_error = inner(shares, np.sqrt(from_positives + from_negatives))
    if context.task.kind == "multiclass":
        apart = np.sqrt(inner(squared_shares, from_positives)) + inner(shares, np.sqrt(from_negatives))
        std_error = at_most(std_error, apart)
    variance = std_error**2
    if by_support:
        variance += inner(sides.squared_positives * defined, (values - average) ** 2) / all_importance**2
    rows = 1 / inner(squared_shares, np.where(defined, 1 / sides.fewer_rows, 0))
    estimate = on_logit_scale(average, variance, rows, context.z)
    return Estimate(*estimate[:4], inner(shares, area.error_bound), f"for every class, {curve.undefined}")


def _declare(curve: _Curve) -> None:
    name, meaning = curve.name, curve.meaning
    declare = partial(metric, sketched=True)
    declare(name, MANY_CLASSES, f"{meaning}.", per_class=True)(lambda context: _each_class(context, curve))
    declare(name, BINARY, f"{meaning}.")(lambda context: _each_class(context, curve))
    declare(name, MANY_CLASSES, f"{meaning}: the mean over classes, each against the rest.")(
        lambda context: _average(context, curve, by_support=False)
    )
    declare(f"{name}_weighted", MANY_CLASSES, f"{meaning}: the mean over classes, weighted by their labels.")(
        lambda context: _average(context, curve, by_support=True)
    )


_declare(
    _Curve(
        "roc_auc",
        "Chance that a positive row outscores a negative one",
        "roc",
        "it needs both positive and negative rows",
    )
)
_declare(
    _Curve(
        "average_precision",
        "Mean precision at the scores of the positive rows",
        "precision_recall",
        "it needs positive rows",
    )
)
