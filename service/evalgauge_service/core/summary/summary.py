"""A summary holds accumulators under typed keys. Summaries merge key by key, whatever the task."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeAlias, TypeVar, cast

import numpy as np

from ..numeric.arrays import Numeric
from ..numeric.row_groups import ManyRowGroups
from .compression import compressed
from .sketch import OrderStatistics, Sketch
from .sketch_stack import SketchStack

_Value = TypeVar("_Value")

# The size of each sketch in a summary that has two. It keeps a binary summary under 160 KiB.
FULL_POINTS = 4_000
SLICE_POINTS = 512
_FEWEST_POINTS = 64
_OBJECT_BYTES, _NUMBER_BYTES = 112, 32
# These two branches of a summary's tree belong to no key. See `Key.is_aside` and `Summary.rows_not_covered`.
ASIDE, UNCOVERED = "aside", "uncovered"


class Accumulator(Protocol):
    """Something computed from rows, which can be combined with the same thing computed from other rows."""

    @classmethod
    def merge(cls, accumulators: Sequence[Self]) -> Self: ...


class Sums(NamedTuple):
    """A number or an array that merges by adding."""

    values: Numeric

    @classmethod
    def merge(cls, accumulators: Sequence["Sums"]) -> "Sums":
        return cls(sum([each.values for each in accumulators]))

    def pooled(self, groups: ManyRowGroups) -> "Sums":
        """Merges each group of a stack's entries."""
        return Sums(groups.sum(self.values))


class Maximum(NamedTuple):
    """A number that merges by keeping the largest."""

    value: Numeric
    ties: Numeric = 1  # At least this many rows have the value, so it stands until they have all been subtracted.

    @classmethod
    def merge(cls, accumulators: Sequence["Maximum"]) -> "Maximum":
        value = max(each.value for each in accumulators)
        return cls(value, sum(each.ties for each in accumulators if each.value == value))

    def pooled(self, groups: ManyRowGroups) -> "Maximum":
        value = np.where(groups.lengths, groups.max(self.value), -np.inf)
        return Maximum(value, groups.dot(self.ties, self.value == groups.for_rows(value)))


# A branch holds accumulators of one type, such as one for each class or each cut-off.
Tree: TypeAlias = dict[str, "Accumulator | Tree"]


def all_rows(summary: "Summary") -> Numeric:
    return summary.count(ROWS)


@dataclass(frozen=True, eq=False)
class Key(Generic[_Value]):
    """Names an entry of a summary and gives its type. The name is part of the store's format."""

    name: str
    # How many of a summary's rows the entry must cover. It is None for an entry that is absent when it would be 0.
    covers: Callable[["Summary"], Numeric] | None = all_rows
    # The rows that this counts need not be covered, such as those that a mean leaves out.
    left_out: "Key[Sums] | None" = None
    # Sketches that serve no metric are set aside, where they get a quarter of the points.
    is_aside: bool = False
    # For a Maximum: where this holds, an upper bound serves as well, so the last row that has it may be subtracted.
    bound_suffices: Callable[["Summary"], Numeric] | None = None

    def __post_init__(self) -> None:
        first = self if self.is_aside else _KEYS.setdefault(self.name, self)
        if (first.covers, first.left_out) != (self.covers, self.left_out):
            raise ValueError(f"another key is named {self.name!r} and covers other rows; give this one a new name")

    def rows_to_cover(self, summary: "Summary") -> Numeric:
        if self.covers is None:
            return 0
        return self.covers(summary) - summary.count(self.left_out) if self.left_out else self.covers(summary)

    def of(self, value: _Value) -> "Summary":
        """Returns a summary with only this entry. Join several with `|`."""
        tree: dict[str, Any] = {self.name: value}
        return Summary({ASIDE: tree} if self.is_aside else tree)


# `merge` knows an entry only by its name, whatever the task, so keys of one name must cover the same rows.
_KEYS: dict[str, Key[Any]] = {}


def key_named(name: str) -> Key[Any] | None:
    return _KEYS.get(name)


def rows_to_cover(name: str, summary: "Summary") -> Numeric:
    """Counts the rows that an entry should cover. A name that this release does not know was stored by a later one."""
    if name in (ASIDE, UNCOVERED):
        return 0
    return _KEYS[name].rows_to_cover(summary) if name in _KEYS else all_rows(summary)


def counter(name: str) -> Key[Sums]:
    """Returns the key of a count, which is 0 where it is absent."""
    return Key(name, covers=None)


ROWS = counter("rows")


class Summary:
    """The accumulators of some rows. It is never changed, and the summary of no rows is empty."""

    __slots__ = ("tree",)

    def __init__(self, tree: Tree | None = None) -> None:
        self.tree = tree or {}

    def __bool__(self) -> bool:
        return bool(self.tree)

    def __contains__(self, key: Key[Any]) -> bool:
        return self.get(key) is not None

    def __getitem__(self, key: Key[_Value]) -> _Value:
        if (value := self.get(key)) is None:
            raise KeyError(key.name)
        return value

    def __or__(self, other: "Summary") -> "Summary":
        """Joins the entries of two summaries of the same rows. Where both have a key, the other's entry stands."""
        tree = self.tree | other.tree
        if ASIDE in self.tree and ASIDE in other.tree:
            tree[ASIDE] = self.branch(ASIDE) | other.branch(ASIDE)
        return Summary(tree)

    def get(self, key: Key[_Value]) -> _Value | None:
        branch: dict[str, Any] = self.branch(ASIDE) if key.is_aside else self.tree
        return branch.get(key.name)

    def count(self, key: Key[Sums]) -> Numeric:
        sums = self.get(key)
        return 0 if sums is None else sums.values * 1.0

    def only(self, *keys: Key[Any]) -> "Summary":
        return union(key.of(self[key]) for key in keys if key in self)

    def rows_not_covered(self, key: Key[Any]) -> Numeric:
        """Counts the rows that an entry should cover and lacks, since they were summarised before it was declared."""
        if self.get(key) is None:
            return key.rows_to_cover(self)
        if key.covers is None or UNCOVERED not in self.tree:
            return 0
        uncovered = self.branch(UNCOVERED).get(key.name)
        return uncovered.values if isinstance(uncovered, Sums) else 0

    def branch(self, name: str) -> Tree:
        return cast(Tree, self.tree.get(name, {}))


def union(summaries: Iterable[Summary]) -> Summary:
    """Joins summaries that hold different entries for the same rows."""
    joined = Summary()
    for summary in summaries:
        joined |= summary
    return joined


def merge(summaries: Sequence[Summary]) -> Summary:
    """Returns the summary of all their rows. It adds no error, and notes the rows that an entry does not cover."""
    if len(summaries) == 1:
        return summaries[0]
    by_name = _by_name(summary.tree for summary in summaries)
    incomplete = [name for name, nodes in by_name.items() if len(nodes) < len(summaries)]
    for name in incomplete:
        if (rows := sum(rows_to_cover(name, summary) for summary in summaries if name not in summary.tree)) > 0:
            by_name.setdefault(UNCOVERED, []).append({name: Sums(rows)})
    with np.errstate(all="ignore"):
        return Summary(_merge_by_name(by_name))


def compress(summary: Summary, points: int = FULL_POINTS) -> Summary:
    """Bounds the size of a summary, at the price of some error in what is read from its sketches."""
    tree = _compress({name: node for name, node in summary.tree.items() if name != ASIDE}, points)
    if ASIDE in summary.tree:
        tree[ASIDE] = _compress(summary.branch(ASIDE), points // 4)
    return Summary(tree)


def nbytes(summary: Summary) -> int:
    """Returns about how much memory a summary or a stack takes."""

    def size(node: Any) -> int:
        kind = type(node)
        if kind is np.ndarray:
            return _OBJECT_BYTES + int(node.nbytes)
        if node is None or kind in (float, int, str):
            return _NUMBER_BYTES
        if isinstance(node, tuple | list):
            return _OBJECT_BYTES + sum(map(size, node))
        if kind is dict or is_dataclass(node):
            return size(list(node.values()) if kind is dict else [getattr(node, field.name) for field in fields(node)])
        return _NUMBER_BYTES

    return size(summary.tree)


def most_points(summary: Summary) -> int:
    """Returns the size of the largest sketch, in the points that `compress` counts."""
    return max((int(np.max(sketch.points)) for sketch in _sketches(summary.tree)), default=0)


def without_sketches(summary: Summary) -> Summary:
    """Drops the entries that grow with the rows."""
    tree = summary.tree.items()
    return Summary({name: it for name, it in tree if not (isinstance(it, OrderStatistics) or list(_sketches(it)))})


def without_aside(summary: Summary) -> Summary:
    """Drops the entries that serve no metric."""
    return Summary({name: node for name, node in summary.tree.items() if name != ASIDE})


def without_error_bounds(summary: Summary) -> Summary:
    """Returns the summary as if its sketches were exact, which halves the cost of a report."""
    return Summary(_map_sketches(summary.tree, lambda name, sketch: sketch.without_errors()))


def _by_name(trees: Iterable[Tree]) -> dict[str, list[Any]]:
    by_name: dict[str, list[Any]] = {}
    for tree in trees:
        for name, node in tree.items():
            by_name.setdefault(name, []).append(node)
    return by_name


def _merge_by_name(by_name: dict[str, list[Any]]) -> Tree:
    tree: Tree = {}
    for name, nodes in by_name.items():
        if len(nodes) == 1:
            tree[name] = nodes[0]
        elif isinstance(nodes[0], dict):
            tree[name] = _merge_by_name(_by_name(nodes))
        else:
            tree[name] = type(nodes[0]).merge(nodes)
    return tree


def _compress(tree: Tree, points: int) -> Tree:
    count = sum(1 for _ in _sketches(tree))
    each = max(int(points * (2 / max(count, 2)) ** 0.5), _FEWEST_POINTS)
    # Two like distributions on one grid would err the same way at every point. On different grids the errors cancel.
    special = {"negative": each * 15 // 16, "label_delay": 2 * _FEWEST_POINTS}
    return _map_sketches(tree, lambda name, sketch: compressed(sketch, special.get(name, each)))


def _sketches(node: Accumulator | Tree) -> Iterator[Sketch | SketchStack]:
    if isinstance(node, dict):
        for child in node.values():
            yield from _sketches(child)
    elif isinstance(node, Sketch | SketchStack):
        yield node


def _map_sketches(tree: Tree, change: Callable[[str, Any], Any]) -> Tree:
    def changed(name: str, node: Accumulator | Tree) -> Accumulator | Tree:
        if isinstance(node, dict):
            return _map_sketches(node, change)
        return change(name, node) if isinstance(node, Sketch | SketchStack) else node

    return {name: changed(name, node) for name, node in tree.items()}
