"""Checks a file's rows as the server will, so that a bad one is found before any is sent."""

import time
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from evalgauge.columns import Batch
from evalgauge.data.batch import make_batch
from evalgauge.data.wire import narrowed
from evalgauge.errors import InvalidInput
from evalgauge.v1 import service_pb2

from ...api.errors import public_error
from ...api.local import service_batch
from ...api.messages.requests import task_from
from ...core.errors import Refusal
from ...core.numeric.arrays import Array
from ...monitor.ingest.intake import Intake, take_in
from ...monitor.models.model import DefaultLabel, Model, Settings
from ..decoding.cells import is_empty, trimmed
from ..decoding.rows import Rows
from ..formats.headers import PLACE
from ..spec import Columns
from .batching import GROUP
from .blocks import Block, Half, by_half
from .hashing import LEFT_OUT, row_hashes

# How R, databases and Python write an empty cell.
_NULL_WORDS = ("NA", "NULL", "null", "\\N", "None", "NaN", "nan", "<NA>")
_MOST_FAULTS = 5
_Piece: TypeAlias = tuple[
    Array | slice, Batch, Intake
]  # the numbers of some rows, those rows, and the same once checked


class CheckedBlock(NamedTuple):
    block: Block
    hashes: Array
    ids: Array  # a hash for each row that is sent with an id. In ranking it covers the group too
    measurements: Array  # a few of its scores, numeric predictions or times, if it has any
    faults: list[str]


class Checker:
    def __init__(self, file: Rows, columns: Columns, model: service_pb2.Model) -> None:
        self._file, self._columns, self._model = file, columns, _running_model(model)

    def check(self, rows: pl.DataFrame, version: str, seed: int) -> CheckedBlock:
        """Marks the invalid rows. It raises only for what is wrong with a whole column."""
        with self._file.located_errors(rows):
            batch = narrowed(make_batch(**self._file.arguments(rows)))
            halves, pieces = self._checked_halves(rows, batch, version)

        hashes, bad = np.full(rows.height, LEFT_OUT), np.zeros(rows.height, bool)
        ids, faults, measurements = np.zeros(rows.height if self._columns.ids else 0, np.uint64), [], np.empty(0)
        for own, piece, intake in pieces:
            hashes[own] = row_hashes(intake, service_batch(piece), seed)
            bad[own] = False if intake.checked.bad is None else intake.checked.bad
            if intake.ids is not None:
                ids[own] = intake.ids[:, 0] ^ (0 if intake.group_ids is None else intake.group_ids[:, 1])
            measurements = measurements if len(measurements) else _measurements(intake)
            faults += [self._file.describe(rows[own], *fault) for fault in intake.checked.faults[:_MOST_FAULTS]]

        groups = rows[GROUP].to_numpy() if GROUP in rows.columns else None
        if halves is not None:
            if groups is not None:
                bad = np.isin(groups, groups[bad])  # a group is left out whole, whichever half is bad
            halves[bad] = Half.WHOLE
        if faults:
            hashes[bad] = LEFT_OUT
            ids = ids[~bad] if len(ids) else ids
        block = Block(batch, _places(rows[PLACE]), halves, bad if faults else None, groups)
        return CheckedBlock(block, hashes, ids, measurements, faults)

    def _pieces(self, batch: Batch, halves: Array | None, version: str) -> list[_Piece]:
        try:
            return [
                (numbers, piece, take_in(self._model, version, service_batch(piece), True, time.time()))
                for numbers, piece in by_half(batch, halves)
            ]
        except Refusal as refusal:
            raise public_error(refusal) from None

    def _checked_halves(self, rows: pl.DataFrame, batch: Batch, version: str) -> tuple[Array | None, list[_Piece]]:
        """Rows with ids that are invalid only for lack of one half can wait for it."""
        columns = self._columns
        if not (columns.ids and columns.labels and columns.outputs):
            return None, self._pieces(batch, None, version)
        try:
            pieces = self._pieces(batch, None, version)
            if (bad := pieces[0][2].checked.bad) is None:
                return None, pieces
        except InvalidInput:
            bad = np.ones(rows.height, bool)  # a column of lists has no width while all its cells are empty
        halves = np.full(rows.height, Half.WHOLE, np.int8)
        halves[bad & self.are_empty(rows, columns.outputs)] = Half.LABEL
        halves[bad & self.are_empty(rows, columns.labels)] = Half.OUTPUTS
        return halves, self._pieces(batch, halves, version)

    def are_empty(self, rows: pl.DataFrame, names: tuple[str, ...]) -> Array:
        """For each row, whether all these cells are."""
        null_words = [word for word in _NULL_WORDS if word not in self._model.settings.classes]
        empty = np.ones(rows.height, bool)
        for name in names:
            cells = rows[name]
            if cells.dtype == pl.String:
                distinct = cells.unique()
                blanks = distinct.filter(trimmed(distinct).is_in(null_words).fill_null(True))
                cells = cells.replace(blanks, None)
            empty &= is_empty(cells).to_numpy()
        return empty


def _running_model(message: service_pb2.Model) -> Model:
    """With as much as checking a batch needs."""
    task = task_from(message.task)
    versions = {it.name: task_from(it.task) if it.HasField("task") else None for it in message.versions}
    classes = dict.fromkeys(name for own in (task, *versions.values()) if own for name in own.class_names)
    default = DefaultLabel(message.default_label.label, 0) if message.HasField("default_label") else None
    return Model(0, message.name, 0, Settings(task, 0, tuple(classes), default_label=default), versions, {}, {})


def _measurements(intake: Intake) -> Array:
    rows = intake.checked.rows
    numeric = rows.predictions if intake.checked.task.kind == "regression" else None
    found = [values[:100].ravel() for values in (rows.scores, rows.confidences, numeric) if values is not None]
    if rows.times is not None and (within_hour := rows.times[:100] % 3600).any():
        found.append(within_hour)
    return np.concatenate(found) if found else np.empty(0)


def _places(places: pl.Series) -> range | Array:
    """A range takes no room in the spool."""
    first, last = places[0], places[-1]
    return range(first, last + 1) if last - first + 1 == len(places) and places.is_sorted() else places.to_numpy()
