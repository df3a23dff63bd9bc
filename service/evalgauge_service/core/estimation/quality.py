"""Estimates a classifier's metrics before the labels come."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..metrics.context import MetricContext
from ..metrics.registry import measure, metrics_of
from ..numeric.intervals import Estimate, Undefined
from ..recorded import Reference, VersionRows, by_reference
from ..summary import keys
from ..summary.summary import merge
from ..tasks import Task
from .expected import Calibrations, expected_summary

_AREAS = ("roc_auc", "average_precision")
_NAMES = (
    *("accuracy", "balanced_accuracy", "precision", "recall", "specificity", "false_positive_rate"),
    *("f1", "mcc", "kappa", *_AREAS),
)
# How far the recall of a reference's own predictions may be from that of a threshold on its scores.
_OVERRULED = 0.02

# Each name, and what it means.
ESTIMATED_METRICS: dict[str, str] = {
    name: f"{name} as the scores imply it before labels come, if they mean what they did on the reference."
    for name in _NAMES
}


class _Learned(NamedTuple):
    calibrations: Calibrations
    # A calibration fits some of its reference's noise, and so ranks a little too well: by this much.
    optimism: dict[str, float]
    # The reference's predictions are no threshold on its scores, so scores cannot tell how right predictions are.
    overruled: bool


_learned: WeakKeyDictionary[Reference, _Learned] = WeakKeyDictionary()


class Expectation:
    """The quality that some versions' outputs lead one to expect."""

    def __init__(self, task: Task, versions: Iterable[VersionRows]) -> None:
        """Raises Undefined if the quality of some version cannot be estimated."""
        grouped = by_reference(version for version in versions if keys.ROWS in version.outputs)
        if not grouped:
            raise Undefined("there are no predictions")
        self._task, self.references = task, list(grouped)
        self._learned = [_learn(task, reference) for reference in grouped]
        summaries = [
            expected_summary(task, [version.outputs for version in members], learned.calibrations)
            for members, learned in zip(grouped.values(), self._learned, strict=True)
        ]
        self._weights = [summary.count(keys.WEIGHT) for summary in summaries]
        self._summary = merge(summaries)

    def measure(self, names: Sequence[str], confidence: float) -> dict[str, Estimate]:
        context = MetricContext(self._task, self._summary, confidence)
        return {name: self._corrected(name, measure(context, name)) for name in names}

    def _corrected(self, name: str, estimate: Estimate) -> Estimate:
        if name not in _AREAS:
            overruled = any(learned.overruled for learned in self._learned)
            return Estimate(math.nan, reason="the predictions do not follow the scores") if overruled else estimate
        optimism = np.average([learned.optimism[name] for learned in self._learned], weights=self._weights)
        value, low = np.clip([estimate.value - optimism, estimate.low - optimism], 0, 1).tolist()
        return estimate._replace(value=value, low=low)


@np.errstate(all="ignore")
def estimate_quality(task: Task, versions: Sequence[VersionRows], confidence: float) -> dict[str, Estimate]:
    if not task.has_one_class_per_row:
        return {}
    names = [name for name in _NAMES if name in metrics_of(task)]
    try:
        return Expectation(task, versions).measure(names, confidence)
    except Undefined as undefined:
        return dict.fromkeys(names, Estimate(math.nan, reason=str(undefined)))


def _learn(task: Task, reference: Reference) -> _Learned:
    """Fits the calibrations of a reference. The result is kept for as long as the reference lives."""
    if (learned := _learned.get(reference)) is not None:
        return learned
    calibrations = Calibrations.fit(reference.labelled)
    measured = MetricContext(task, reference.labelled)
    implied = MetricContext(task, expected_summary(task, [task.outputs_of(reference.labelled)], calibrations))
    optimism = {
        name: float(np.fmax(measure(implied, name).value - measure(measured, name).value, 0)) for name in _AREAS
    }
    learned = _learned[reference] = _Learned(calibrations, optimism, _is_overruled(measured))
    return learned


def _is_overruled(reference: MetricContext) -> bool:
    """Whether a reference's predictions find other positives than as many rows from the highest scores down would."""
    positive_class, by_threshold = reference.task.positive_class, reference.summary.get(keys.ROWS_BY_THRESHOLD) or {}
    ranks = None if positive_class is None else reference.ranks(positive_class)
    if ranks is None or sum(rows.values for rows in by_threshold.values()) == reference.rows:
        return False
    steps = ranks.steps()
    flagged = reference.counts.predicted[1] / reference.weight * (ranks.positive.weight + ranks.negative.weight)
    # The points are just before and just after each step, from the highest score down.
    found = steps.found.repeat(2)[-2:0:-1]
    passed = np.column_stack([steps.flagged[:-1], ranks.negative.weight_above(ranks.cuts)]).ravel()[::-1]
    recall = np.interp(flagged, found + passed, found) / ranks.positive.weight
    return bool(abs(recall - measure(reference, "recall").value) > _OVERRULED)
