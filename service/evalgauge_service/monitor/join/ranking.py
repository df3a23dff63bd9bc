"""The steps of the join that only ranking needs, because its rows are scored in groups.

They find the group of a label that came without one, add the labelled items that the model did not return, and give all
of a group's rows the same time, weight and slices.
"""

import numpy as np

from ...core.numeric.arrays import Array, order_by_code, run_starts
from ..segments.payloads import SCORE_BYTES
from ..segments.tables import Table, concat, length, number_rows, take
from .resolution import partners

_ROUTED_COLUMNS = ("key", "check", "time", "latest", "content", "record")
_LOWEST_SCORE = np.array([-np.inf], "<f8").view(np.uint8)


def routed_labels(stored_aliases: Table, stored_labels: Table, sent_aliases: Table, sent_labels: Table) -> Table:
    """Gives each label that came without a group the group that its id was last in, or else the next that it joins."""
    unrouted = stored_labels and take(stored_labels, partners(stored_labels, stored_aliases) < 0)
    known, labels = _in_arrival_order(stored_aliases, sent_aliases), _in_arrival_order(unrouted, sent_labels)
    if not (known and labels):
        return {}
    found = _as_of(labels, known)
    if not (routed := take(labels, found >= 0)):
        return {}
    aliases_used = take(known, found[found >= 0])
    groups = aliases_used["content"]
    kept = {name: routed[name] for name in ("time", "content", "latest")}
    # A label that came first joins its group when that comes.
    kept["record"] = np.maximum(routed["record"], aliases_used["record"])
    return {"key": groups[:, 0], "check": groups[:, 1], "item": routed["key"]} | kept


def item_keys(predictions: Table) -> Array:
    """Returns the keys that tell ranking items apart. The item with the least key leads its group."""
    keys: Array = predictions["key"] + predictions["check"] + predictions["item"]
    return keys


def unreturned_items(predictions: Table, labels: Table, groups: Array, is_absent: Array) -> tuple[Table, Array]:
    """Makes a prediction of -inf for each labelled item that a version left out of a group that it answered.

    `groups` numbers each version's answer to each group, and the new predictions are returned with their numbers. They
    are made afresh in every round and never enter the index, so a real prediction that comes later replaces them.
    """
    if not labels:
        return {}, groups[:0]
    entities = predictions["entity"]
    size = int(max(entities.max(), labels["entity"].max())) + 1
    label_counts = np.bincount(labels["entity"], minlength=size)
    matched = np.bincount(groups, partners(predictions, labels) >= 0).take(groups)
    lacks_items = matched < label_counts.take(entities)
    members = (lacks_items & ~is_absent).nonzero()[0]
    if not len(members):
        return {}, groups[:0]
    # Each takes its weight and slices from the item that leads its group in `as_whole_groups`.
    keys = item_keys(predictions).take(members)
    members = members.take(np.lexsort((keys, groups.take(members))))
    leaders = members.take(run_starts(groups.take(members)))

    # Every leader with every label of its group, less the pairs that have a prediction.
    counts, firsts = (it.take(entities.take(leaders)) for it in (label_counts, label_counts.cumsum() - label_counts))
    positions = np.repeat(firsts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
    leaders, labelled = leaders.repeat(counts), order_by_code(labels["entity"]).take(positions)
    slots = int(max(predictions["slot"].max(), labels["slot"].max())) + 1
    pairs = groups.take(leaders) * slots + labels["slot"].take(labelled)
    is_unreturned = ~np.isin(pairs, groups * slots + predictions["slot"])
    leaders, labelled = leaders[is_unreturned], labelled[is_unreturned]
    items = take(predictions, leaders) | {name: labels[name].take(labelled) for name in ("item", "slot")}
    items["content"][:, :SCORE_BYTES] = _LOWEST_SCORE
    return items, groups.take(leaders)


def in_answered_groups(labels: Table, predictions: Table) -> Array:
    """Marks the labels that count in some version's answer to their group, whether or not it returned their item."""
    size = int(max(predictions["entity"].max(), labels["entity"].max())) + 1
    is_answered: Array = np.bincount(predictions["entity"], minlength=size) > 0
    return is_answered.take(labels["entity"])


def as_whole_groups(rows: Table, groups: Array, is_absent: Array) -> Table:
    """Gives all rows of a ranking group one time, one round, and the weight and slices of its leading item.

    Items of weight 0 are absent, and are set apart from the rest.
    """
    sets = 2 * groups + is_absent
    is_leader = rows["key"] == _over(sets, np.minimum, rows["key"])
    leaders = _over(sets, np.maximum, np.arange(length(rows)) * is_leader)
    content = rows["content"].take(leaders, axis=0)
    content[:, :SCORE_BYTES] = rows["content"][:, :SCORE_BYTES]
    reducers = {"time": np.minimum, "completed": np.maximum, "defaulted": np.minimum}
    shared = {name: _over(sets, reduce, rows[name]) for name, reduce in reducers.items()}
    shared["round"] = _over(groups, np.maximum, rows["round"])
    return rows | shared | {"content": content, "layout": rows["layout"].take(leaders)}


def _in_arrival_order(stored: Table, sent: Table) -> Table:
    """Joins two tables. The stored entries count as having come before any record of this round."""
    stored = stored and stored | {"record": np.full(length(stored), -1, np.int32)}
    return concat([table and {name: table[name] for name in _ROUTED_COLUMNS} for table in (stored, sent)])


def _as_of(entries: Table, others: Table) -> Array:
    """Finds for each entry the row of `others` with its id that arrived last before it, or else first after it.

    It gives -1 where there is none.
    """
    both = concat([{name: table[name] for name in ("key", "check", "record")} for table in (entries, others)])
    entities, size = number_rows(both["key"], both["check"]), length(entries)
    ranks = entities * (int(both["record"].max()) + 2) + both["record"] + 1
    order = ranks[size:].argsort(kind="stable")
    following = ranks[size:].take(order).searchsorted(ranks[:size], "right")
    found = np.full(size, -1)
    for neighbour in (order.take(following, mode="clip"), order.take(following - 1, mode="clip")):
        found = np.where(entities[size:].take(neighbour) == entities[:size], neighbour, found)
    return found


def _over(groups: Array, reduce: np.ufunc, values: Array) -> Array:
    """Returns for each row the reduction of its group's values."""
    reduced = np.empty(int(groups.max()) + 1, values.dtype)
    reduced[groups] = values
    reduce.at(reduced, groups, values)
    return reduced.take(groups)
