"""Checked rows as the entries that wait in the inbox.

An entry's `key` and `check` are the two halves of its id's hash. In ranking they are its group's, and `item` tells
the group's rows apart. `latest` is the latest time at which the same content was sent.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.numeric.arrays import Array
from ...core.summary import codec
from ..chunks.buckets import ceiling, floor
from ..ingest.intake import Intake
from ..models.model import LAYOUTS, Model
from .layouts import Layout, shared_labels, widest_payload
from .tables import Table, concat, length, number_rows, row_bytes, take

PREDICTIONS, LABELS = "predictions", "labels"
# For ranking labels that are sent without their group: the group that each id was last in, and those labels.
ALIASES, LOOSE_LABELS = "aliases", "loose_labels"
LISTS = (PREDICTIONS, LABELS, ALIASES, LOOSE_LABELS)

# A round's memory is about ten times its lot.
LOT_BYTES = 16 * 2**20
_BYTES_PER_RECORD = 4 * 2**20
# Ids expire in steps of this share of their wait, so that a lot has one deadline and few are counted apart.
_STEPS_PER_WAIT = 1_000
_ONLY_HELD_IDS = "only_held_ids"


class Lot(NamedTuple):
    entries: dict[str, Table]  # by list
    records: int  # that it takes whole
    rest: bytes | None  # what is left of the next, if it takes a part of that
    time: float  # ids that had expired by then are gone
    deadline: int  # of new ids
    only_held_ids: bool  # whether entries for other ids are to be dropped


def inbox_entries(model: Model, intake: Intake, now: float, only_held_ids: bool) -> list[bytes]:
    """A large batch makes several records, so that a round never has to hold it whole."""
    checked = intake.checked
    good = np.ones(checked.rows.count, bool) if checked.bad is None else ~checked.bad
    if not good.any():
        return []
    tables = {name: table if good.all() else take(table, good) for name, table in _tables(model, intake, now).items()}
    step = max(_BYTES_PER_RECORD // sum(map(row_bytes, tables.values())), 1)
    record = {"arrived": now, "wait": model.settings.label_wait} | tables
    if only_held_ids:
        record[_ONLY_HELD_IDS] = 1
    return [codec.encode(_part(record, slice(start, start + step))) for start in range(0, int(good.sum()), step)]


def read_lot(model: Model, records: Sequence[memoryview], expired_until: float) -> Lot:
    """Of the first rows that share a deadline and fit in a round.

    Ids expire by when rows arrived, not by when they are joined, and never come back if the clock does.
    """
    first = codec.decode(records[0])
    wait, time = first["wait"], max(first["arrived"], expired_until)
    step = max(int(wait) // _STEPS_PER_WAIT, 1)
    step_end, most_rows = floor(time, step) + step, LOT_BYTES // max(widest_payload(model), 1) + 1
    taken, rows, rest = [], 0, None
    for record in map(codec.decode, records):
        if rows == most_rows or record["wait"] != wait or record["arrived"] >= step_end:
            break
        if record.get(_ONLY_HELD_IDS) != first.get(_ONLY_HELD_IDS):
            break
        size, room = max(length(record.get(name, {})) for name in LISTS), most_rows - rows
        if size > room:
            record, rest = _part(record, slice(room)), codec.encode(_part(record, slice(room, None)))
        taken.append(record)
        rows += min(size, room)
    entries = {}
    for name in LISTS:
        tables = [record.get(name, {}) for record in taken]
        entries[name] = table = concat(tables)
        if table:
            table["latest"] = table["time"]
            table["record"] = np.repeat(np.arange(len(tables), dtype=np.int32), list(map(length, tables)))
    return Lot(entries, len(taken) - bool(rest), rest, time, ceiling(step_end + wait, step), _ONLY_HELD_IDS in first)


def _part(record: dict[str, Any], rows: slice) -> dict[str, Any]:
    return record | {name: take(record[name], rows) for name in LISTS if name in record}


def _tables(model: Model, intake: Intake, now: float) -> dict[str, Table]:
    task, rows = intake.checked.task, intake.checked.rows
    times = {"time": np.full(rows.count, now) if rows.times is None else rows.times}
    ids = _made_up(np.arange(rows.count)) if intake.ids is None else intake.ids
    groups = _made_up(rows.groups) if intake.ids is None and rows.groups is not None else intake.group_ids
    keyed = (_keyed(ids) if groups is None else _keyed(groups) | {"item": ids[:, 0].copy()}) | times
    tables = {}
    if intake.has_outputs:
        layout = Layout.of(intake.version, task, rows)
        tables[PREDICTIONS] = keyed | {
            "layout": np.full(rows.count, model.codes(LAYOUTS)[layout.to_json()], np.int32),
            "complete": np.full(rows.count, intake.has_labels),
            "content": layout.pack(model, rows),
        }
        if groups is not None and intake.ids is not None:
            # With equal times the last to arrive stands, whatever the clock does.
            tables[ALIASES] = _keyed(ids) | {"time": np.zeros(rows.count), "content": groups}
    if intake.has_labels:
        is_loose = task.kind == "ranking" and groups is None
        tables[LOOSE_LABELS if is_loose else LABELS] = keyed | {"content": shared_labels(model, task, rows.labels)}
    return tables


def _keyed(hashes: Array) -> Table:
    return {"key": hashes[:, 0].copy(), "check": hashes[:, 1].copy()}


def _made_up(numbers: Array) -> Array:
    """Ids for rows that have none, which a model with a default label must hold all the same."""
    codes = number_rows(numbers)
    return np.random.default_rng().integers(2**64, size=(codes.max() + 1, 2), dtype=np.uint64).take(codes, axis=0)
