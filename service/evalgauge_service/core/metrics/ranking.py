"""Ranking metrics, each of which is the mean of a value per group.

A group is *judged* if it has a relevant item, and otherwise *empty*. A summary holds the means over the judged groups.
Where the empty groups count too, they are added as zeros when the summary is read.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Array, Numeric, if_else, pick
from ..numeric.intervals import Estimate, Undefined
from ..numeric.row_groups import RowGroups
from ..summary.keys import GROUPS
from ..summary.moments import Moments
from ..summary.summary import Key, Summary, Sums, counter
from .context import MetricContext, TaskTraits
from .means import Terms, share_of_rows
from .ranked_groups import RankedGroups
from .registry import RANKING, Metric

EMPTY_GROUPS = counter("groups_left_out")
IS_EMPTY = Key[Moments]("no_relevant")
# Versions with different cut-offs merge, and each cut-off then covers only some of the groups. Format 1 lacks this.
_IS_EMPTY_BY_CUTOFF = Key[dict[str, Moments]]("no_relevant_at", covers=None)


def _judged_groups(summary: Summary) -> Numeric:
    return summary.count(GROUPS) - summary.count(EMPTY_GROUPS)


# Every release has kept this mean, so it tells the weight of all the judged groups.
_JUDGED = Key[Moments]("whole_map", _judged_groups)


class _WholeList(NamedTuple):
    key: Key[Moments]
    per_group: Callable[[RankedGroups], Array]


class _AtCutoff(NamedTuple):
    key: Key[dict[str, Moments]]
    per_group: Callable[[RankedGroups, int], Array]


_WHOLE_LIST: dict[str, _WholeList] = {}
_AT_CUTOFF: dict[str, _AtCutoff] = {}


def summarise_groups(
    groups: RankedGroups, cutoffs: Sequence[int], weights: Array | None, row_groups: RowGroups
) -> Summary:
    """Returns the accumulators of every ranking metric. `weights` and `row_groups` have an entry for each group."""
    count, judged = len(groups.has_relevant), groups.has_relevant.nonzero()[0]
    is_empty, of_judged = Moments.of(1.0 - groups.has_relevant, weights, row_groups), row_groups.among(judged)
    summary = (
        GROUPS.of(Sums(row_groups.count(count)))
        | EMPTY_GROUPS.of(Sums(row_groups.count(count) - of_judged.count(len(judged))))
        | IS_EMPTY.of(is_empty)
        | _IS_EMPTY_BY_CUTOFF.of(dict.fromkeys(map(str, cutoffs), is_empty))
    )
    if not len(judged):
        return summary
    weights = pick(weights, judged)
    for key, at_cutoff in _AT_CUTOFF.values():
        summary |= key.of({str(k): Moments.of(at_cutoff(groups, k), weights, of_judged) for k in cutoffs})
    for whole_key, per_group in _WHOLE_LIST.values():
        summary |= whole_key.of(Moments.of(per_group(groups), weights, of_judged))
    return summary


def group_terms(task: TaskTraits, groups: RankedGroups, weights: Array | None) -> dict[str, Terms]:
    """Returns each group's value of every metric, for paired tests."""
    terms, judged = {"no_relevant_rate": Terms(1.0 - groups.has_relevant, weights)}, groups.has_relevant.nonzero()[0]

    def add(name: str, per_group: Callable[..., Array], *cutoff: int) -> None:
        values = np.zeros(len(groups.has_relevant))
        if len(judged):
            values[judged] = per_group(groups, *cutoff)
        counted = slice(None) if _counts_empty_groups(task, name) else judged
        terms[name] = Terms(values[counted], pick(weights, counted))

    for name, (_, at_cutoff) in _AT_CUTOFF.items():
        for k in task.cutoffs:
            add(f"{name}@{k}", at_cutoff, k)
    for name, (_, per_group) in _WHOLE_LIST.items():
        add(name, per_group)
    return terms


def effective_groups(context: MetricContext, name: str) -> Numeric:
    """Returns the number of groups that a metric rests on, allowing for weights."""
    groups = context.summary.get(IS_EMPTY if _counts_empty_groups(context.task, name) else _JUDGED)
    return groups.effective_rows if groups else 0


def _counts_empty_groups(task: TaskTraits, name: str) -> bool:
    return task.counts_empty_groups or name.startswith(("hit_rate", "no_relevant_rate"))


def _mean_over_groups(context: MetricContext, name: str, judged: Moments | None, k: int | None = None) -> Estimate:
    summary = context.summary
    is_empty_at_k = (summary.get(_IS_EMPTY_BY_CUTOFF) or {}).get(str(k))
    if judged is None and is_empty_at_k is None and _JUDGED in summary:
        raise Undefined(f"no rows were scored with k = {k}")
    if not _counts_empty_groups(context.task, name):
        if judged is None:
            raise Undefined("no group has a relevant item")
        return share_of_rows(judged, context.z)
    if judged is None:
        return share_of_rows(Moments.of_zeros(*(is_empty_at_k or summary[IS_EMPTY]).flagged_weights()), context.z)
    # The share is below 1 if only some versions have this cut-off. Format 1 did not store empty groups by cut-off,
    # so there they are taken to be spread evenly.
    share = judged.plain.weight / summary[_JUDGED].plain.weight
    weights = [weight * share for weight in summary[IS_EMPTY].flagged_weights()]
    if is_empty_at_k is not None:
        pairs = zip(is_empty_at_k.flagged_weights(), weights, strict=True)
        weights = [if_else(share < 1 - 1e-12, at_k, overall) for at_k, overall in pairs]
    return share_of_rows(Moments.merge([judged, Moments.of_zeros(*weights)]), context.z)


def _at_cutoff(name: str, meaning: str, per_group: Callable[[RankedGroups, int], Array]) -> None:
    """Declares NAME@k from a function that gives each judged group's value."""
    key = Key[dict[str, Moments]](name, _judged_groups)
    _AT_CUTOFF[name] = _AtCutoff(key, per_group)

    @Metric(f"{name}@k", RANKING, meaning, by_cutoff=key, effective_rows=effective_groups)
    def mean(context: MetricContext, k: int) -> Estimate:
        return _mean_over_groups(context, name, (context.find(key) or {}).get(str(k)), k)


def _whole_list(name: str, meaning: str, per_group: Callable[[RankedGroups], Array]) -> None:
    """Declares a metric that has no cut-off."""
    key = Key[Moments](f"whole_{name}", _judged_groups)
    _WHOLE_LIST[name] = _WholeList(key, per_group)

    @Metric(name, RANKING, meaning, effective_rows=effective_groups)
    def mean(context: MetricContext) -> Estimate:
        return _mean_over_groups(context, name, context.find(key))


_at_cutoff("precision", "Share of the first k places that hold a relevant item.", lambda groups, k: groups.hits(k) / k)
_at_cutoff(
    "recall",
    "Share of the relevant items that are among the first k.",
    lambda groups, k: groups.hits(k) / groups.relevant,
)
_at_cutoff(
    "f1",
    "Harmonic mean of a group's precision and recall at k.",
    lambda groups, k: 2 * groups.hits(k) / (k + groups.relevant),
)
_at_cutoff("hit_rate", "Share of all groups with a relevant item among the first k.", RankedGroups.any_hit)
_at_cutoff("ndcg", "Discounted linear gain of the first k items, over that of the best order.", RankedGroups.ndcg)
_whole_list("ndcg", "Discounted linear gain of all items, over that of the best order.", lambda it: it.ndcg(None))
_whole_list("map", "Mean average precision: precision at each relevant item's rank.", RankedGroups.average_precision)
_whole_list("mrr", "Mean reciprocal rank of the first relevant item.", RankedGroups.reciprocal_rank)


@Metric(
    "no_relevant_rate", RANKING, "Share of groups that have no relevant item.", "lower", effective_rows=effective_groups
)
def no_relevant_rate(context: MetricContext) -> Estimate:
    return share_of_rows(context.require(IS_EMPTY), context.z)
