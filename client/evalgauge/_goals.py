"""The goals that `choose_threshold=` takes: what the chosen threshold should achieve."""

from dataclasses import dataclass
from typing import TypeAlias

from evalgauge.v1 import report_pb2


@dataclass(frozen=True, kw_only=True)
class Costs:
    """The lowest total cost, given the price of one mistake of each kind."""

    false_positive: float
    false_negative: float


@dataclass(frozen=True)
class MinPrecision:
    """The highest recall at this precision or more."""

    precision: float


@dataclass(frozen=True)
class MinRecall:
    """The highest precision at this recall or more."""

    recall: float


@dataclass(frozen=True)
class BestF:
    """The highest F-beta. 1 is F1; 2 leans towards recall."""

    beta: float = 1


ThresholdGoal: TypeAlias = Costs | MinPrecision | MinRecall | BestF


def goal_message(goal: ThresholdGoal) -> report_pb2.ThresholdGoal:
    match goal:
        case Costs():
            costs = report_pb2.Costs(
                false_positive=float(goal.false_positive), false_negative=float(goal.false_negative)
            )
            return report_pb2.ThresholdGoal(costs=costs)
        case MinPrecision(precision):
            return report_pb2.ThresholdGoal(min_precision=float(precision))
        case MinRecall(recall):
            return report_pb2.ThresholdGoal(min_recall=float(recall))
        case BestF(beta):
            return report_pb2.ThresholdGoal(f_beta=float(beta))
    raise TypeError(f"expected Costs(...), MinPrecision(...), MinRecall(...) or BestF(), got {goal!r:.60}")
