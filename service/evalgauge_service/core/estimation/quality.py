"""Quality before the labels come."""

import math
import weakref
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..metrics import measure, metrics_of
from ..metrics.context import MetricContext
from ..metrics.registry import ONE_CLASS_PER_ROW
from ..numeric.intervals import Estimate, Undefined
from ..summary.summary import Summary, counter, merge
from ..tasks import Task
from ..tasks.outputs import outputs_of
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


_learned: dict[tuple[int, int], _Learned] = {}


class Expectation:
    """What some outputs lead one to expect."""

    def __init__(self, task: Task, versions: Iterable[tuple[Summary, Summary]]) -> None:
        """Takes each version's outputs and labelled reference. Raises Undefined if one cannot be estimated."""
        by_reference: dict[int, tuple[Summary, list[Summary]]] = {}
        for outputs, reference in versions:
            if counter(outputs, "rows"):
                by_reference.setdefault(id(reference), (reference, []))[1].append(outputs)
        if not by_reference:
            raise Undefined("there are no predictions")
        self._task = task
        self._learned = [_learn(task, reference) for reference, _ in by_reference.values()]
        summaries = [
            expected_summary(task, outputs, learned.calibrations)
            for (_, outputs), learned in zip(by_reference.values(), self._learned, strict=True)
        ]
        self._weights = [counter(summary, "weight") for summary in summaries]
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
def estimate_quality(context: MetricContext) -> dict[str, Estimate]:
    if context.task.kind not in ONE_CLASS_PER_ROW or context.running is None:
        return {}
    names = [name for name in _NAMES if name in metrics_of(context.task.kind)]
    versions = [(version.outputs, version.reference_labelled) for version in context.running.compared]
    try:
        return Expectation(context.task, versions).measure(names, context.confidence)
    except Undefined as undefined:
        return dict.fromkeys(names, Estimate(math.nan, reason=str(undefined)))


def _learn(task: Task, reference: Summary) -> _Learned:
    """Once for each reference, and kept for as long as it lives."""
    # A dict cannot be watched for its end, but an array in it can.
    anchor = reference["confusion"].sums if "confusion" in reference else None
    key = id(reference), id(anchor)
    if (learned := _learned.get(key)) is not None:
        return learned
    calibrations = Calibrations.fit(reference)
    measured = MetricContext(task, reference)
    implied = MetricContext(task, expected_summary(task, [outputs_of(task, reference)], calibrations))
    optimism = {
        name: float(np.fmax(measure(implied, name).value - measure(measured, name).value, 0)) for name in _AREAS
    }
    learned = _learned[key] = _Learned(calibrations, optimism, task.kind == "binary" and _is_overruled(measured))
    weakref.finalize(anchor, _learned.pop, key, None)
    return learned


def _is_overruled(reference: MetricContext) -> bool:
    """Whether its predictions find other positives than as many rows from the highest scores down would."""
    summary = reference.summary
    thresholds = summary.get("thresholds", {})
    ranks = reference.ranks(reference.classes[1])
    if sum(counter(thresholds, name) for name in thresholds) == reference.rows or ranks is None:
        return False
    steps = ranks.steps()
    flagged = reference.counts.predicted[1] / reference.weight * (ranks.positive.weight + ranks.negative.weight)
    # Just before and just after each step, from the highest score down.
    found = steps.found.repeat(2)[-2:0:-1]
    passed = np.column_stack([steps.flagged[:-1], ranks.negative.weight_above(ranks.cuts)]).ravel()[::-1]
    recall = np.interp(flagged, found + passed, found) / ranks.positive.weight
    return bool(abs(recall - measure(reference, "recall").value) > _OVERRULED)
