"""What a formula gets to read: a summary or a stack of them, its task, and what other formulas have worked out."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import wraps
from itertools import compress, repeat
from typing import Any, NamedTuple, NewType, Protocol, TypeVar, cast

import numpy as np

from ..caching import cached_property
from ..numeric.arrays import ONE, Array, Numeric
from ..numeric.distributions import two_sided_z
from ..numeric.intervals import Estimate, Undefined
from ..summary import keys
from ..summary.breakdown import Breakdown
from ..summary.confusion import Confusion
from ..summary.stacks import Outline, outline_of, stack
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

    def each(self, accumulator: _Value) -> Sequence[_Value]:
        """Lists each summary's sketch or confusion matrix. A stack holds these as a list already."""
        return cast("list[_Value]", accumulator) if self.shape else [accumulator]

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
        found = self.each(confusion)[0].classes if confusion else self.summary.get(keys.OUTCOMES) or ()
        return list(dict.fromkeys([*self.task.class_names, *found]))

    @cached_property
    def confusion(self) -> Confusion | list[Confusion] | None:
        """The confusion matrix, or a stack's list of them, indexed by `classes`. None if the task has none."""
        if (confusion := self.summary.get(keys.CONFUSION)) is None:
            return None
        matrices = [matrix.over(self.classes) for matrix in self.each(confusion)]
        return matrices if self.shape else matrices[0]

    @cached_property
    def counts(self) -> Counts:
        return Counts.of_confusion(self.confusion) if self.confusion else Counts.of_outcomes(self.summary, self.classes)

    @cached_property
    def areas(self) -> Areas:
        """The areas under the curves of the positive class or, if the task has none, of each class."""
        if self._given_areas is not None:
            return self._given_areas
        if self.task.positive_class is not None:
            return areas_of(self._ranks(self.task.positive_class), self.shape)
        ranks = (each for name in self.classes for each in self._ranks(name))
        return areas_of(ranks, (len(self.classes), *self.shape))

    def ranks(self, name: str) -> Ranks | None:
        """Returns how a class's scores rank in a single summary, or None if no row with that label has scores."""
        return next(self._ranks(name))

    def _ranks(self, name: str) -> Iterator[Ranks | None]:
        if (sides := (self.summary.get(keys.SCORES) or {}).get(name)) is None:
            return repeat(None, math.prod(self.shape))
        pairs = zip(self.each(sides["positive"]), self.each(sides["negative"]), strict=True)
        return (Ranks(positive, negative) if positive.weight else None for positive, negative in pairs)


class _StackKey(NamedTuple):
    """What summaries must share in order to be stacked."""

    outline: Outline
    other_classes: tuple[str, ...]  # those that the task does not have


class SliceContexts:
    """The summaries of a column's slices, put in as few stacks as they allow, with a context for each stack."""

    def __init__(self, task: TaskTraits, breakdown: Breakdown, confidence: float) -> None:
        summaries = [breakdown.summary(code) for code in breakdown.codes.tolist()]
        self.task, self.summaries, self.confidence = task, summaries, confidence
        known = frozenset(task.class_names)
        alike: dict[_StackKey | int, list[int]] = {}
        for position, summary in enumerate(summaries):
            found = confusion.classes if (confusion := summary.get(keys.CONFUSION)) else ()
            other_classes = () if known.issuperset(found) else tuple(name for name in found if name not in known)
            # A summary with no rows is never stacked.
            stack_key = _StackKey(outline_of(summary.tree), other_classes) if keys.ROWS in summary else position
            alike.setdefault(stack_key, []).append(position)
        # Each stack comes with the positions of its summaries.
        self.stacks: list[tuple[list[int], MetricContext]] = []
        for positions in alike.values():
            members = [summaries[position] for position in positions]
            summary = stack(members) if len(members) > 1 else members[0]
            self.stacks.append((positions, MetricContext(task, summary, confidence)))

    def gather(self, read: Callable[[MetricContext], Iterable[_Value]]) -> list[_Value]:
        """Calls `read` on each stack, for a result per summary. Returns the results in the order of the slices."""
        results: dict[int, _Value] = {}
        for positions, context in self.stacks:
            results.update(zip(positions, read(context), strict=True))
        return [results[position] for position in range(len(self.summaries))]


def remembered(compute: Callable[[MetricContext], _Value]) -> Callable[[MetricContext], _Value]:
    """Makes a function of a context run only once for each context."""

    @wraps(compute)
    def recall(context: MetricContext) -> _Value:
        if compute not in context.results:
            context.results[compute] = compute(context)
        return cast(_Value, context.results[compute])

    return recall
