"""What a formula gets to read: a summary or a stack of them, its task, and what other formulas have worked out."""

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from itertools import compress
from typing import Any, NewType, Protocol, TypeVar, cast

import numpy as np

from ..caching import cached_property
from ..numeric.arrays import ONE, Array, Numeric
from ..numeric.distributions import two_sided_z
from ..numeric.intervals import Estimate, Undefined
from ..summary import keys
from ..summary.breakdown import Breakdown
from ..summary.confusion import Confusion, ConfusionStack
from ..summary.stacks import alike
from ..summary.summary import Key, Summary
from .derived.areas import Areas, areas_of
from .derived.counts import Counts
from .derived.ranks import Ranks
from .score_units import ScoreUnits

_Value = TypeVar("_Value")

DEFAULT_CONFIDENCE = 0.95
NOT_COVERED = "some of the rows were recorded before this metric was added"

# Metrics and warnings are declared for a family, and each task lists the families that it belongs to.
TaskFamily = NewType("TaskFamily", str)


class TaskTraits(Protocol):
    """What a formula may know about a task. `tasks.Task` describes each of these."""

    @property
    def families(self) -> tuple[TaskFamily, ...]: ...
    @property
    def class_names(self) -> tuple[str, ...]: ...
    @property
    def positive_class(self) -> str | None: ...
    @property
    def has_one_class_per_row(self) -> bool: ...
    @property
    def score_units(self) -> ScoreUnits: ...
    @property
    def cutoffs(self) -> tuple[int, ...]: ...
    @property
    def counts_empty_groups(self) -> bool: ...


class MetricContext:
    """One summary or one stack, while a report is being made from it."""

    def __init__(
        self, task: TaskTraits, summary: Summary, confidence: float = DEFAULT_CONFIDENCE, areas: Areas | None = None
    ) -> None:
        """Given `areas` stand in for the summary's. Cross-validation gives its means over the folds."""
        self.task, self.summary, self.confidence = task, summary, confidence
        self.z = two_sided_z(confidence)
        self.has_rows = keys.ROWS in summary
        self.rows, self.weight = summary.count(keys.ROWS), summary.count(keys.WEIGHT)
        self.effective_rows: Numeric = np.nan
        if self.has_rows:
            self.effective_rows = ONE * self.weight * self.weight / summary.count(keys.SQUARED_WEIGHT)
        # The shape of a metric's value: () for one summary, and (n,) for a stack of n.
        self.shape: tuple[int, ...] = self.rows.shape if isinstance(self.rows, np.ndarray) else ()
        self.estimates: dict[str, Estimate] = {}  # by metric
        self.results: dict[Callable[[MetricContext], object], object] = {}  # see `remembered`
        self._given_areas = areas

    def find(self, key: Key[_Value]) -> _Value | None:
        """Returns an entry of the summary, or None. Raises Undefined if the entry lacks rows that it should cover."""
        uncovered = self.summary.rows_not_covered(key) > 0
        if uncovered is not False and np.any(uncovered):
            raise Undefined(NOT_COVERED)
        return self.summary.get(key)

    def require(self, key: Key[_Value], otherwise: str = NOT_COVERED) -> _Value:
        """Returns an entry as `find` does, but an absent one makes the metric undefined, for the reason given."""
        if (value := self.find(key)) is None:
            raise Undefined(otherwise)
        return value

    def where(self, condition: Numeric, *columns: Numeric) -> Iterable[tuple[Any, ...]]:
        """Gives each summary that meets the condition: its position in the stack, then its entry of each column."""
        if not self.shape:
            return [(0, *[it.tolist() if hasattr(it, "tolist") else it for it in columns])] if condition else []
        positions = np.broadcast_to(condition, self.shape).nonzero()[0]
        entries = (it.take(positions, -1).T.tolist() if np.ndim(it) else [it] * len(positions) for it in columns)
        return zip(positions.tolist(), *entries, strict=True)

    def classes_where(self, condition: Array, *columns: Array) -> Iterator[tuple[Any, ...]]:
        """Like `where`, for a condition by class. Gives a position, the classes that meet it, and their entries."""
        if np.count_nonzero(condition):
            for position, is_met, *entries in self.where(condition.any(0), condition, *columns):
                yield position, *[tuple(compress(by_class, is_met)) for by_class in (self.classes, *entries)]

    @cached_property
    def classes(self) -> list[str]:
        """The task's classes, and then any others that the rows hold."""
        confusion = self.summary.get(keys.CONFUSION)
        found = confusion.classes if confusion else self.summary.get(keys.OUTCOMES) or ()
        return list(dict.fromkeys([*self.task.class_names, *found]))

    @cached_property
    def confusion(self) -> Confusion | ConfusionStack | None:
        """The confusion matrix, or a stack of them, indexed by `classes`. None if the task has none."""
        confusion = self.summary.get(keys.CONFUSION)
        return None if confusion is None else confusion.over(self.classes)

    @cached_property
    def counts(self) -> Counts:
        return Counts.of_confusion(self.confusion) if self.confusion else Counts.of_outcomes(self.summary, self.classes)

    @cached_property
    def areas(self) -> Areas:
        """The areas under the curves of the positive class or, if the task has none, of each class."""
        if self._given_areas is not None:
            return self._given_areas
        by_class = self.summary.get(keys.SCORES) or {}
        if self.task.positive_class is not None:
            return areas_of([by_class.get(self.task.positive_class)], self.shape)
        return areas_of([by_class.get(name) for name in self.classes], (len(self.classes), *self.shape))

    def ranks(self, name: str) -> Ranks | None:
        """Returns how a class's scores rank in a single summary, or None if no row with that label has scores."""
        sides = (self.summary.get(keys.SCORES) or {}).get(name)
        return Ranks(sides["positive"], sides["negative"]) if sides and sides["positive"].weight else None


class SliceContexts:
    """A breakdown's summaries, put in as few stacks as they allow, with a context for each stack."""

    def __init__(self, task: TaskTraits, breakdown: Breakdown, confidence: float) -> None:
        self.task, self.breakdown, self.confidence = task, breakdown, confidence
        self.count = len(breakdown.codes)
        # Each stack comes with the positions of its summaries among the breakdown's codes.
        self.stacks: list[tuple[list[int], MetricContext]] = [
            (positions.tolist(), MetricContext(task, stack, confidence))
            for positions, stack in (alike(breakdown.stack, task.class_names) if breakdown else ())
        ]

    def gather(self, read: Callable[[MetricContext], Iterable[_Value]]) -> list[_Value]:
        """Calls `read` on each stack, for a result per summary. Returns the results in the order of the slices."""
        results: dict[int, _Value] = {}
        for positions, context in self.stacks:
            results.update(zip(positions, read(context), strict=True))
        return [results[position] for position in range(self.count)]


def remembered(compute: Callable[[MetricContext], _Value]) -> Callable[[MetricContext], _Value]:
    """Makes a function of a context run only once for each context."""

    @wraps(compute)
    def recall(context: MetricContext) -> _Value:
        if compute not in context.results:
            context.results[compute] = compute(context)
        return cast(_Value, context.results[compute])

    return recall
