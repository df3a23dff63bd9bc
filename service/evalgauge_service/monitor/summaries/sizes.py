"""Estimates how large a summary gets with any number of rows. Only rows that take more room are worth summarising."""

import math
from functools import lru_cache
from typing import Any

from ...core.summary.summary import FULL_POINTS, SLICE_POINTS
from .. import kinds
from ..models.model import LAYOUTS, Model, slice_list
from ..segments.payloads import layout_at
from .groupings import COUNTING, FULL_VERSIONS, Grouping, slice_points, sliced_by

_POINT_BYTES, _FEWEST_POINTS = 20, 64
_SUMMARY_BYTES, _CLASS_BYTES = 1_000, 200
# A chunk has a fixed cost in time, so it never replaces fewer bytes of rows than this.
_FEWEST_BYTES = 2**15
# A larger summary would be too much for memory while it is merged. Its rows stay rows.
LARGEST_SUMMARY = 2**28


def summary_bytes(model: Model, grouping: Grouping[Any], versions: int = 1) -> int:
    """Returns the most that one value of a grouping takes."""
    if grouping is COUNTING:
        return _SUMMARY_BYTES
    if grouping.slice_column:
        values = len(model.lists[slice_list(grouping.slice_column)])
        return values * _one_summary(model, slice_points(values))
    full = min(versions, FULL_VERSIONS)
    return full * _one_summary(model, FULL_POINTS) + (versions - full) * _one_summary(model, SLICE_POINTS)


@lru_cache(maxsize=1_024)
def bytes_worth_summarising(model: Model, kind: str) -> float:
    """Returns the size from which one version's rows in one bucket are larger than all their chunks would be."""
    sizes = [summary_bytes(model, grouping) for grouping in groupings_of(model, kind)]
    if max(sizes) > LARGEST_SUMMARY:
        return math.inf
    return max(sum(sizes) * len(summary_kinds(model, kind)), _FEWEST_BYTES)


def groupings_of(model: Model, kind: str) -> list[Grouping[Any]]:
    """Returns the groupings that have chunks of this kind. Outputs are not sliced."""
    return sliced_by([] if kind == kinds.OUTPUTS else model.slice_columns)


def summary_kinds(model: Model, kind: str) -> tuple[str, ...]:
    """Returns the kinds of summary that are made from a kind of rows. A model with a default label has one clock."""
    if kind != kinds.JOINED:
        return (kind,)
    return (kinds.BY_PREDICTION,) if model.settings.default_label else (kinds.BY_PREDICTION, kinds.BY_COMPLETION)


@lru_cache(maxsize=1_024)
def _one_summary(model: Model, points: int) -> int:
    classes, sketches = len(model.settings.classes), 2
    if classes:
        # Scores have two sketches for each class, and predicted classes have none.
        fields = (layout_at(model, code).fields for code in range(len(model.lists.get(LAYOUTS, ()))))
        shapes = [shape for each in fields for name, _, shape in each if name in ("scores", "confidences")]
        sketches = 2 * max(map(math.prod, shapes), default=0)
    each = max(points * math.sqrt(2 / max(sketches, 2)), _FEWEST_POINTS)
    return _SUMMARY_BYTES + classes * _CLASS_BYTES + int(sketches * each * _POINT_BYTES)
