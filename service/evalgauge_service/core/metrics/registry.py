"""Declaring a metric and measuring it. Its entry in reports, its gauge and its line in the docs follow from this."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from functools import cache, partial
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from .. import cancellation
from ..numeric.arrays import Array, Numeric
from ..numeric.intervals import Estimate, Undefined
from ..summary.keys import has_decisions
from ..summary.moments import Moments
from ..summary.summary import Key
from .context import MetricContext, TaskFamily, TaskTraits
from .derived.counts import Slopes

Better: TypeAlias = Literal["higher", "lower", "nearer 0"]
_Compute = TypeVar("_Compute", bound=Callable[..., Estimate])

CLASSIFICATION = TaskFamily("classification")
ONE_CLASS_PER_ROW = TaskFamily("one class per row")  # binary and multiclass
MANY_CLASSES = TaskFamily("many classes")  # multiclass and multilabel
BINARY, MULTICLASS, MULTILABEL = TaskFamily("binary"), TaskFamily("multiclass"), TaskFamily("multilabel")
REGRESSION, RANKING = TaskFamily("regression"), TaskFamily("ranking")

NOT_NEGATIVE, ANY_NUMBER = (0, math.inf), (-math.inf, math.inf)
BEYOND_RANGE = "it is beyond the range of a 64-bit float"
NO_DECISIONS = "raw scores need a threshold or predictions"


@dataclass(eq=False)
class Metric:
    """Declares a metric, as a decorator on the function that computes it from a MetricContext."""

    name: str  # One that ends in "@k" stands for a metric per cut-off, and its function also takes k.
    family: TaskFamily
    meaning: str
    better: Better = "higher"
    span: tuple[float, float] = (0, 1)  # the least and the most that it can be
    _: KW_ONLY
    per_class: bool = False  # Its estimate holds arrays, with an entry for each of the context's classes.
    has_interval: bool = True
    sketched: bool = False  # It is read from a sketch, and so has an error bound on recorded rows.
    needs_decisions: bool = False  # It is read from the predicted classes, and not from the scores.
    by_cutoff: Key[dict[str, Moments]] | None = None  # Its accumulators, which tell the cut-offs that rows have.
    # How many rows it rests on, where that is not all of them. The function takes a context and the metric's name.
    effective_rows: Callable[[MetricContext, str], Numeric] | None = None

    # It compares rows with each other, so pooling slices changes it even when they are all equally good.
    compares_rows: bool = False
    is_class_mean: bool = False  # Slices can be compared on it only if they have the same classes.
    ranks_scores: bool = False  # Cross-validation measures it in each fold, since two fits share no scale.

    # A paired test uses the first of these that the metric has. With none, and no row terms from the task, the
    # metric is tested as unpaired.
    hit_rate_among: Callable[[Array], Numeric] | None = None  # It is the accuracy on the rows with some labels.
    slopes: Callable[[MetricContext], Slopes] | None = None  # It is a function of the counts by class.
    row_terms: Callable[[Any], Array] | None = None  # It is the mean of a value per row. See `means`.
    tested_as: str = ""  # On the same rows it orders models as this other metric does, so one p-value serves both.

    compute: Callable[..., Estimate] = field(init=False)

    def __call__(self, compute: _Compute) -> _Compute:
        self.compute = compute
        METRICS.append(self)
        _declared_for.cache_clear()
        return compute

    @property
    def direction(self) -> int:
        """1 if higher is better, -1 if lower is, and otherwise 0."""
        return {"higher": 1, "lower": -1}.get(self.better, 0)


METRICS: list[Metric] = []
decision_metric = partial(Metric, needs_decisions=True)


@cache
def _declared_for(families: tuple[TaskFamily, ...], per_class: bool) -> dict[str, Metric]:
    return {metric.name: metric for metric in METRICS if metric.family in families and metric.per_class == per_class}


def metrics_of(task: TaskTraits) -> dict[str, Metric]:
    return _declared_for(task.families, False)


def class_metrics_of(task: TaskTraits) -> dict[str, Metric]:
    return _declared_for(task.families, True)


def metric_named(task: TaskTraits, name: str) -> Metric:
    """Finds a metric by the name that reports give it, such as "ndcg@10"."""
    return metrics_of(task)[declared_name(name)[0]]


def names_of(context: MetricContext) -> Iterator[str]:
    """Yields the metrics in a context's report, with the task's cut-offs and any others that the rows have."""
    for name, metric in metrics_of(context.task).items():
        if metric.by_cutoff is None:
            yield name
        else:
            yield from names_at(name, [*context.task.cutoffs, *map(int, context.summary.get(metric.by_cutoff) or ())])


def names_at(declared: str, cutoffs: Iterable[int]) -> list[str]:
    """Turns "ndcg@k" into a name for each cut-off. Any other name stays as it is."""
    return [f"{declared[:-1]}{k}" for k in sorted(set(cutoffs))] if declared.endswith("@k") else [declared]


def declared_name(name: str) -> tuple[str, tuple[int, ...]]:
    """Splits "ndcg@10" into "ndcg@k" and its arguments."""
    stem, at, k = name.partition("@")
    return (f"{stem}@k", (int(k),)) if at and k.isdecimal() and len(k) < 12 else (name, ())


def measure(context: MetricContext, name: str) -> Estimate:
    """Returns a metric's estimate, in floats or, for a stack, in arrays. Where it is undefined, every number is NaN."""
    if name not in context.estimates:
        declared, arguments = declared_name(name)
        estimate = _computed(metrics_of(context.task)[declared], context, *arguments)
        context.estimates[name] = _tidied(estimate, context.shape)
    return context.estimates[name]


def measure_classes(context: MetricContext) -> dict[str, Estimate]:
    return {name: _computed(metric, context) for name, metric in class_metrics_of(context.task).items()}


def _computed(metric: Metric, context: MetricContext, *arguments: int) -> Estimate:
    cancellation.check()
    try:
        if not context.has_rows:
            raise Undefined("there are no rows")
        if metric.needs_decisions and not has_decisions(context.summary):
            raise Undefined(NO_DECISIONS)
        return metric.compute(context, *arguments)
    except Undefined as undefined:
        return Estimate(math.nan, reason=str(undefined))


def _tidied(estimate: Estimate, shape: tuple[int, ...]) -> Estimate:
    value, std_error, low, high, error_bound, reason = estimate
    if isinstance(reason, str) and not reason:
        reason = BEYOND_RANGE
    if shape:
        is_defined = np.broadcast_to(np.isfinite(value), shape)
        value, std_error, low, high = (np.where(is_defined, it, np.nan) for it in (value, std_error, low, high))
        return Estimate(value, std_error, low, high, np.where(is_defined, error_bound, 0), reason)
    if not math.isfinite(value):
        return Estimate(math.nan, reason=reason)
    return Estimate(float(value), float(std_error), float(low), float(high), float(error_bound))
