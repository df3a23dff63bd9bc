"""What only the join of ranking groups needs."""

import numpy as np

from ...core.arrays import Array
from .layouts import SCORE_BYTES
from .resolution import partners
from .tables import Table, concat, length, number_rows, take

_ROUTED_COLUMNS = ("key", "check", "time", "latest", "content", "record")


def routed_labels(held_aliases: Table, held_labels: Table, sent_aliases: Table, sent_labels: Table) -> Table:
    """Labels that came without a group, keyed by the group that their id had when they arrived."""
    unrouted = held_labels and take(held_labels, partners(held_labels, held_aliases) < 0)
    known, labels = _in_arrival_order(held_aliases, sent_aliases), _in_arrival_order(unrouted, sent_labels)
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


def as_whole_groups(rows: Table, groups: Array, is_absent: Array) -> Table:
    """A ranking group is filed as one: at one time, in one round, and with the weight and slices of one item.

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


def _in_arrival_order(held: Table, sent: Table) -> Table:
    """What was held came before any record of this round."""
    held = held and held | {"record": np.full(length(held), -1, np.int32)}
    return concat([table and {name: table[name] for name in _ROUTED_COLUMNS} for table in (held, sent)])


def _as_of(entries: Table, others: Table) -> Array:
    """For each entry, the row of `others` with its id that arrived last before it, or else first after it, or -1."""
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
    """For each row, the reduction of its group's values."""
    reduced = np.empty(int(groups.max()) + 1, values.dtype)
    reduced[groups] = values
    reduce.at(reduced, groups, values)
    return reduced.take(groups)
