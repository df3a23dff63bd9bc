"""Items ordered for a query."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..arrays import Array, in_parallel, order_by_code, pick, run_starts
from ..inputs.reader import Reader
from ..inputs.rows import Rows
from ..metrics.ranking import summarise_groups
from ..parts.moments import Moments
from ..parts.sums import Sums
from ..ranked_groups import RankedGroups
from ..summary import Summary, merge
from .base import Task, check_cutoffs

_BLOCK_ROWS = 131_072


@dataclass(frozen=True)
class Ranking(Task):
    k: tuple[int, ...] = ()

    kind = "ranking"
    columns = ("labels", "scores", "groups")
    slice_metrics = ("ndcg",)
    per_version = ("k",)

    @property
    def cutoffs(self) -> tuple[int, ...]:
        return self.k

    def completed(self, reader: Reader | None) -> Self:
        check_cutoffs(self.k)
        return replace(self, k=tuple(sorted(set(self.k))) or (10,))

    def read_labels(self, reader: Reader) -> Array:
        return reader.numbers("labels")

    def read_outputs(self, reader: Reader) -> dict[str, Any]:
        return {"scores": reader.numbers("scores", also=-np.inf), "groups": reader.keys("groups")}

    def _summarise(self, rows: Rows) -> Summary:
        assert rows.groups is not None
        if (rows.groups[1:] < rows.groups[:-1]).any():
            rows = rows.take(order_by_code(rows.groups), with_slices=False)
        groups, scores = rows.groups, rows.scores
        assert groups is not None and scores is not None  # noqa: PT018
        starts = run_starts(groups)

        def block_summary(block_starts: Array) -> Summary:
            block = slice(block_starts[0], groups.searchsorted(groups[block_starts[-1]], "right"))
            ranked = RankedGroups(rows.labels[block], scores[block], block_starts - block.start)
            weights = pick(rows.weights, block_starts)
            judged = ranked.has_relevant.nonzero()[0]
            summary: Summary = {
                "groups": Sums(len(block_starts)),
                "groups_left_out": Sums(len(block_starts) - len(judged)),
                "no_relevant": Moments.of(1.0 - ranked.has_relevant, weights),
            }
            return summary | summarise_groups(ranked, self.k, pick(weights, judged)) if len(judged) else summary

        runs = np.split(starts, run_starts(starts // _BLOCK_ROWS)[1:])
        return merge(in_parallel(block_summary, runs, rows.count))
