"""Many summaries as one stack, so that a formula runs once for them all.

A stack has the shape of one summary. Each number in it has a last axis, with an entry for each summary, and a sketch
or a confusion matrix is a list of them.
"""

from collections.abc import Hashable, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from .confusion import Confusion
from .moments import Moments
from .sketch import Sketch
from .summary import Summary


def outline_of(summary: Summary) -> Hashable:
    """Summaries stack if this is the same for them."""
    return *summary, *[outline_of(part) for part in summary.values() if type(part) is dict]


def stack(parts: Sequence[Any]) -> Any:
    first = parts[0]
    if type(first) is dict:
        return {name: stack([part[name] for part in parts]) for name in first}
    if isinstance(first, Sketch | Confusion):
        return list(parts)
    if isinstance(first, tuple):
        return type(first)(*map(stack, zip(*parts, strict=True)))
    return np.ascontiguousarray(np.moveaxis(np.array(parts, np.float64), 0, -1))


def unstack(stacked: Any, count: int) -> list[Any]:
    """A summary leaves out the moments of no rows, so those come out as None."""
    if type(stacked) is list:
        return stacked
    if type(stacked) is dict:
        members = (
            zip(*(unstack(part, count) for part in stacked.values()), strict=True) if stacked else repeat((), count)
        )
        return [{name: part for name, part in zip(stacked, parts, strict=True) if part} for parts in members]
    if type(stacked) is Moments:
        plain = unstack(stacked.plain, count)
        squared = plain if stacked.squared is stacked.plain else unstack(stacked.squared, count)
        return [Moments(one, other) if one.weight else None for one, other in zip(plain, squared, strict=True)]
    if isinstance(stacked, tuple):
        return list(map(type(stacked), *(unstack(field, count) for field in stacked)))
    return list(np.moveaxis(stacked, -1, 0)) if stacked.ndim > 1 else stacked.tolist()
