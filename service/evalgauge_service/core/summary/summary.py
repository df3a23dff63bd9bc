"""A summary is a tree of parts, by name. Summaries merge name by name, whatever the task."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..numeric.elementwise import Real
from .sketch import Sketch
from .sums import Sums

Summary: TypeAlias = dict[str, Any]

# Per sketch, in a summary that has two. It keeps a binary summary under 160 KiB.
FULL_POINTS = 4_000
SLICE_POINTS = 512
_FEWEST_POINTS = 64
# Sketches under this name serve no metric, and get a quarter of the points.
ASIDE = "aside"
LABEL_DELAY = "label_delay"
# Counts the rows that have raw scores, but no threshold or prediction. The confusion matrix (multilabel: the outcomes)
# files them as predicted negative, so it still counts their labels, but nothing may be read from its predictions.
UNDECIDED = "undecided_rows"
# What a multiclass task counts a missing prediction as. It is in the confusion matrix, but is no class of the task.
MISSING_CLASS = "(missing)"


def merge(summaries: Sequence[Summary]) -> Summary:
    """The summary of all their rows. It adds no error and changes none of them."""
    if len(summaries) == 1:
        return summaries[0]
    by_name: dict[str, list[Any]] = {}
    for summary in summaries:
        for name, part in summary.items():
            by_name.setdefault(name, []).append(part)
    with np.errstate(all="ignore"):
        return {name: _merge_parts(parts) for name, parts in by_name.items()}


def compress(summary: Summary, points: int = FULL_POINTS) -> Summary:
    """Bounds the size of a summary, at the price of some error in what is read from its sketches."""
    if ASIDE in summary:
        aside = compress(summary[ASIDE], points // 4)
        return compress({name: part for name, part in summary.items() if name != ASIDE}, points) | {ASIDE: aside}
    count = sum(1 for _ in _sketches(summary))
    each = max(int(points * (2 / max(count, 2)) ** 0.5), _FEWEST_POINTS)
    # Two like distributions on one grid would err the same way at every point; on different grids it cancels.
    special = {"negative": each * 15 // 16, LABEL_DELAY: 2 * _FEWEST_POINTS}
    return _map_sketches(summary, lambda name, sketch: sketch.compressed(special.get(name, each)))


def without_sketches(summary: Summary) -> Summary:
    return {name: part for name, part in summary.items() if not _has_sketch(part)}


def without_errors(summary: Summary) -> Summary:
    """As if its sketches were exact, which halves the cost of a report."""
    return _map_sketches(summary, lambda name, sketch: sketch._replace(errors=None))


def has_decisions(summary: Summary) -> bool:
    """Whether every row has a predicted class."""
    return UNDECIDED not in summary


def counter(summary: Summary, name: str) -> Real:
    part: Sums | None = summary.get(name)
    return 0 if part is None else part.values * 1.0


def _merge_parts(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return merge(parts) if isinstance(parts[0], dict) else type(parts[0]).merge(parts)


def _has_sketch(part: Any) -> bool:
    return any(map(_has_sketch, part.values())) if type(part) is dict else type(part) is Sketch


def _sketches(summary: Summary) -> Iterator[Sketch]:
    for part in summary.values():
        if isinstance(part, dict):
            yield from _sketches(part)
        elif isinstance(part, Sketch):
            yield part


def _map_sketches(summary: Summary, change: Callable[[str, Sketch], Sketch]) -> Summary:
    def changed(name: str, part: Any) -> Any:
        if isinstance(part, dict):
            return _map_sketches(part, change)
        return change(name, part) if isinstance(part, Sketch) else part

    return {name: changed(name, part) for name, part in summary.items()}
