"""Checked rows as the entries that wait in the inbox.

An entry's `key` and `check` are the two halves of its id's hash. In ranking they are its group's, and `item` tells
the group's rows apart. `latest` is the latest time at which the same content was sent.
"""

import secrets
from collections.abc import Sequence

import numpy as np

from ...core import codec
from ...core.arrays import Array
from ..intake import Intake
from ..model import LAYOUTS, Model
from .layouts import Layout, shared_labels
from .tables import Table, concat, length, row_bytes, take

PREDICTIONS, LABELS = "predictions", "labels"
# For ranking labels that are sent without their group: the group that each id was last in, and those labels.
ALIASES, LOOSE_LABELS = "aliases", "loose_labels"
LISTS = (PREDICTIONS, LABELS, ALIASES, LOOSE_LABELS)

_BYTES_PER_RECORD = 4 * 2**20


def inbox_entries(model: Model, intake: Intake, now: float) -> list[bytes]:
    """A large batch makes several records, so that a round never has to hold it whole."""
    checked = intake.checked
    good = np.ones(checked.rows.count, bool) if checked.bad is None else ~checked.bad
    if not good.any():
        return []
    tables = {name: table if good.all() else take(table, good) for name, table in _tables(model, intake, now).items()}
    step = max(_BYTES_PER_RECORD // sum(map(row_bytes, tables.values())), 1)
    return [
        codec.encode(
            {"arrived": now} | {name: take(table, slice(start, start + step)) for name, table in tables.items()}
        )
        for start in range(0, int(good.sum()), step)
    ]


def read_lot(records: Sequence[memoryview], longest: float) -> tuple[dict[str, Table], int, float, float]:
    """The entries of the first records that arrived within `longest` seconds, their number, and the times between
    which they arrived.
    """
    decoded = [codec.decode(record) for record in records]
    times = np.array([record["arrived"] for record in decoded])
    count = int(np.append(np.abs(times - times[0]) > longest, True).argmax())
    lot = {}
    for name in LISTS:
        tables = [record.get(name, {}) for record in decoded[:count]]
        lot[name] = table = concat(tables)
        if table:
            table["latest"] = table["time"]
            table["record"] = np.repeat(np.arange(count, dtype=np.int32), list(map(length, tables)))
    return lot, count, float(times[:count].min()), float(times[:count].max())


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
            tables[ALIASES] = _keyed(ids) | {"time": np.full(rows.count, now), "content": groups}
    if intake.has_labels:
        is_loose = task.kind == "ranking" and groups is None
        tables[LOOSE_LABELS if is_loose else LABELS] = keyed | {"content": shared_labels(model, task, rows.labels)}
    return tables


def _keyed(hashes: Array) -> Table:
    return {"key": hashes[:, 0].copy(), "check": hashes[:, 1].copy()}


def _made_up(numbers: Array) -> Array:
    """Ids for rows that have none, which a model with a default label must hold all the same."""
    salt = np.frombuffer(secrets.token_bytes(16), "<u8")
    ids: Array = numbers.astype(np.uint64)[:, None] * np.uint64(0x9E3779B97F4A7C15) + salt
    return ids
