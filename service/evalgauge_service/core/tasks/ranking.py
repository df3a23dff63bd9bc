"""Ranking: the rows are items, ordered by their scores within each group."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..columns.checker import ColumnChecker
from ..columns.rows import Rows
from ..metrics.ranked_groups import RankedGroups
from ..metrics.ranking import group_terms, summarise_groups
from ..metrics.registry import RANKING
from ..numeric.arrays import Array, in_parallel, order_by_code, pick, run_starts
from ..summary import keys
from ..summary.summary import Summary, Sums, merge
from .base import Purpose, RowTerms, Task, check_cutoffs, sketch_of


@dataclass(frozen=True)
class Ranking(Task):
    k: tuple[int, ...] = ()
    count_empty_groups: bool | None = None  # It changes only how a summary is read.

    kind = "ranking"
    columns = ("labels", "scores", "groups")
    families = (RANKING,)
    deciding_metrics = ("ndcg",)
    slice_metrics = ("ndcg", "no_relevant_rate")
    per_version = ("k", "count_empty_groups")
    allows_any_default_label = False

    @property
    def cutoffs(self) -> tuple[int, ...]:
        return self.k

    @property
    def counts_empty_groups(self) -> bool:
        return bool(self.count_empty_groups)

    def completed(self, checker: ColumnChecker | None) -> Self:
        check_cutoffs(self.k)
        return replace(self, k=tuple(sorted(set(self.k))) or (10,))

    def for_comparison(self) -> Self:
        return replace(self, count_empty_groups=True)

    def read_labels(self, checker: ColumnChecker) -> Array:
        return checker.numbers("labels")

    def read_outputs(self, checker: ColumnChecker) -> dict[str, Array]:
        return {"scores": checker.numbers("scores", also=-np.inf), "groups": checker.keys("groups")}

    def _summarise(self, rows: Rows, purpose: Purpose) -> Summary:
        by_group = _RowsByGroup(rows)

        def block_summary(block: slice) -> Summary:
            """Summarises the groups that start in the block."""
            first, last = by_group.starts.searchsorted([block.start, block.stop])
            if first == last:
                return Summary()
            ranked, weights = by_group.ranked(first, last)
            return summarise_groups(ranked, self.k, weights, rows.row_groups.among(by_group.starts[first:last]))

        return merge(in_parallel(block_summary, rows.row_groups.blocks(rows.count), rows.count))

    def _summarise_for_drift(self, rows: Rows) -> Summary:
        relevance = sketch_of(np.maximum(rows.labels, 0), rows.weights)
        return super()._summarise_outputs(rows) | keys.LABEL_VALUES.of(relevance)

    def _summarise_outputs(self, rows: Rows) -> Summary:
        assert rows.groups is not None
        return keys.GROUPS.of(Sums(len(np.unique(rows.groups)))) | super()._summarise_outputs(rows)

    def row_terms(self, rows: Rows) -> RowTerms:
        by_group = _RowsByGroup(rows)
        return RowTerms(group_terms(self, *by_group.ranked(0, len(by_group.starts))))


class _RowsByGroup:
    """Rows in order of their ranking group. Most batches come in that order, and are then not copied."""

    def __init__(self, rows: Rows) -> None:
        groups = rows.groups
        assert groups is not None
        self._rows, self._order = rows, None
        if np.count_nonzero(groups[1:] < groups[:-1]):
            self._order = rows.row_groups.regrouped(order_by_code(groups))
            groups = groups.take(self._order)
        self.starts = run_starts(rows.row_groups.numbered(groups))

    def ranked(self, first: int, last: int) -> tuple[RankedGroups, Array | None]:
        """Ranks the groups from `first` up to `last`, and returns them with their weights."""
        rows, order, starts = self._rows, self._order, self.starts[first:last]
        assert rows.scores is not None
        span = slice(starts[0], self.starts[last] if last < len(self.starts) else None)
        members = span if order is None else order[span]
        ranked = RankedGroups(rows.labels[members], rows.scores[members], starts - starts[0])
        return ranked, pick(rows.weights, starts if order is None else order.take(starts))
