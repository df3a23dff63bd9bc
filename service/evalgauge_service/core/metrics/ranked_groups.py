"""Where each group's relevant items were ranked, with tied scores averaged over their orders."""

import numpy as np

from ..caching import cached_property
from ..numeric.arrays import Array, run_lengths, run_starts

_NOT_RETURNED = 1e300


class RankedGroups:
    """The items of many groups, in order of score. Each result has an entry for each group with a relevant item.

    The unit of work is a tie: a run of equal scores in a group, mostly of one item. Only the ties that hold a relevant
    item are kept.
    """

    def __init__(self, relevance: Array, scores: Array, starts: Array) -> None:
        """Rows are in order of group, and `starts` has the first row of each."""
        lengths = run_lengths(starts, len(scores))
        keys = np.minimum(np.negative(scores, dtype=np.float64), _NOT_RETURNED)
        order = _order_within_groups(keys, starts, lengths)
        keys = keys.take(order)
        items = (relevance > 0).take(order).nonzero()[0]
        self._gains = relevance.take(order.take(items)).astype(np.float64)
        counts = run_lengths(items.searchsorted(starts), len(items))
        self.has_relevant: Array = counts > 0
        self.relevant: Array = counts[self.has_relevant]
        self._first_items = self.relevant.cumsum() - self.relevant
        self._item_groups = np.repeat(np.arange(len(self.relevant)), self.relevant)
        self._ranks = np.arange(1.0, lengths.max() + 1)

        first_rows, sizes = _ties_around(items, keys, starts)
        ties = run_starts(first_rows)
        returned = (keys.take(items.take(ties)) < _NOT_RETURNED).nonzero()[0]
        self._tie_relevant = run_lengths(ties, len(items)).take(returned)
        self._tie_gain = np.add.reduceat(self._gains, ties).take(returned)
        ties = ties.take(returned)
        self._tie_groups = self._item_groups.take(ties)
        self._tie_sizes = sizes.take(ties)
        self._ahead = first_rows.take(ties) - starts[self.has_relevant].take(self._tie_groups)
        self._relevant_ahead = ties - self._first_items.take(self._tie_groups)
        self._hits: dict[int, Array] = {}

    def hits(self, k: int) -> Array:
        """Counts the relevant items among the first k."""
        if k not in self._hits:
            inside = (k - self._ahead).clip(0, self._tie_sizes) / self._tie_sizes
            self._hits[k] = self._per_group(self._tie_groups, self._tie_relevant * inside)
        return self._hits[k]

    def ndcg(self, k: int | None) -> Array:
        discounts = 1 / np.log2(self._ranks + 1)
        discounts[len(discounts) if k is None else k :] = 0
        gained = self._per_group(self._tie_groups, self._tie_gain * self._over_tie(discounts) / self._tie_sizes)
        positions = np.arange(len(self._gains)) - self._first_items.take(self._item_groups)
        ndcg: Array = gained / self._per_group(self._item_groups, self._ideal_gains * discounts.take(positions))
        return np.minimum(ndcg, 1)

    def average_precision(self) -> Array:
        sizes, relevant = self._tie_sizes, self._tie_relevant
        reciprocals = self._over_tie(1 / self._ranks)
        # Given a relevant item at one rank of a tie, each rank before it is relevant with this chance.
        chance = (relevant - 1) / np.maximum(sizes - 1, 1)
        precisions = (self._relevant_ahead + 1) * reciprocals + chance * (sizes - (self._ahead + 1) * reciprocals)
        precision: Array = self._per_group(self._tie_groups, precisions * relevant / sizes) / self.relevant
        return np.minimum(precision, 1)

    def reciprocal_rank(self) -> Array:
        groups, ranks, chances = self._first_hit
        return self._per_group(groups, chances / ranks)

    def any_hit(self, k: int) -> Array:
        groups, ranks, chances = self._first_hit
        return np.minimum(self._per_group(groups, chances * (ranks <= k)), 1)

    @cached_property
    def _ideal_gains(self) -> Array:
        if self._gains.min() == self._gains.max():
            return self._gains
        return self._gains.take(_order_within_groups(-self._gains, self._first_items, self.relevant))

    @cached_property
    def _first_hit(self) -> tuple[Array, Array, Array]:
        """Lists each rank at which a group's first relevant item can be, as groups, ranks and chances."""
        first = (self._relevant_ahead == 0).nonzero()[0]
        positions = self._tie_sizes[first] - self._tie_relevant[first] + 1
        ties = np.repeat(first, positions)
        misses = np.arange(len(ties)) - np.repeat(positions.cumsum() - positions, positions)
        sizes, relevant = self._tie_sizes.take(ties), self._tie_relevant.take(ties)
        log_factorial = np.concatenate([[0], np.log(self._ranks).cumsum()])
        others = sizes - relevant
        orders_of_others = log_factorial[others] - log_factorial[others - misses]
        orders_of_all = log_factorial[sizes] - log_factorial[sizes - misses]
        chances = np.exp(orders_of_others - orders_of_all) * relevant / (sizes - misses)
        return self._tie_groups.take(ties), self._ahead.take(ties) + misses + 1, chances

    def _over_tie(self, by_rank: Array) -> Array:
        """Sums `by_rank` over the ranks of each tie."""
        sums: Array = by_rank.take(self._ahead)
        wide = (self._tie_sizes > 1).nonzero()[0]
        cumulative, ahead = np.concatenate([[0], by_rank.cumsum()]), self._ahead.take(wide)
        sums[wide] = cumulative.take(ahead + self._tie_sizes.take(wide)) - cumulative.take(ahead)
        return sums

    def _per_group(self, groups: Array, values: Array) -> Array:
        return np.bincount(groups, values, len(self.relevant)).astype(np.float64, copy=False)


def _ties_around(items: Array, keys: Array, starts: Array) -> tuple[Array, Array]:
    """Returns, for each of these items, the first row of its tie and the tie's size."""
    begins = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=begins[1:])
    begins[starts] = True
    if begins.all():
        return items, np.ones_like(items)
    first_rows = begins.nonzero()[0]
    ties = begins.cumsum(dtype=np.int32).take(items) - 1
    return first_rows.take(ties), run_lengths(first_rows, len(keys)).take(ties)


def _order_within_groups(keys: Array, starts: Array, lengths: Array) -> Array:
    """Argsorts each group. Groups of like length are padded to one matrix, whose rows NumPy sorts quickly."""
    if lengths.min() == lengths.max():
        order: Array = keys.reshape(len(starts), -1).argsort(axis=1)
        order += starts[:, None]
        return order.ravel()
    order = np.empty(len(keys), np.intp)
    size_classes = np.frexp(lengths)[1]
    for size_class in np.unique(size_classes):
        members = (size_classes == size_class).nonzero()[0]
        positions = np.arange(lengths[members].max())
        index, is_item = starts[members, None] + positions, positions < lengths[members, None]
        ranked = np.where(is_item, keys.take(index, mode="clip"), np.inf).argsort(axis=1) + starts[members, None]
        order[index[is_item]] = ranked[is_item]
    return order
