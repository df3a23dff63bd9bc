"""Declares roc_auc and average_precision, and their means over classes. `derived/areas.py` computes the areas."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Array, at_most, inner
from ..numeric.intervals import Estimate, on_logit_scale
from ..summary.keys import SCORES
from .context import MetricContext
from .derived.area_influence import influence_on_areas
from .derived.areas import Area, Areas
from .registry import BINARY, MANY_CLASSES, Metric


class _Curve(NamedTuple):
    name: str
    meaning: str
    area_in: Callable[[Areas], Area]
    undefined: str


_CURVES = (
    _Curve(
        "roc_auc",
        "Chance that a positive row outscores a negative one",
        attrgetter("roc"),
        "it needs both positive and negative rows",
    ),
    _Curve(
        "average_precision",
        "Mean precision at the scores of the positive rows",
        attrgetter("precision_recall"),
        "it needs positive rows",
    ),
)


def why_no_scores(has_positive_class: bool) -> str:
    return "it needs scores" if has_positive_class else "it needs a score for every class"


def binary_influences(scores: Array, labels: Array, weights: Array | None) -> dict[str, Array]:
    """Returns the influence function of each area: how far one more unit of each row's weight would move it."""
    areas = influence_on_areas(scores, labels, weights)
    return {curve.name: area.by_row for curve, area in zip(_CURVES, areas, strict=True)}


def class_mean_influences(by_class: Iterable[tuple[Array, Array]], weights: Array | None) -> dict[str, Array]:
    """Returns the influence functions of the means over classes. Takes each class's scores and label flags."""
    means = [_ClassMean() for _ in _CURVES]
    for scores, labels in by_class:
        if labels.any():
            support = float(labels.sum() if weights is None else weights[labels].sum())
            for mean, area in zip(means, influence_on_areas(scores, labels, weights), strict=True):
                if not np.isnan(area.value):
                    mean.add(area.value, area.by_row, labels, support)
    influences: dict[str, Array] = {}
    for curve, mean in zip(_CURVES, means, strict=True):
        if mean.classes:
            influences |= {curve.name: mean.macro(), f"{curve.name}_weighted": mean.weighted()}
    return influences


class _ClassMean:
    """Adds up the rows' influence on one area over the classes, one class at a time so that memory stays small."""

    def __init__(self) -> None:
        self.classes, self._support, self._weighted_total = 0, 0.0, 0.0
        self._macro = self._weighted = self._labels = np.zeros(1)

    def add(self, value: float, by_row: Array, labels: Array, support: float) -> None:
        self.classes += 1
        self._support += support
        self._weighted_total += value * support
        self._macro = self._macro + by_row
        # One more row with a label also raises that class's weight in the mean.
        self._weighted = self._weighted + (by_row * support + labels * value)
        self._labels = self._labels + labels

    def macro(self) -> Array:
        return self._macro / self.classes

    def weighted(self) -> Array:
        return (self._weighted - self._labels * (self._weighted_total / self._support)) / self._support


def _area(curve: _Curve, context: MetricContext) -> Area:
    context.require(SCORES, why_no_scores(context.task.positive_class is not None))
    return curve.area_in(context.areas)


def _each_class(curve: _Curve, context: MetricContext) -> Estimate:
    value, from_positives, from_negatives, error_bound = _area(curve, context)
    estimate = on_logit_scale(value, from_positives + from_negatives, context.areas.sides.fewer_rows, context.z)
    return estimate._replace(error_bound=error_bound, reason=curve.undefined)


def _average(curve: _Curve, context: MetricContext, by_support: bool = False) -> Estimate:
    """Estimates the mean over the classes for which the area is defined."""
    area, sides = _area(curve, context), context.areas.sides
    defined = ~np.isnan(area.value)
    class_weights = defined * (sides.positives if by_support else 1.0)
    total = class_weights.sum(0)
    shares, values = class_weights / total, np.where(defined, area.value, 0)
    average, squared_shares = inner(shares, values), shares * shares

    # One row gives no variance, so it is taken to be the largest there can be.
    variances = np.array([area.positives_variance, area.negatives_variance])
    from_positives, from_negatives = np.where(np.isnan(variances), 0.25, variances)
    # The summary lacks the covariance between classes, so they are taken to err together. Only with one class per
    # row are their positives known to be different rows.
    std_error = inner(shares, np.sqrt(from_positives + from_negatives))
    if context.task.has_one_class_per_row:
        apart = np.sqrt(inner(squared_shares, from_positives)) + inner(shares, np.sqrt(from_negatives))
        std_error = at_most(std_error, apart)
    variance = std_error**2
    if by_support:
        variance += inner(sides.squared_positives * defined, (values - average) ** 2) / total**2
    rows = 1 / inner(squared_shares, np.where(defined, 1 / sides.fewer_rows, 0))
    estimate = on_logit_scale(average, variance, rows, context.z)
    return estimate._replace(error_bound=inner(shares, area.error_bound), reason=f"for every class, {curve.undefined}")


def _declare(curve: _Curve) -> None:
    name, meaning = curve.name, curve.meaning
    area_metric = partial(Metric, sketched=True, compares_rows=True, is_class_mean=True, ranks_scores=True)
    area_metric(name, MANY_CLASSES, f"{meaning}.", per_class=True)(partial(_each_class, curve))
    area_metric(name, BINARY, f"{meaning}.")(partial(_each_class, curve))
    of_macro = f"{meaning}: the mean over classes, each against the rest."
    area_metric(name, MANY_CLASSES, of_macro)(partial(_average, curve))
    of_weighted = f"{meaning}: the mean over classes, weighted by their labels."
    area_metric(f"{name}_weighted", MANY_CLASSES, of_weighted)(partial(_average, curve, by_support=True))


for _curve in _CURVES:
    _declare(_curve)
