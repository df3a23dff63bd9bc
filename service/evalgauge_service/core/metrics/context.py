"""A summary, or a stack of them, being read: what has been worked out from it is kept for the next metric."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, wraps
from itertools import compress, repeat
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..numeric.arrays import Array
from ..numeric.elementwise import ONE, Real
from ..numeric.intervals import Undefined
from ..once import once
from ..recorded import Running
from ..summary.stacks import outline_of, stack
from ..summary.summary import Summary, counter
from .derived.areas import Areas, areas_of
from .derived.counts import Counts
from .derived.ranks import Ranks

if TYPE_CHECKING:
    from ..tasks import Task

_Result = TypeVar("_Result")

DEFAULT_CONFIDENCE = 0.95


class MetricContext:
    def __init__(
        self, task: "Task", summary: Summary, confidence: float = DEFAULT_CONFIDENCE, running: Running | None = None
    ) -> None:
        self.running = running
        self.task, self.summary, self.confidence = task, summary, confidence
        self.z = two_sided_z(confidence)
        self.has_rows = "rows" in summary
        self.rows, self.weight = counter(summary, "rows"), counter(summary, "weight")
        self.effective_rows: Real = (
            ONE * self.weight * self.weight / counter(summary, "squared_weight") if self.has_rows else np.nan
        )
        # Of each metric: () for one summary.
        self.shape: tuple[int, ...] = getattr(self.rows, "shape", ())
        # The observations in each slice, by column and value, if the report is broken down.
        self.slice_sizes: Mapping[str, Mapping[str, float]] = {}
        self.remembered: dict[Any, Any] = {}

    def part(self, name: str, otherwise: str = "") -> Any:
        if name not in self.summary:
            raise Undefined(otherwise)
        return self.summary[name]

    def each(self, part: Any) -> Sequence[Any]:
        """Each summary's sketch or confusion matrix."""
        return part if self.shape else [part]

    def where(self, condition: Real, *columns: Real) -> Iterable[tuple[Any, ...]]:
        """For each summary that meets the condition: its place, then its entry of each column, as a float or a list."""
        if not self.shape:
            return [(0, *[it.tolist() if hasattr(it, "tolist") else it for it in columns])] if condition else []
        places = np.broadcast_to(condition, self.shape).nonzero()[0]
        chosen = (it.take(places, -1).T.tolist() if np.ndim(it) else [it] * len(places) for it in columns)
        return zip(places.tolist(), *chosen, strict=True)

    def classes_where(self, condition: Array, *columns: Array) -> Iterator[tuple[Any, ...]]:
        """For each summary in which some class meets it: its place, those classes, and their part of each column."""
        if np.count_nonzero(condition):
            for place, chosen, *own in self.where(np.logical_or.reduce(condition), condition, *columns):
                yield place, *[tuple(compress(entries, chosen)) for entries in (self.classes, *own)]

    @once
    def classes(self) -> list[str]:
        """The task's, and then any others that the rows hold."""
        if "confusion" in self.summary:
            found = self.each(self.summary["confusion"])[0].classes
        else:
            found = self.summary.get("outcomes", ())
        return list(dict.fromkeys([*self.task.class_names, *found]))

    @once
    def confusion(self) -> Any:
        """Indexed by `classes`. None for a task that has none."""
        part = self.summary.get("confusion")
        return [each.over(self.classes) for each in part] if type(part) is list else part and part.over(self.classes)

    @once
    def counts(self) -> Counts:
        return Counts.of_confusion(self.confusion) if self.confusion else Counts.of_outcomes(self.summary, self.classes)

    @once
    def areas(self) -> Areas:
        """By class; for a binary task, of the positive one alone."""
        names = self.classes[1:] if self.task.kind == "binary" else self.classes
        ranks = (each for name in names for each in self._ranks(name))
        return areas_of(ranks, self.shape if self.task.kind == "binary" else (len(names), *self.shape))

    def ranks(self, name: str) -> Ranks | None:
        """Of one summary. None unless the class has scores on rows of its own."""
        return next(self._ranks(name))

    def _ranks(self, name: str) -> Iterator[Ranks | None]:
        if (sides := self.summary.get("scores", {}).get(name)) is None:
            return repeat(None, math.prod(self.shape))
        pairs = zip(self.each(sides["positive"]), self.each(sides["negative"]), strict=True)
        return (Ranks(positive, negative) if positive.weight else None for positive, negative in pairs)


class SliceContexts:
    """Many summaries, read in as few stacks as they allow."""

    def __init__(self, task: "Task", summaries: Sequence[Summary], confidence: float) -> None:
        self.task, self.summaries, self.confidence = task, summaries, confidence
        own = frozenset(task.class_names)
        alike: dict[Any, list[int]] = {}
        for place, summary in enumerate(summaries):
            found = summary["confusion"].classes if "confusion" in summary else ()
            other_classes = () if own.issuperset(found) else tuple(name for name in found if name not in own)
            alike.setdefault((outline_of(summary), other_classes) if "rows" in summary else place, []).append(place)
        # Each with the places of its summaries.
        self.stacks: list[tuple[list[int], MetricContext]] = []
        for places in alike.values():
            summary = stack([summaries[place] for place in places]) if len(places) > 1 else summaries[places[0]]
            self.stacks.append((places, MetricContext(task, summary, confidence)))

    def gather(self, read: Callable[[MetricContext], Iterable[_Result]]) -> list[_Result]:
        """`read` gives a result for each summary of a reading. These are in the order of all the summaries."""
        results: list[Any] = [None] * len(self.summaries)
        for places, context in self.stacks:
            for place, result in zip(places, read(context), strict=True):
                results[place] = result
        return results


def remembered(compute: Callable[..., _Result]) -> Callable[..., _Result]:
    """Makes a function of a MetricContext, and of hashable arguments, run once per reading."""

    @wraps(compute)
    def recall(context: MetricContext, *arguments: Any) -> _Result:
        key = (compute, *arguments)
        if key not in context.remembered:
            context.remembered[key] = compute(context, *arguments)
        result: _Result = context.remembered[key]
        return result

    return recall


@lru_cache(maxsize=16)
def two_sided_z(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)
