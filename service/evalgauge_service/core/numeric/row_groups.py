"""Rows in consecutive groups, such as slices, so that one pass gives a result for every group.

Code that takes `RowGroups` is written once for two cases. With ALL_ROWS its results are plain. With ManyRowGroups each
number gains a last axis, with an entry for each group, and any other result becomes a list.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..caching import cached_property
from .arrays import Array, Numeric, blocks, dot, dots, order_by_code, order_by_value, sort_in_place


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

    def map(self, work: Callable[..., Any], *columns: Array | None) -> Any:
        """Calls `work` with each group's rows of the columns."""
        return work(*columns)

    def sorted(self, values: Array, weights: Array | None) -> tuple[Array, Array | None]:
        """Sorts each group by value. It may reorder `values` in place, so pass a copy."""
        if weights is None:
            self.map(sort_in_place, values)
            return values, None
        order = self.regrouped(order_by_value(values))
        return values.take(order), weights.take(order)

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
        self._bounds, self._lengths = bounds, bounds[1:] - bounds[:-1]
        self._filled = self._lengths.nonzero()[0]
        self._starts = bounds.take(self._filled)
        self.shape = self._lengths.shape

    @classmethod
    def of_lengths(cls, lengths: ArrayLike) -> "ManyRowGroups":
        return cls(np.concatenate([[0], np.cumsum(lengths)]))

    def count(self, rows: int) -> Numeric:
        return self._lengths

    def sum(self, values: Array, dtype: type | None = None) -> Numeric:
        return self._with_empty_groups(np.add.reduceat(values, self._starts, -1, dtype))

    def dot(self, values: Array, weights: Array | None) -> Numeric:
        return self.sum(values if weights is None else values * weights)

    def max(self, values: Array) -> Numeric:
        return self._with_empty_groups(np.maximum.reduceat(values, self._starts))

    def min(self, values: Array) -> Numeric:
        return self._with_empty_groups(np.minimum.reduceat(values, self._starts))

    def first(self, values: Array) -> Numeric:
        return self._with_empty_groups(values.take(self._starts))

    def for_rows(self, results: Numeric) -> Numeric:
        return results.repeat(self._lengths, -1)

    def numbered(self, codes: Array) -> Array:
        numbers: Array = codes.astype(np.intp) * len(self._lengths) + self._group_of_row
        return numbers

    def following(self, values: Array) -> Array:
        following = values[1:].copy()
        following[self._bounds.take(self._filled + 1) - 1] = 0
        return following

    def among(self, rows: Array) -> "ManyRowGroups":
        return ManyRowGroups(rows.searchsorted(self._bounds))

    def blocks(self, rows: int, width: int = 1) -> list[slice]:
        return [slice(0, rows)] if rows else []

    def map(self, work: Callable[..., Any], *columns: Array | None) -> Any:
        spans = list(pairwise(self._bounds.tolist()))
        pieces = ([None] * len(spans) if it is None else [it[start:end] for start, end in spans] for it in columns)
        return list(map(work, *pieces))

    def binned(self, values: Array, edges: Array) -> "ManyRowGroups":
        bins = self._group_of_row * (len(edges) + 1) + edges.searchsorted(values)
        return ManyRowGroups.of_lengths(np.bincount(bins, minlength=len(self._lengths) * (len(edges) + 1)))

    def regrouped(self, order: Array) -> Array:
        return order.take(order_by_code(self._group_of_row.take(order)))

    @cached_property
    def _group_of_row(self) -> Array:
        return np.arange(len(self._lengths)).repeat(self._lengths)

    def _with_empty_groups(self, of_filled: Array) -> Array:
        if len(self._filled) == len(self._lengths):
            return of_filled
        results = np.zeros(of_filled.shape[:-1] + self.shape)
        results[..., self._filled] = of_filled
        return results


ALL_ROWS = RowGroups()
