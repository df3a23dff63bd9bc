"""The areas under the ROC and precision-recall curves."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Real, dot
from ..estimates import Estimate, Undefined, on_logit_scale
from ..readings.ranks import Area, Ranks
from ..readings.reading import Reading, remembered
from .registry import BINARY, MANY_CLASSES, metric

_UNDEFINED = Area(np.nan, np.nan, np.nan, 0.0)


class _Curve(NamedTuple):
    name: str
    meaning: str
    area: Callable[[Ranks], Area]
    undefined: str


class _Areas(NamedTuple):
    """By class."""

    area: Area
    support: Array
    squared_support: Array
    rows: Array  # effective rows on the smaller side


def _row(reading: Reading, curve: _Curve, name: str) -> tuple[Real, ...]:
    """One class's entries of _Areas."""
    if name not in reading.ranks:
        return (*_UNDEFINED, 0, 0, np.nan)
    ranks = reading.ranks[name]
    rows = min(ranks.positive.effective_rows, ranks.negative.effective_rows)
    return (*curve.area(ranks), ranks.positive.weight, ranks.positive.squared_weight, rows)


@remembered
def _areas(reading: Reading, curve: _Curve) -> _Areas:
    reading.part("scores", "it needs a score for every class")
    columns = np.array([_row(reading, curve, name) for name in reading.classes]).T
    return _Areas(Area(*columns[:4]), *columns[4:])


def _estimate(reading: Reading, curve: _Curve, area: Area, rows: Real) -> Estimate:
    estimate = on_logit_scale(area.value, area.positives_variance + area.negatives_variance, rows, reading.z)
    return Estimate(*estimate[:4], area.error_bound, curve.undefined)


def _per_class(reading: Reading, curve: _Curve) -> Estimate:
    area, _, _, rows = _areas(reading, curve)
    return _estimate(reading, curve, area, rows)


def _of_positive_class(reading: Reading, curve: _Curve) -> Estimate:
    reading.part("scores", "it needs scores")
    row = _row(reading, curve, reading.classes[1])
    return _estimate(reading, curve, Area(*row[:4]), row[-1])


def _average(reading: Reading, curve: _Curve, by_support: bool) -> Estimate:
    """Over the classes for which it is defined."""
    areas = _areas(reading, curve)
    defined = ~np.isnan(areas.area.value)
    if not defined.any():
        raise Undefined(f"for every class, {curve.undefined}")
    values, from_positives, from_negatives, bounds = (column[defined] for column in areas.area)
    importance = areas.support[defined] if by_support else np.ones(len(values))
    shares = importance / importance.sum()
    average = np.float64(dot(shares, values))

    # One row gives no variance: assume the largest there can be.
    from_positives, from_negatives = np.nan_to_num([from_positives, from_negatives], nan=0.25)
    # The summary lacks the covariance between classes, so they are taken to err together. Only in a multiclass task
    # are their positives known to be different rows.
    std_error = dot(shares, np.sqrt(from_positives + from_negatives))
    if reading.task.kind == "multiclass":
        std_error = min(std_error, np.sqrt(dot(shares**2, from_positives)) + dot(shares, np.sqrt(from_negatives)))
    variance = std_error**2
    if by_support:
        variance += dot(areas.squared_support[defined], (values - average) ** 2) / importance.sum() ** 2
    rows = 1 / dot(shares**2, 1 / areas.rows[defined])
    return on_logit_scale(average, variance, rows, reading.z)._replace(error_bound=dot(shares, bounds))


def _declare(curve: _Curve) -> None:
    name, meaning = curve.name, curve.meaning
    declare = partial(metric, sketched=True)
    declare(name, MANY_CLASSES, f"{meaning}.", per_class=True)(lambda reading: _per_class(reading, curve))
    declare(name, BINARY, f"{meaning}.")(lambda reading: _of_positive_class(reading, curve))
    declare(name, MANY_CLASSES, f"{meaning}: the mean over classes, each against the rest.")(
        lambda reading: _average(reading, curve, by_support=False)
    )
    declare(f"{name}_weighted", MANY_CLASSES, f"{meaning}: the mean over classes, weighted by their labels.")(
        lambda reading: _average(reading, curve, by_support=True)
    )


_declare(
    _Curve(
        "roc_auc",
        "Chance that a positive row outscores a negative one",
        lambda ranks: ranks.roc if ranks.negative.weight else _UNDEFINED,
        "it needs both positive and negative rows",
    )
)
_declare(
    _Curve(
        "average_precision",
        "Mean precision at the scores of the positive rows",
        lambda ranks: ranks.precision_recall,
        "it needs positive rows",
    )
)
