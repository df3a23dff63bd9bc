"""Items ordered for a query."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..columns.checker import ColumnChecker
from ..columns.rows import Rows
from ..metrics.ranked_groups import RankedGroups
from ..metrics.ranking import summarise_groups
from ..numeric.arrays import Array, in_parallel, order_by_code, pick, run_starts
from ..summary.moments import Moments
from ..summary.summary import Summary, merge
from ..summary.sums import Sums
from .base import Task, Use, check_cutoffs


@dataclass(frozen=True)
class Ranking(Task):
    k: tuple[int, ...] = ()
    count_empty_groups: bool | None = None  # it changes only how a summary is read

    kind = "ranking"
    columns = ("labels", "scores", "groups")
    slice_metrics = ("ndcg", "no_relevant_rate")
    per_version = ("k", "count_empty_groups")

    @property
    def cutoffs(self) -> tuple[int, ...]:
        return self.k

    def completed(self, checker: ColumnChecker | None) -> Self:
        check_cutoffs(self.k)
        return replace(self, k=tuple(sorted(set(self.k))) or (10,))

    def for_comparison(self) -> Self:
        return replace(self, count_empty_groups=True)

    def read_labels(self, checker: ColumnChecker) -> Array:
        return checker.numbers("labels")

    def read_outputs(self, checker: ColumnChecker) -> dict[str, Any]:
        return {"scores": checker.numbers("scores", also=-np.inf), "groups": checker.keys("groups")}

    def _summarise(self, rows: Rows, use: Use) -> Summary:
        groups, scores, row_groups, order = rows.groups, rows.scores, rows.row_groups, None
        assert groups is not None and scores is not None  # noqa: PT018
        if np.count_nonzero(groups[1:] < groups[:-1]):
            order = row_groups.regrouped(order_by_code(groups))
            groups = groups.take(order)
        starts = run_starts(row_groups.numbered(groups))

        def block_summary(block: slice) -> Summary:
            """Of the groups that start in it."""
            first, last = starts.searchsorted([block.start, block.stop])
            if first == last:
                return {}
            own = starts[first:last]
            members: Any = slice(own[0], starts[last] if last < len(starts) else None)
            members = members if order is None else order[members]
            ranked = RankedGroups(rows.labels[members], scores[members], own - own[0])
            weights = pick(rows.weights, own if order is None else order.take(own))
            judged = ranked.has_relevant.nonzero()[0]
            of_groups = row_groups.among(own)
            of_judged = of_groups.among(judged)
            no_relevant = Moments.of(1.0 - ranked.has_relevant, weights, of_groups)
            summary: Summary = {
                "groups": Sums(of_groups.count(len(own))),
                "groups_left_out": Sums(of_groups.count(len(own)) - of_judged.count(len(judged))),
                "no_relevant": no_relevant,
                # Versions with different cut-offs merge, and each cut-off then covers only some of the groups.
                "no_relevant_at": dict.fromkeys(map(str, self.k), no_relevant),
            }
            return (
                summary | summarise_groups(ranked, self.k, pick(weights, judged), of_judged) if len(judged) else summary
            )

        return merge(in_parallel(block_summary, row_groups.blocks(rows.count), rows.count))
