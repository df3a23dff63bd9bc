"""Ranking metrics: each is the mean of a value per group.

A summary holds the means over the groups that have a relevant item. Where the other, empty, groups count too, they
are added as zeros when the summary is read.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from ..numeric.arrays import Array
from ..numeric.elementwise import Real, either
from ..numeric.intervals import Estimate, Undefined
from ..numeric.row_groups import RowGroups
from ..summary.moments import Moments
from ..summary.summary import Summary
from .agreement import share_of_rows
from .context import MetricContext
from .ranked_groups import RankedGroups
from .registry import RANKING, measure, metric, metric_named

if TYPE_CHECKING:
    from ..tasks import Task

PerGroup: TypeAlias = Callable[..., Array]

PER_GROUP: dict[str, PerGroup] = {}


def summarise_groups(
    groups: RankedGroups, cutoffs: Sequence[int], weights: Array | None, row_groups: RowGroups
) -> Summary:
    summary: Summary = {}
    for name, per_group in PER_GROUP.items():
        if name.endswith("@k"):
            summary[name[:-2]] = {str(k): Moments.of(per_group(groups, k), weights, row_groups) for k in cutoffs}
        else:
            summary[f"whole_{name}"] = Moments.of(per_group(groups), weights, row_groups)
    return summary


def counts_empty_groups(task: "Task", name: str) -> bool:
    """Whether this metric covers the groups that have no relevant item."""
    return name.startswith(("hit_rate@", "no_relevant_rate")) or bool(getattr(task, "count_empty_groups", None))


def effective_groups(context: MetricContext, name: str) -> Real:
    """The number of groups that a metric rests on, allowing for weights."""
    groups = context.summary.get("no_relevant" if counts_empty_groups(context.task, name) else "whole_map")
    return groups.effective_rows if groups else 0


def trails(task: "Task", name: str, some: Summary, whole: Summary) -> bool:
    """Whether some groups are behind the whole on a metric when empty groups count as 0."""
    own, overall = (measure(MetricContext(task.for_comparison(), summary), name).value for summary in (some, whole))
    return bool(own < overall if metric_named(task.kind, name).better == "higher" else own > overall)


def _over_groups(context: MetricContext, name: str, k: int | None) -> Moments:
    summary = context.summary
    judged: Moments | None = summary.get(f"whole_{name}") if k is None else summary.get(name[:-2], {}).get(str(k))
    no_relevant_at_k = summary.get("no_relevant_at", {}).get(str(k))
    if judged is None and no_relevant_at_k is None and "whole_map" in summary:
        raise Undefined(f"no rows were scored with k = {k}")
    if not counts_empty_groups(context.task, name):
        if judged is None:
            raise Undefined("no group has a relevant item")
        return judged
    if judged is None:
        return Moments.of_zeros(*(no_relevant_at_k or summary["no_relevant"]).flagged_weights())
    # The share is below 1 if only some versions have this cut-off. Format 1 did not store empty groups by cut-off,
    # so there they are taken to be spread evenly.
    share = judged.plain.weight / summary["whole_map"].plain.weight
    weights = [weight * share for weight in summary["no_relevant"].flagged_weights()]
    if no_relevant_at_k is not None:
        pairs = zip(no_relevant_at_k.flagged_weights(), weights, strict=True)
        weights = [either(share < 1 - 1e-12, own, overall) for own, overall in pairs]
    return Moments.merge([judged, Moments.of_zeros(*weights)])


def _declare(name: str, meaning: str, per_group: PerGroup) -> None:
    def mean(context: MetricContext, k: int | None = None) -> Estimate:
        return share_of_rows(_over_groups(context, name, k), context.z)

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
_declare("hit_rate@k", "Share of all groups with a relevant item among the first k.", RankedGroups.any_hit)
_declare("ndcg@k", "Discounted linear gain of the first k items, over that of the best order.", RankedGroups.ndcg)
_declare("ndcg", "Discounted linear gain of all items, over that of the best order.", lambda groups: groups.ndcg(None))
_declare("map", "Mean average precision: precision at each relevant item's rank.", RankedGroups.average_precision)
_declare("mrr", "Mean reciprocal rank of the first relevant item.", RankedGroups.reciprocal_rank)


@metric("no_relevant_rate", RANKING, "Share of groups that have no relevant item.", "lower")
def no_relevant_rate(context: MetricContext) -> Estimate:
    return share_of_rows(context.part("no_relevant"), context.z)
