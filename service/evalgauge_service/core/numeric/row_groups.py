"""Rows in consecutive groups, such as slices, so that one pass gives a result for every group.

Code that takes `RowGroups` is written once for two cases. With ALL_ROWS its results are plain. With ManyRowGroups each
number gains a last axis, with an entry for each group, and a sketch or a confusion matrix becomes a stack.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..caching import cached_property
from .arrays import Array, Numeric, blocks, dot, dots, order_by_code, order_by_value, sort_in_place

# A NumPy call for each group costs more than the work on this many rows. Such short groups are padded into one table.
_SHORT = 48
_FEWEST_IN_A_TABLE = 40
# For groups of this many rows, a call for each is quicker than a temporary array of products.
_LONG = 20_000
# A call for each group costs as much as this many steps of a bisection, and each round of steps as this many calls.
_STEPS_PER_CALL, _CALLS_PER_ROUND = 150, 6


class RowGroups:
    """All the rows as one group. A column has the rows on its last axis."""

    shape: tuple[int, ...] = ()

    def count(self, rows: int) -> Numeric:
        """Returns the number of rows in each group, given the number in all."""
        return rows

    def weight(self, rows: int, weights: Array | None) -> Numeric:
        """Returns each group's total weight. Here and in `dot`, None stands for a weight of 1 on every row."""
        return self.count(rows) if weights is None else self.sum(weights)

    def squared_weight(self, rows: int, weights: Array | None) -> Numeric:
        return self.count(rows) if weights is None else self.dot(weights, weights)

    def sum(self, values: Array, dtype: type | None = None) -> Numeric:
        return np.add.reduce(values, -1, dtype)

    def dot(self, values: Array, weights: Array | None) -> Numeric:
        if weights is None:
            return self.sum(values)
        return dot(values, weights) if values.ndim == 1 else dots(values, weights)

    def products(self, left: Array, right: Array) -> Numeric:
        """Returns the `dot` of each variable on the left with each on the right. The result must be symmetric."""
        if not self.shape and left.size < 10_000:
            return np.matmul(left, right.T)
        products = np.empty((len(left), len(left), *self.shape))
        for row, variable in enumerate(left):
            products[row, row:] = products[row:, row] = self.dot(right[row:], variable)
        return products

    def max(self, values: Array) -> Numeric:
        return np.maximum.reduce(values)

    def min(self, values: Array) -> Numeric:
        return np.minimum.reduce(values)

    def first(self, values: Array) -> Numeric:
        return values[0]

    def for_rows(self, results: Numeric) -> Numeric:
        """Repeats each group's result for each of its rows."""
        return results[..., None] if type(results) is np.ndarray else results

    def numbered(self, codes: Array) -> Array:
        """Returns each row's index in a flattened table of codes x groups."""
        return codes

    def following(self, values: Array) -> Array:
        """Returns each row's next value, given one more value than rows. Among many groups, a last row's is 0."""
        return values[1:]

    def among(self, rows: Array) -> "RowGroups":
        """Returns the same groups over only these rows, whose indices must rise."""
        return self

    def blocks(self, rows: int, width: int = 1) -> list[slice]:
        """Cuts the rows into blocks to work on in turn. Many groups are always one block."""
        return blocks(rows, width)

    def accumulate(self, values: Array) -> Array:
        """Turns the values into each group's cumulative sums, in place."""
        return values.cumsum(out=values)

    def sorted(self, values: Array, weights: Array | None) -> tuple[Array, Array | None]:
        """Sorts each group by value. It may reorder `values` in place, so pass a copy."""
        if weights is None:
            self._sort(values)
            return values, None
        order = self.argsort(values)
        return values.take(order), weights.take(order)

    def argsort(self, values: Array) -> Array:
        """Returns the order of the rows that sorts each group by value."""
        return order_by_value(values)

    def _sort(self, values: Array) -> None:
        sort_in_place(values)

    def binned(self, values: Array, edges: Array) -> "ManyRowGroups":
        """Cuts each group's rising values into bins that are closed on the right. Each bin becomes a group."""
        return ManyRowGroups(np.concatenate([[0], values.searchsorted(edges, "right"), [len(values)]]))

    def by_bin(self, results: Array) -> Array:
        """Reshapes results on the groups of `binned`, from variables x those to variables x bins x these groups."""
        return results.reshape(len(results), *self.shape, -1).swapaxes(1, -1)

    def regrouped(self, order: Array) -> Array:
        """Turns an order of all the rows into the same order within each group."""
        return order


class ManyRowGroups(RowGroups):
    def __init__(self, bounds: Array) -> None:
        """Takes where each group starts, and then where the last ends. An empty group's results are 0."""
        self.bounds, self.lengths = bounds, bounds[1:] - bounds[:-1]
        self._filled = self.lengths.nonzero()[0]
        self._starts = bounds.take(self._filled)
        self.shape = self.lengths.shape

    @classmethod
    def of_lengths(cls, lengths: ArrayLike) -> "ManyRowGroups":
        return cls(bounds_of(lengths))

    def count(self, rows: int) -> Numeric:
        return self.lengths

    def sum(self, values: Array, dtype: type | None = None) -> Numeric:
        return self._with_empty_groups(np.add.reduceat(values, self._starts, -1, dtype))

    def dot(self, values: Array, weights: Array | None) -> Numeric:
        if weights is not None and values.ndim == 1 and len(values) > _LONG * len(self.lengths):
            return np.array([dot(values[start:end], weights[start:end]) for start, end in pairwise(self.bounds)])
        return self.sum(values if weights is None else values * weights)

    def max(self, values: Array) -> Numeric:
        return self._with_empty_groups(np.maximum.reduceat(values, self._starts, -1))

    def min(self, values: Array) -> Numeric:
        return self._with_empty_groups(np.minimum.reduceat(values, self._starts))

    def first(self, values: Array) -> Numeric:
        return self._with_empty_groups(values.take(self._starts, -1))

    def for_rows(self, results: Numeric) -> Numeric:
        return results.repeat(self.lengths, -1)

    def numbered(self, codes: Array) -> Array:
        numbers: Array = codes.astype(np.intp) * len(self.lengths) + self.group_of_row
        return numbers

    def following(self, values: Array) -> Array:
        following = values[1:].copy()
        following[self.lasts] = 0
        return following

    def among(self, rows: Array) -> "ManyRowGroups":
        return ManyRowGroups(rows.searchsorted(self.bounds))

    def blocks(self, rows: int, width: int = 1) -> list[slice]:
        return [slice(0, rows)] if rows else []

    def accumulate(self, values: Array) -> Array:
        # One sum over all the rows would lose a light group after a heavy one.
        self._in_place(values, lambda rows: np.add.accumulate(rows, -1, out=rows), 0)
        return values

    def accumulate_back(self, values: Array) -> Array:
        """Does what `accumulate` does, from each group's last row to its first."""
        self._in_place(values, lambda rows: np.add.accumulate(back := rows[..., ::-1], -1, out=back), 0)
        return values

    def argsort(self, values: Array) -> Array:
        order = np.zeros(len(values), np.intp)
        rows, cells, spans = self._layout
        if len(rows):
            # A stable sort leaves the padding last.
            order[rows] = self._padded(values, np.inf).argsort(kind="stable")[cells]
        for start, end in spans:
            order[start:end] = order_by_value(values[start:end])
        order += self.for_rows(self.bounds[:-1])
        return order

    def search(
        self, values: Array, wanted: Array, groups: "ManyRowGroups", side: Literal["left", "right"] = "left"
    ) -> Array:
        """Does a `searchsorted` within each group, and returns indices into all the rows. `groups` cuts `wanted`."""
        searched, rounds = groups._filled, int(self.lengths.max(initial=0)).bit_length()
        starts = groups.for_rows(self.bounds[:-1])
        if not (rounds and len(wanted)):
            return np.asarray(starts)
        if len(searched) < rounds * (_CALLS_PER_ROUND + len(wanted) / _STEPS_PER_CALL):
            spans = np.array(
                [ends.take(at) for ends in (self.bounds, groups.bounds) for at in (searched, searched + 1)]
            )
            starts += np.concatenate([values[a:b].searchsorted(wanted[c:d], side) for a, b, c, d in spans.T.tolist()])
            return np.asarray(starts)
        before, lasts = starts - 1, groups.for_rows(self.bounds[1:] - 1)
        is_before = np.less if side == "left" else np.less_equal
        for step in reversed(range(rounds)):
            tried = np.minimum(before + (1 << step), lasts)
            before = np.where(is_before(values.take(tried), wanted), tried, before)
        return np.asarray(before + 1)

    def search_table(self, values: Array, wanted: Array, side: Literal["left", "right"] = "left") -> Array:
        """Does what `search` does, where `wanted` has the groups on its first axis."""
        groups = ManyRowGroups(np.arange(len(wanted) + 1) * (wanted.size // len(wanted)))
        return self.search(values, wanted.ravel(), groups, side).reshape(wanted.shape)

    def take(self, index: Array, *columns: Array | None) -> tuple[Array, list[Numeric]]:
        """Returns the bounds of these groups, once put in this order, and their rows of each column."""
        starts, ends = self.bounds.take(index), self.bounds.take(index + 1)
        bounds = bounds_of(ends - starts)
        if bounds[-1] > 4 * _SHORT * len(index):
            spans = list(map(slice, starts.tolist(), ends.tolist()))
            return bounds, [it if it is None else np.concatenate([it[..., at] for at in spans], -1) for it in columns]
        rows = np.arange(bounds[-1]) + (starts - bounds[:-1]).repeat(ends - starts)
        return bounds, [it if it is None else it.take(rows, -1) for it in columns]

    def numbers_within(self) -> Array:
        """Numbers each group's rows from 0."""
        return np.asarray(np.arange(self.bounds[-1]) - self.for_rows(self.bounds[:-1]))

    @cached_property
    def lasts(self) -> Array:
        """The last row of each group that has any."""
        return np.asarray(self.bounds.take(self._filled + 1) - 1)

    def binned(self, values: Array, edges: Array) -> "ManyRowGroups":
        bins = self.group_of_row * (len(edges) + 1) + edges.searchsorted(values)
        return ManyRowGroups.of_lengths(np.bincount(bins, minlength=len(self.lengths) * (len(edges) + 1)))

    def regrouped(self, order: Array) -> Array:
        return order.take(order_by_code(self.group_of_row.take(order)))

    @cached_property
    def group_of_row(self) -> Array:
        return np.arange(len(self.lengths)).repeat(self.lengths)

    def _sort(self, values: Array) -> None:
        self._in_place(values, np.ndarray.sort, np.inf)

    def _in_place(self, values: Array, work: Callable[[Array], object], padding: float) -> None:
        """Lets `work` change each group's rows. It must work along the last axis, since it may get a table of them."""
        rows, cells, spans = self._layout
        if len(rows):
            work(table := self._padded(values, padding))
            values[rows] = table[cells]
        for start, end in spans:
            work(values[start:end])

    def _padded(self, values: Array, padding: float) -> Array:
        rows, cells, _ = self._layout
        table = np.full(cells.shape, padding, values.dtype)
        table[cells] = values.take(rows)
        return table

    @cached_property
    def _layout(self) -> tuple[Array, Array, list[tuple[int, int]]]:
        """The short groups' rows and their cells in a table, and the spans of the other groups of several rows."""
        rest = (self.lengths > 1).nonzero()[0]
        rows, cells = rest[:0], np.zeros((0, 0), bool)
        if np.count_nonzero(is_short := self.lengths.take(rest) <= _SHORT) >= _FEWEST_IN_A_TABLE:
            short, rest = rest[is_short], rest[~is_short]
            lengths = self.lengths.take(short)
            columns = np.arange(lengths.max())
            cells = columns < lengths[:, None]
            rows = (self.bounds.take(short)[:, None] + columns)[cells]
        return rows, cells, list(zip(self.bounds.take(rest).tolist(), self.bounds.take(rest + 1).tolist(), strict=True))

    def _with_empty_groups(self, of_filled: Array) -> Array:
        if len(self._filled) == len(self.lengths):
            return of_filled
        results = np.zeros(of_filled.shape[:-1] + self.shape)
        results[..., self._filled] = of_filled
        return results


ALL_ROWS = RowGroups()


class Pooling:
    """Says which result each entry of some stacks goes into. The entries are numbered through the stacks in turn."""

    def __init__(self, targets: Sequence[Array], count: int) -> None:
        """Takes, for each stack, the index of each entry's result. A result may get no entry."""
        self.targets, self.count = targets, count
        self._joined = targets[0] if len(targets) == 1 else np.concatenate(targets)
        # Once the entries are in order, these are each result's.
        self.groups = ManyRowGroups.of_lengths(np.bincount(self._joined, minlength=count))

    @cached_property
    def order(self) -> Array | None:
        """The order of the entries by result, or None if they are in it."""
        return self._joined.argsort(kind="stable") if (self._joined[1:] < self._joined[:-1]).any() else None

    def in_order(self, arrays: Sequence[Array]) -> Array:
        """Joins an array of each stack along the last axis, in the order of the results."""
        joined = arrays[0] if len(arrays) == 1 else np.concatenate(arrays, -1)
        return joined if self.order is None else joined.take(self.order, -1)

    def among(self, stacks: Sequence[int]) -> "Pooling":
        """Returns the pooling of only these stacks, whose indices must rise."""
        return self if len(stacks) == len(self.targets) else Pooling([self.targets[at] for at in stacks], self.count)


def bounds_of(lengths: ArrayLike) -> Array:
    """Returns where each of some consecutive groups starts, and then where the last ends."""
    lengths = np.asarray(lengths, np.intp)
    bounds = np.zeros(len(lengths) + 1, np.intp)
    np.add.accumulate(lengths, out=bounds[1:])
    return bounds
