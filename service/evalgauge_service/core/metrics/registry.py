"""Declaring a metric. Its place in reports, its gauge and its line in the reference follow from that."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal, TypeAlias

import numpy as np

from ..numeric.intervals import Estimate, Undefined
from ..summary.summary import has_decisions
from .context import MetricContext, remembered

Better: TypeAlias = Literal["higher", "lower", "nearer 0"]
Compute: TypeAlias = Callable[..., Estimate]

BINARY, MULTICLASS, MULTILABEL = ("binary",), ("multiclass",), ("multilabel",)
ONE_CLASS_PER_ROW = BINARY + MULTICLASS
MANY_CLASSES = MULTICLASS + MULTILABEL
CLASSIFICATION = BINARY + MANY_CLASSES
REGRESSION, RANKING = ("regression",), ("ranking",)
NOT_NEGATIVE = (0, math.inf)
BEYOND_RANGE = "it is beyond the range of a 64-bit float"
NO_DECISIONS = "raw scores need a threshold or predictions"


@dataclass(frozen=True, eq=False)
class Metric:
    name: str  # one that ends in "@k" stands for one metric per cut-off, and `compute` also takes k
    tasks: tuple[str, ...]
    meaning: str
    better: Better
    compute: Compute
    span: tuple[float, float]  # the least and the most that it can be
    has_interval: bool
    sketched: bool  # read from a sketch, and so with an error bound on recorded rows
    needs_decisions: bool  # read from the predicted classes, and not from the scores


METRICS: list[Metric] = []
# Their estimates hold arrays, with an entry for each of the reading's classes.
CLASS_METRICS: list[Metric] = []


def metric(
    name: str,
    tasks: tuple[str, ...],
    meaning: str,
    better: Better = "higher",
    span: tuple[float, float] = (0, 1),
    has_interval: bool = True,
    per_class: bool = False,
    sketched: bool = False,
    needs_decisions: bool = False,
) -> Callable[[Compute], Compute]:
    def declare(compute: Compute) -> Compute:
        (CLASS_METRICS if per_class else METRICS).append(
            Metric(name, tasks, meaning, better, compute, span, has_interval, sketched, needs_decisions)
        )
        return compute

    return declare


decision_metric = partial(metric, needs_decisions=True)


@cache
def metrics_of(kind: str) -> dict[str, Metric]:
    return {declared.name: declared for declared in METRICS if kind in declared.tasks}


@cache
def class_metrics_of(kind: str) -> dict[str, Metric]:
    return {declared.name: declared for declared in CLASS_METRICS if kind in declared.tasks}


def metric_named(kind: str, name: str) -> Metric:
    """For a name as reports have it."""
    return metrics_of(kind)[declared_name(name)[0]]


def names_of(context: MetricContext) -> Iterator[str]:
    """The names in this reading's report: with the task's cut-offs, and any others that the rows were scored with."""
    for name in metrics_of(context.task.kind):
        stored = map(int, context.summary.get(name[:-2], ())) if name.endswith("@k") else ()
        yield from names_at(name, [*context.task.cutoffs, *stored])


def names_at(declared: str, cutoffs: Iterable[int]) -> list[str]:
    return [f"{declared[:-1]}{k}" for k in sorted(set(cutoffs))] if declared.endswith("@k") else [declared]


def declared_name(name: str) -> tuple[str, tuple[int, ...]]:
    """Splits "ndcg@10" into "ndcg@k" and its arguments."""
    stem, at, k = name.partition("@")
    return (f"{stem}@k", (int(k),)) if at and k.isdecimal() and len(k) < 12 else (name, ())


@remembered
def measure(context: MetricContext, name: str) -> Estimate:
    """In floats, and only an undefined one has a reason; or for a stack, in arrays. Where undefined, all is NaN."""
    declared, arguments = declared_name(name)
    value, std_error, low, high, error_bound, reason = _computed(
        metrics_of(context.task.kind)[declared], context, *arguments
    )
    reason = reason if type(reason) is not str or reason else BEYOND_RANGE
    if context.shape:
        is_defined = np.broadcast_to(np.isfinite(value), context.shape)
        numbers = (np.where(is_defined, number, np.nan) for number in (value, std_error, low, high))
        return Estimate(*numbers, np.where(is_defined, error_bound, 0), reason)  # type: ignore[call-arg]
    if not math.isfinite(value):
        return Estimate(math.nan, reason=reason)
    return Estimate(float(value), float(std_error), float(low), float(high), float(error_bound))


def measure_classes(context: MetricContext) -> dict[str, Estimate]:
    return {name: _computed(declared, context) for name, declared in class_metrics_of(context.task.kind).items()}


def _computed(declared: Metric, context: MetricContext, *arguments: int) -> Estimate:
    try:
        if not context.has_rows:
            raise Undefined("there are no rows")
        if declared.needs_decisions and not has_decisions(context.summary):
            raise Undefined(NO_DECISIONS)
        return declared.compute(context, *arguments)
    except Undefined as undefined:
        return Estimate(math.nan, reason=str(undefined))
