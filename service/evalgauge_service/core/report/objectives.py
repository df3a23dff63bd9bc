"""Bounds that a model's metrics should keep, and whether its rows prove that one is broken.

Every window is judged again at each refresh, which makes some thousands of looks a day. So that chance raises an
alert on under 1 day in 100, one look may err about once in a million.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from ..errors import InvalidInput, listing, quote
from ..metrics.context import MetricContext, TaskTraits
from ..metrics.registry import Metric, class_metrics_of, measure, measure_classes, metric_named, metrics_of, names_at
from ..numeric.intervals import Estimate
from ..summary.summary import Summary
from ..tasks import Task
from .report import Report

MOST_OBJECTIVES = 20
_STANDARD_ERRORS = 5
_CONFIDENCE = 2 * NormalDist().cdf(_STANDARD_ERRORS) - 1
# With fewer rows, their own variance is no guide that far into the tail.
_ENOUGH_ROWS = 100


class Objective(NamedTuple):
    """A bound on a metric, such as recall >= 0.8."""

    metric: str
    side: Literal[">=", "<="]
    target: float
    class_name: str = ""

    def __str__(self) -> str:
        subject = f"{self.metric}[{self.class_name}]" if self.class_name else self.metric
        return f"{subject} {self.side} {self.target:.15g}"

    def shortfall(self, value: float) -> float:
        return self.target - value if self.side == ">=" else value - self.target


def check_objectives(objectives: Sequence[Objective], tasks: Sequence[Task]) -> None:
    """Refuses objectives that cannot be judged. `tasks` are the model's and its versions', with the new one last."""
    task, kind = tasks[0], tasks[0].kind
    for index, objective in enumerate(objectives):
        what = f"the objective {quote(str(objective))}"
        names = list(class_metrics_of(task)) if objective.class_name else _metrics(tasks)
        if objective.metric not in names:
            owner = f"a class of this {kind} task" if objective.class_name else f"this {kind} task"
            raise InvalidInput(f"{what} names no metric of {owner}; it has {', '.join(names) or 'none'}")
        if not _declared(objective, task).has_interval:
            raise InvalidInput(f"{what} cannot be judged, since {objective.metric} has no interval")
        if _declared(objective, task).needs_decisions and tasks[-1].lacks_threshold:
            raise InvalidInput(
                f"{what} cannot be judged on raw scores alone; give the task a threshold. Rows that come with "
                "predictions do not use it"
            )
        classes = list(dict.fromkeys(name for each in tasks for name in each.class_names))
        if objective.class_name and objective.class_name not in classes:
            raise InvalidInput(f"{what} names no class of the model; it has {listing(classes)}")
        least, most = _declared(objective, task).span
        if not least < objective.target < most:
            raise InvalidInput(f"{what} needs a target above {least:g} and below {most:g}")
        if any(earlier._replace(target=objective.target) == objective for earlier in objectives[:index]):
            raise InvalidInput(f"{what} repeats an earlier one's metric and side")


def observed(objective: Objective, report: Report) -> float:
    """Returns the value that the objective is about, or NaN if it is undefined."""
    if objective.class_name:
        return float(_of_class(objective, report.class_metrics, report.classes).value)
    return float(report.metrics.get(objective.metric, Estimate(math.nan)).value)


@np.errstate(all="ignore")
def is_breached(objective: Objective, task: Task, summary: Summary) -> bool:
    context = MetricContext(task, summary, _CONFIDENCE)
    if objective.class_name:
        estimate = _of_class(objective, measure_classes(context), context.classes)
    else:
        estimate = measure(context, objective.metric)
    kindest = estimate.high if objective.side == ">=" else estimate.low
    if not objective.shortfall(kindest) > estimate.error_bound:
        return False
    rows = _rows_behind(objective, context)
    least, most = _declared(objective, task).span
    if math.isinf(most - least):
        return rows >= _ENOUGH_ROWS

    # An interval takes errors to be normal, and by it one miss in one row would break "recall >= 0.99". Chernoff's
    # bound holds for any number of rows. It is taken at the number that would give a share this interval.
    benefit = estimate.error_bound if objective.side == ">=" else -estimate.error_bound
    points = np.array([estimate.value + benefit, kindest + benefit, objective.target])
    value, end, target = (points - least) / (most - least)
    implied = _STANDARD_ERRORS**2 * end * (1 - end) / (end - value) ** 2
    trusted = implied if rows >= _ENOUGH_ROWS else min(implied, rows)
    return bool(trusted * _divergence(value, target) > _STANDARD_ERRORS**2 / 2)


def _divergence(share: float, target: float) -> float:
    """Returns the Kullback-Leibler divergence of two Bernoulli distributions."""
    return sum(one * math.log(one / other) for one, other in ((share, target), (1 - share, 1 - target)) if one > 0)


def _rows_behind(objective: Objective, context: MetricContext) -> float:
    """Returns the effective number of rows, or groups, from which the metric's variance is known."""
    metric = _declared(objective, context.task)
    if metric.effective_rows:
        return float(metric.effective_rows(context, objective.metric))
    if not (context.classes and metric.sketched):
        return float(context.effective_rows)
    support = context.counts.effective_support
    if objective.class_name:
        return float(support[context.classes.index(objective.class_name)])
    support = support[support > 0]
    return float(support.min() if context.task.positive_class is not None else len(support) ** 2 / (1 / support).sum())


def _declared(objective: Objective, task: TaskTraits) -> Metric:
    return class_metrics_of(task)[objective.metric] if objective.class_name else metric_named(task, objective.metric)


def _metrics(tasks: Sequence[Task]) -> list[str]:
    cutoffs = [k for task in tasks for k in task.cutoffs]
    return [name for declared in metrics_of(tasks[0]) for name in names_at(declared, cutoffs)]


def _of_class(objective: Objective, by_metric: dict[str, Estimate], classes: list[str]) -> Estimate:
    if objective.class_name not in classes:
        return Estimate(math.nan)
    index = classes.index(objective.class_name)
    by_class = by_metric[objective.metric].numbers()
    return Estimate(*[np.broadcast_to(each, len(classes))[index].item() for each in by_class])
