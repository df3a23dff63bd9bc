"""Many summaries as one stack, so that merging them, or a formula, runs once for them all.

A stack is a `Summary` with every key that any of its summaries has. Each number in it has a last axis, with an entry
for each summary, and its sketches and confusion matrices are stacks too. Where a summary lacks an entry, the stack
holds the accumulator of no rows. Formulas must not see those, so `alike` and `summary_at` take them out again.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..numeric.arrays import Array, rows_by_code
from ..numeric.row_groups import Pooling
from . import keys
from .confusion import Confusion, ConfusionStack
from .moments import CentredMoments, Moments
from .sketch import Sketch
from .sketch_stack import SketchStack
from .summary import UNCOVERED, Maximum, Summary, Sums, key_named, rows_to_cover

# The names that lead from the root of a tree to a node.
Path: TypeAlias = tuple[str, ...]

# A summary has all the fields of one of these branches, or none.
_RECORDS = [keys.ScoreSketches.__required_keys__, keys.CalibrationBins.__required_keys__]


def stack_of_one(summary: Summary) -> Summary:
    def lifted(node: Any) -> Any:
        if type(node) is Sketch:
            return SketchStack.of([node])
        return ConfusionStack.of(node) if type(node) is Confusion else np.asarray(node, np.float64)[..., None]

    return Summary(_mapped(lifted, summary.tree))


def summary_at(stack: Summary, index: int) -> Summary:
    """Returns one of a stack's summaries, with only the entries that hold something."""

    def entry(node: Any) -> Any:
        if type(node) is np.ndarray:
            return node[..., index].copy() if node.ndim > 1 else node.item(index)
        return node.alone(index) if type(node) is ConfusionStack else node[index]

    held = {path for path, holds in _held(stack).items() if holds[index]}
    return Summary(_mapped(entry, _pruned(stack.tree, held, ())))


def take(stack: Summary, index: Array) -> Summary:
    """Returns the summaries at these positions."""
    return Summary(
        _mapped(lambda node: node.take(index, -1) if type(node) is np.ndarray else node.take(index), stack.tree)
    )


def replaced(stack: Summary, index: Array, others: Summary) -> Summary:
    """Puts other summaries at these rising positions. They must have come from `take` on this stack."""
    count = len(stack[keys.ROWS].values)
    if len(index) == count:
        return others
    kept = np.delete(np.arange(count), index)

    def put(node: Any, new: Any) -> Any:
        if type(node) is SketchStack:
            return node.replaced(index, new)
        if type(node) is ConfusionStack:
            return ConfusionStack.pooled([node.take(kept), new], Pooling([kept, index], count))
        node = node.astype(np.float64)
        node[..., index] = new
        return node

    return Summary(_mapped(put, stack.tree, others.tree))


@np.errstate(all="ignore")
def pooled(stacks: Sequence[Summary], pooling: Pooling) -> Summary:
    """Merges the summaries that go into each result, as `merge` does."""
    names, trees = dict.fromkeys(name for stack in stacks for name in stack.tree), []
    for stack in stacks:
        lacking = {name: rows_to_cover(name, stack) for name in names if name not in stack.tree}
        uncovered = {name: Sums(rows) for name, rows in lacking.items() if np.count_nonzero(rows)}
        if uncovered:
            trees.append(stack.tree | {UNCOVERED: stack.branch(UNCOVERED) | uncovered})
        else:
            trees.append(stack.tree)
    return Summary(_pooled(trees, pooling))


def holds_anything(tree: dict[str, Any]) -> bool:
    """Whether a branch of a stack has more than the accumulators of no rows."""
    return any(holds.any() for _, holds in _holdings(tree, ()))


def _held(stack: Summary) -> dict[Path, Array]:
    """Says, for each entry of a stack, which of its summaries hold something there."""
    found = dict(_holdings(stack.tree, ()))
    for name, node in stack.tree.items():
        # A sum that covers rows is there even if it is 0.
        if type(node) is Sums and np.ndim(rows := rows_to_cover(name, stack)):
            lacking = stack.branch(UNCOVERED).get(name)
            found[name,] = found[name,] | (rows > (lacking.values if type(lacking) is Sums else 0))
    return found


def alike(stack: Summary, known_classes: Sequence[str]) -> Iterator[tuple[Array, Summary]]:
    """Splits a stack into as few as can be, in each of which all the summaries have the same entries and classes.

    Each comes with the positions of its summaries. A lone summary comes as itself, and not as a stack.
    """
    held, confusion = _held(stack), stack.get(keys.CONFUSION)
    marks = [holds for path, holds in held.items() if not (holds.all() or _may_be_zero(path, stack))]
    other_classes: list[str] = []
    if isinstance(confusion, ConfusionStack) and not (known := frozenset(known_classes)).issuperset(confusion.classes):
        other_classes = [name for name in confusion.classes if name not in known]
        marks += list(has_class := confusion.keeps(other_classes))
    count = len(stack[keys.ROWS].values)
    patterns = (
        np.unique(np.packbits(marks, 0), axis=1, return_inverse=True)[1].ravel() if marks else np.zeros(count, int)
    )
    for _, index in rows_by_code(patterns):
        if len(index) == 1:
            yield index, summary_at(stack, index[0])
            continue
        members = Summary(_pruned(stack.tree, {path for path, holds in held.items() if holds[index].any()}, ()))
        members = members if len(index) == count else take(members, index)
        if other_classes and isinstance(confusion := members.get(keys.CONFUSION), ConfusionStack):
            classes = [*known_classes, *(other_classes[at] for at in has_class[:, index[0]].nonzero()[0])]
            members = Summary(members.tree | {keys.CONFUSION.name: confusion.over(classes)})
        yield index, members


def _may_be_zero(path: Path, stack: Summary) -> bool:
    """Whether an entry is a count, which formulas read the same whether it is 0 or absent."""
    if path[0] == keys.ROWS_BY_THRESHOLD.name:
        return True
    key = key_named(path[0])
    is_count = key is not None and key.covers is None and type(stack.tree[path[0]]) is Sums
    return is_count and key is not keys.UNDECIDED_ROWS


def _mapped(change: Callable[..., Any], node: Any, *others: Any) -> Any:
    """Rebuilds a tree with `change` applied to each number, sketch and matrix, and to those of like trees beside it."""
    kind = type(node)
    if kind is dict:
        return {name: _mapped(change, child, *[other[name] for other in others]) for name, child in node.items()}
    if kind is Moments and all(each.squared is each.plain for each in (node, *others)):
        plain = _mapped(change, node.plain, *[other.plain for other in others])
        return Moments(plain, plain)
    if isinstance(node, tuple) and kind is not Sketch and kind is not Confusion:
        return kind(*[_mapped(change, *fields) for fields in zip(node, *others, strict=True)])
    return change(node, *others)


def _pooled(nodes: Sequence[Any], pooling: Pooling) -> Any:
    kind = type(nodes[0])
    if kind is dict:
        holders: dict[str, list[int]] = {}
        for at, node in enumerate(nodes):
            for name in node:
                holders.setdefault(name, []).append(at)
        return {name: _pooled([nodes[at][name] for at in ats], pooling.among(ats)) for name, ats in holders.items()}
    if kind is SketchStack or kind is ConfusionStack:
        return kind.pooled(nodes, pooling)
    return _mapped(lambda *arrays: pooling.in_order(arrays), *nodes).pooled(pooling.groups)


def _holdings(tree: dict[str, Any], path: Path) -> Iterator[tuple[Path, Array]]:
    for name, node in tree.items():
        if type(node) is not dict:
            yield (*path, name), _holds(node)
        elif node.keys() in _RECORDS and not any(type(field) is dict for field in node.values()):
            yield (*path, name), np.logical_or(*map(_holds, node.values()))
        else:
            yield from _holdings(node, (*path, name))


def _holds(node: Any) -> Any:
    if type(node) is Sums:
        return node.values.reshape(-1, node.values.shape[-1]).any(0) if node.values.ndim > 1 else node.values != 0
    if type(node) is Maximum:
        return node.value > -np.inf
    if type(node) is SketchStack or type(node) is ConfusionStack:
        return node.bounds[1:] > node.bounds[:-1]
    return (node.moments if type(node) is CentredMoments else node).plain.weight > 0


def _pruned(tree: dict[str, Any], held: set[Path], path: Path) -> dict[str, Any]:
    pruned = {}
    for name, node in tree.items():
        if (here := (*path, name)) in held:
            pruned[name] = node
        elif type(node) is dict and (branch := _pruned(node, held, here)):
            pruned[name] = branch
    return pruned
