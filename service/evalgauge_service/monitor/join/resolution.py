"""Decides which entry stands where several were sent for one id, and pairs predictions with labels.

The entry that *stands* is the one in force. A prediction that came with its label beats one that did not. Then the
later time wins, and then the later arrival.

Tables here have three more columns, which number things within one round:

    entity    an id, or a ranking group
    slot      what one label is for: an id, or an item of a group
    identity  what a newer entry replaces: a slot, and for predictions a version too
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...core.numeric.arrays import Array, order_by_code, run_lengths, run_starts
from ..segments.tables import Table, concat, last_of_each, length, number_rows, positions_of, take, without

NUMBERING = ("entity", "slot", "identity")


class Side(NamedTuple):
    """The predictions, or the labels, that stand for a round's ids before it and after it."""

    before: Table
    after: Table  # `round` is when an entry's content or time last changed
    to_store: Table  # those of `after` that differ from `before` in any way


def resolve(
    stored: Sequence[Table],
    sent: Sequence[Table],
    version_codes: Callable[[Table], Array] | None,
    this_round: int,
    deadline: int,
    renew: bool,
) -> tuple[Side, Side]:
    """Works out what stands before and after this round.

    `stored` and `sent` each have a table of predictions and a table of labels, in order of arrival. With `renew`, a
    sent prediction is kept until `deadline` even if its id is not new.
    """
    sizes = [length(table) for table in stored]
    tables = [concat([old, _stamped(new, this_round)]) for old, new in zip(stored, sent, strict=True)]
    filled = [table for table in tables if table]

    def column(name: str) -> Array:
        return np.concatenate([table[name] for table in filled])

    entities = number_rows(column("key"), column("check"))
    slots = number_rows(entities, column("item")) if "item" in filled[0] else entities
    # An id's entries all expire together, or a label could be counted afresh beside the row that it replaces.
    deadlines = np.zeros(int(entities.max()) + 1, np.uint32)
    np.maximum.at(deadlines, entities, column("deadline"))
    deadlines[deadlines == 0] = deadline
    for table, rows in zip(tables, (slice(length(tables[0])), slice(length(tables[0]), None)), strict=True):
        if table:
            table |= {"entity": entities[rows], "slot": slots[rows], "deadline": deadlines.take(entities[rows])}
            table["identity"] = table["slot"]
    if renew and sent[0]:
        renewed = tables[0]["deadline"][sizes[0] :]
        renewed[renewed < deadline] = deadline
    if tables[0] and version_codes is not None and (versions := version_codes(tables[0])).any():
        tables[0]["identity"] = number_rows(tables[0]["slot"] * (versions.max() + 1) + versions)
    predictions, labels = (_side(table, size, this_round) for table, size in zip(tables, sizes, strict=True))
    return predictions, labels


def partners(entries: Table, others: Table) -> Array:
    """Returns for each entry the row of `others` that has the same slot, or -1."""
    if not (entries and others):
        return np.full(length(entries), -1)
    size = int(max(entries["slot"].max(), others["slot"].max())) + 1
    return positions_of(others["slot"], size).take(entries["slot"])


def _stamped(sent: Table, this_round: int) -> Table:
    size = length(sent)
    sent = without(sent, ["record"])
    return sent and sent | {"round": np.full(size, this_round, np.uint32), "deadline": np.zeros(size, np.uint32)}


def _side(table: Table, stored: int, this_round: int) -> Side:
    """Resolves one table, whose first `stored` rows come from the index."""
    if stored and not (current := last_of_each(table["identity"][:stored])).all():
        table, stored = take(table, np.append(current, np.ones(length(table) - stored, bool))), int(current.sum())
    before = take(table, slice(stored))
    if stored == length(table):
        return Side(before, before, {})
    is_contested = np.bincount(table["identity"]).take(table["identity"]) > 1
    is_new = np.arange(length(table)) >= stored
    if not is_contested.any():
        return Side(before, table, take(table, slice(stored, None)))
    winners, differs = _winners(take(table, is_contested), ~is_new[is_contested], this_round)
    after = concat([take(table, ~is_contested), winners])
    return Side(before, after, concat([take(table, is_new & ~is_contested), take(winners, differs)]))


def _winners(table: Table, is_stored: Array, this_round: int) -> tuple[Table, Array]:
    """Returns the entry that stands for each identity, and whether it differs from the one that was stored.

    The outcome is that of taking the entries one at a time, so it does not matter where a round ends.
    """
    arrival = order_by_code(table["identity"])
    table, is_stored = take(table, arrival), is_stored.take(arrival)
    firsts = run_starts(table["identity"])
    lasts = firsts + run_lengths(firsts, len(arrival)) - 1
    by_precedence = np.lexsort([table[name] for name in ("latest", "complete", "identity") if name in table])
    # The entry that stood once each had arrived.
    standing = by_precedence.take(np.maximum.accumulate(by_precedence.argsort()))
    winners = take(table, standing.take(lasts))

    # Content keeps the earliest of the times that it is sent with while it stands.
    takes_over = np.append(True, ~_same_content(table, standing[1:], standing[:-1]))
    takes_over[firsts] = True
    times = np.where(_same_content(table, slice(None), standing), table["time"], np.inf)
    winners["time"] = np.minimum.reduceat(times, takes_over.nonzero()[0]).take(takes_over.cumsum().take(lasts) - 1)

    def kept(*names: str) -> Array:
        return np.asarray(np.all([table[name].take(firsts) == winners[name] for name in names if name in table], 0))

    is_same = is_stored.take(firsts) & _same_content(table, firsts, standing.take(lasts)) & kept("time", "complete")
    winners["round"] = np.where(is_same, table["round"].take(firsts), this_round).astype(np.uint32)
    return winners, ~(is_same & kept("latest", "deadline"))


def _same_content(table: Table, left: Array | slice, right: Array | slice) -> Array:
    same = table["content"][left] == table["content"][right]
    same = same.all(1) if same.ndim > 1 else same
    return np.asarray(same & (table["layout"][left] == table["layout"][right]) if "layout" in table else same)
