"""Ranking metrics: each is a value per group, averaged over the groups that have a relevant item."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from ..arrays import Array
from ..estimates import Estimate, Undefined
from ..parts.moments import Moments
from ..ranked_groups import RankedGroups
from ..readings.reading import Reading
from ..runs import Runs
from ..summary import Summary
from .agreement import share_of_rows
from .registry import RANKING, metric

PerGroup: TypeAlias = Callable[..., Array]

PER_GROUP: dict[str, PerGroup] = {}


def summarise_groups(groups: RankedGroups, cutoffs: Sequence[int], weights: Array | None, runs: Runs) -> Summary:
    summary: Summary = {}
    for name, per_group in PER_GROUP.items():
        if name.endswith("@k"):
            summary[name[:-2]] = {str(k): Moments.of(per_group(groups, k), weights, runs) for k in cutoffs}
        else:
            summary[f"whole_{name}"] = Moments.of(per_group(groups), weights, runs)
    return summary


def _declare(name: str, meaning: str, per_group: PerGroup) -> None:
    def mean(reading: Reading, k: int | None = None) -> Estimate:
        part = reading.part(f"whole_{name}" if k is None else name[:-2], "no group has a relevant item")
        if k is not None and str(k) not in part:
            raise Undefined(f"no rows were scored with k = {k}")
        return share_of_rows(part if k is None else part[str(k)], reading.z)

    PER_GROUP[name] = per_group
    metric(name, RANKING, meaning)(mean)


_declare("precision@k", "Share of the first k places that hold a relevant item.", lambda groups, k: groups.hits(k) / k)
_declare(
    "recall@k",
    "Share of the relevant items that are among the first k.",
    lambda groups, k: groups.hits(k) / groups.relevant,
)
_declare(
    "f1@k",
    "Harmonic mean of a group's precision and recall at k.",
    lambda groups, k: 2 * groups.hits(k) / (k + groups.relevant),
)
_declare("hit_rate@k", "Share of groups with a relevant item among the first k.", RankedGroups.any_hit)
_declare("ndcg@k", "Discounted linear gain of the first k items, over that of the best order.", RankedGroups.ndcg)
_declare("ndcg", "Discounted linear gain of all items, over that of the best order.", lambda groups: groups.ndcg(None))
_declare("map", "Mean average precision: precision at each relevant item's rank.", RankedGroups.average_precision)
_declare("mrr", "Mean reciprocal rank of the first relevant item.", RankedGroups.reciprocal_rank)


@metric(
    "no_relevant_rate", RANKING, "Share of groups left out of the other metrics for lack of a relevant item.", "lower"
)
def no_relevant_rate(reading: Reading) -> Estimate:
    return share_of_rows(reading.part("no_relevant"), reading.z)
