"""Turns a checked batch into the entries that the join works on. `join/inbox.py` describes their columns."""

import numpy as np

from ...core.numeric.arrays import Array
from ..join.inbox import ALIASES, LABELS, LOOSE_LABELS, PREDICTIONS
from ..models.model import LAYOUTS, Model
from ..segments.payloads import PayloadLayout, shared_labels
from ..segments.tables import Table, number_rows, take
from .intake import Intake


def entries_of(model: Model, intake: Intake, now: float) -> dict[str, Table]:
    """Returns a table for each of the join's lists that the batch adds to. Skipped rows are left out."""
    bad = intake.checked.bad
    if bad is None:
        return _tables(model, intake, now)
    if bad.all():
        return {}
    return {name: take(table, ~bad) for name, table in _tables(model, intake, now).items()}


def _tables(model: Model, intake: Intake, now: float) -> dict[str, Table]:
    task, rows = intake.checked.task, intake.checked.rows
    times = {"time": np.full(rows.count, now) if rows.times is None else rows.times}
    ids = _made_up(np.arange(rows.count)) if intake.ids is None else intake.ids
    groups = _made_up(rows.groups) if intake.ids is None and rows.groups is not None else intake.group_ids
    keyed = (_keyed(ids) if groups is None else _keyed(groups) | {"item": ids[:, 0].copy()}) | times
    tables = {}
    if intake.has_outputs:
        layout = PayloadLayout.of(intake.version, task, rows)
        tables[PREDICTIONS] = keyed | {
            "layout": np.full(rows.count, model.codes(LAYOUTS)[layout.to_json()], np.int32),
            "complete": np.full(rows.count, intake.has_labels),
            "content": layout.pack(model, rows),
        }
        if groups is not None and intake.ids is not None:
            # With equal times the last to arrive stands, whatever the clock does.
            tables[ALIASES] = _keyed(ids) | {"time": np.zeros(rows.count), "content": groups}
    if intake.has_labels:
        is_loose = task.has_groups and groups is None
        tables[LOOSE_LABELS if is_loose else LABELS] = keyed | {"content": shared_labels(model, task, rows.labels)}
    return tables


def _keyed(hashes: Array) -> Table:
    return {"key": hashes[:, 0].copy(), "check": hashes[:, 1].copy()}


def _made_up(numbers: Array) -> Array:
    """Returns random ids for rows that have none. With a default label, even those rows go through the join."""
    codes = number_rows(numbers)
    return np.random.default_rng().integers(2**64, size=(codes.max() + 1, 2), dtype=np.uint64).take(codes, axis=0)
