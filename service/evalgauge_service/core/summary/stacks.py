"""Many summaries as one stack, so that a formula runs once for them all.

A stack has the keys of one summary. Each number in it has a last axis, with an entry for each summary, and a sketch
or a confusion matrix is a list of them.
"""

from collections.abc import Sequence
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np

from .confusion import Confusion
from .moments import Moments
from .sketch import Sketch
from .summary import Summary, Tree

# The names in a tree, and then the outline of each branch.
Outline: TypeAlias = tuple["str | Outline", ...]


def outline_of(tree: Tree) -> Outline:
    """Summaries can be stacked if their trees have the same outline."""
    return *tree, *[outline_of(node) for node in tree.values() if isinstance(node, dict)]


def stack(summaries: Sequence[Summary]) -> Summary:
    return Summary(_stack([summary.tree for summary in summaries]))


def unstack(stacked: Summary, count: int) -> list[Summary]:
    return list(map(Summary, _unstack(stacked.tree, count)))


def _stack(nodes: Sequence[Any]) -> Any:
    first = nodes[0]
    if type(first) is dict:
        return {name: _stack([node[name] for node in nodes]) for name in first}
    if isinstance(first, Sketch | Confusion):
        return list(nodes)
    if isinstance(first, tuple):
        return type(first)(*map(_stack, zip(*nodes, strict=True)))
    return np.ascontiguousarray(np.moveaxis(np.array(nodes, np.float64), 0, -1))


def _unstack(stacked: Any, count: int) -> list[Any]:
    """Splits a node by summary. The moments of no rows come out as None, since a summary leaves them out."""
    if type(stacked) is list:
        return stacked
    if type(stacked) is dict:
        columns = [_unstack(node, count) for node in stacked.values()]
        members = zip(*columns, strict=True) if columns else repeat((), count)
        return [{name: node for name, node in zip(stacked, nodes, strict=True) if node} for nodes in members]
    if type(stacked) is Moments:
        plain = _unstack(stacked.plain, count)
        squared = plain if stacked.squared is stacked.plain else _unstack(stacked.squared, count)
        return [Moments(one, other) if one.weight else None for one, other in zip(plain, squared, strict=True)]
    if isinstance(stacked, tuple):
        return list(map(type(stacked), *(_unstack(field, count) for field in stacked)))
    return list(np.moveaxis(stacked, -1, 0)) if stacked.ndim > 1 else stacked.tolist()
