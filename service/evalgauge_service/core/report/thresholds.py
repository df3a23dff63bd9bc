"""Choosing a binary decision threshold."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..errors import InvalidInput
from ..metrics.context import MetricContext
from ..metrics.score_units import cut_at, threshold_at
from ..numeric.arrays import Array, Numeric, if_else
from ..summary.keys import ROWS_BY_THRESHOLD, SCORED_ROWS, has_decisions
from ..summary.sketch import Sketch
from ..tasks import Task

_SLACK = 1e-12


@dataclass(frozen=True)
class Goal:
    """What a chosen threshold should achieve."""

    kind: Literal["costs", "min_precision", "min_recall", "f_beta"]
    number: float  # the floor, beta, or the cost of a false positive
    false_negative_cost: float = 0

    def __post_init__(self) -> None:
        if self.kind == "costs":
            costs = (self.number, self.false_negative_cost)
            if not (all(0 <= cost <= 1e50 for cost in costs) and any(costs)):
                raise InvalidInput("costs must be finite, not negative, and not both 0")
        elif self.kind == "f_beta":
            if not 0 < self.number <= 1e50:
                raise InvalidInput("f_beta must be finite and above 0")
        elif not 0 <= self.number <= 1:
            raise InvalidInput(f"{self.kind} must be from 0 to 1")

    def objective(self, tp: Numeric, fp: Numeric, fn: Numeric) -> Numeric:
        match self.kind:
            case "costs":
                return self.number * fp + self.false_negative_cost * fn
            case "min_precision":
                return tp / (tp + fn)
            case "min_recall":
                return tp / (tp + fp)
            case "f_beta":
                return (1 + self.number**2) * tp / ((1 + self.number**2) * tp + self.number**2 * fn + fp)

    def merit(self, tp: Numeric, fp: Numeric, fn: Numeric) -> Numeric:
        """Returns the objective, signed so that higher is better."""
        return self.objective(tp, fp, fn) * (-1 if self.kind == "costs" else 1)

    def allows(self, tp: Array, fp: Array, fn: Array) -> Numeric:
        if self.kind in ("costs", "f_beta"):
            return True
        return tp / (tp + (fp if self.kind == "min_precision" else fn)) >= self.number - _SLACK


class OperatingPoint(NamedTuple):
    threshold: float  # NaN if there is no one threshold
    outcomes: Array  # TP, FP, FN, TN
    precision: float
    recall: float
    objective: float


class ThresholdChoice(NamedTuple):
    best: OperatingPoint | None = None
    present: OperatingPoint | None = None
    gain: float = math.nan
    error_bound: float = 0.0
    reason: str = ""


def choose_threshold(task: Task, context: MetricContext, goal: Goal) -> ThresholdChoice:
    if task.positive_class is None:
        raise InvalidInput("a threshold can be chosen only for a binary task")
    ranks = context.ranks(task.positive_class)
    if ranks is None:
        return ThresholdChoice(reason="it needs scores, and positive rows")
    positive, negative = ranks.positive, ranks.negative

    def point(threshold: float, outcomes: Array) -> OperatingPoint:
        tp, fp, fn, _ = outcomes
        return OperatingPoint(threshold, outcomes, tp / (tp + fp), tp / (tp + fn), goal.objective(tp, fp, fn))

    def outcomes_at(thresholds: Numeric) -> Array:
        cuts = cut_at(thresholds, task.score_units)
        tp, fp = positive.weight_at_or_above(cuts), negative.weight_at_or_above(cuts)
        return np.array([tp, fp, _rest(positive, tp), _rest(negative, fp)])

    present = None
    if context.summary.count(SCORED_ROWS) == context.rows and has_decisions(context.summary):
        present = point(threshold_in_use(context), context.counts.weights[:, 1])
    elif task.decision_threshold is not None:
        present = point(task.decision_threshold, outcomes_at(task.decision_threshold))

    # Lowering a threshold pays only where it reaches a positive. The last candidate flags nothing.
    highest = max(sketch.values[-1] for sketch in (positive, negative) if sketch.weight)
    if task.score_units == "logit":
        # Logits that no probability can tell apart are one candidate.
        flags_nothing = min(threshold_at(np.array([highest + 1.0]), "logit")[0] + _SLACK, 1)
        thresholds = np.append(threshold_at(ranks.cuts, "logit"), flags_nothing)
        tp, fp, fn, _ = outcomes_at(thresholds)
    else:
        thresholds = np.append(ranks.cuts, np.nextafter(highest, np.inf))
        _, tp, fp, _ = ranks.steps()
        fn = _rest(positive, tp)
    merit = goal.merit(tp, fp, fn)
    merit = np.where(goal.allows(tp, fp, fn) & ~np.isnan(merit), merit, -np.inf)
    if merit.max() == -np.inf:
        reason = f"no threshold gives a precision of {goal.number:g}; the highest is {np.nanmax(tp / (tp + fp)):.4g}"
        return ThresholdChoice(present=present, reason=reason)
    threshold = thresholds[(merit >= merit.max() - _SLACK * abs(merit.max())).nonzero()[0][-1]]
    best = point(threshold, outcomes_at(threshold))
    gain = goal.merit(*best.outcomes[:3]) - goal.merit(*present.outcomes[:3]) if present else math.nan
    cut = cut_at(threshold, task.score_units)
    return ThresholdChoice(best, present, gain, max(_error_below(sketch, cut) for sketch in (positive, negative)))


def _rest(sketch: Sketch, weight: Numeric) -> Numeric:
    rest = sketch.weight - weight
    return np.where(rest > _SLACK * sketch.weight, rest, 0)


def threshold_in_use(context: MetricContext) -> Numeric:
    """Returns the threshold that decided every row, or NaN if there is no one such threshold."""
    in_use = math.nan
    for threshold, rows in (context.summary.get(ROWS_BY_THRESHOLD) or {}).items():
        in_use = if_else(rows.values == context.rows, float(threshold), in_use)
    return in_use


def _error_below(sketch: Sketch, cut: float) -> float:
    gap = int(sketch.values.searchsorted(cut)) - 1
    return 0.0 if sketch.errors is None or gap < 0 else float(sketch.errors[gap]) * sketch.weight
