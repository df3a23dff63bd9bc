"""Checks a file's rows with the server's own code, so that a bad one is found before any is sent."""

import time
from typing import NamedTuple

import numpy as np
import polars as pl

from evalgauge.columns import OUTPUT_COLUMNS, Batch
from evalgauge.data.batch import make_batch
from evalgauge.data.wire import narrowed
from evalgauge.errors import InvalidInput
from evalgauge.v1 import service_pb2

from ...api.errors import public_error
from ...api.messages.requests import task_from
from ...core.errors import Refusal
from ...core.numeric.arrays import Array
from ...monitor.ingest.intake import Intake, take_in
from ...monitor.models.model import DefaultLabel, Model, Settings
from ..decoding.cells import all_empty
from ..decoding.decoder import Decoder
from ..formats.table import LINE
from ..spec import Columns
from .batching import GROUP
from .blocks import Block, CheckedBlock, Completeness, split_by_completeness
from .hashing import SKIPPED_ROW, row_hashes

MOST_FAULTS = 5
"""How many faults are reported of the rows that are skipped."""
_ROWS_MEASURED = 100


class _Call(NamedTuple):
    """Those of a block's rows that go in one call."""

    rows: Array | slice  # their indexes in the block
    batch: Batch
    intake: Intake


class BlockChecker:
    def __init__(self, decoder: Decoder, columns: Columns, model: service_pb2.Model) -> None:
        self._decoder, self._columns, self._model = decoder, columns, _model_for_checks(model)

    def check(self, rows: pl.DataFrame, version: str, seed: int) -> CheckedBlock:
        """Hashes the rows and marks the invalid ones. It raises only for what is wrong with a whole column."""
        with self._decoder.located_errors(rows):
            batch = narrowed(make_batch(**self._decoder.arguments(rows)))
            completeness, calls = self._check_batch(rows, batch, version)

        hashes, bad = np.full(rows.height, SKIPPED_ROW), np.zeros(rows.height, bool)
        ids = np.zeros(rows.height if self._columns["ids"] else 0, np.uint64)
        faults, measurements = [], np.empty(0)
        for index, sent, intake in calls:
            hashes[index] = row_hashes(intake, sent, seed)
            if intake.checked.bad is not None:
                bad[index] = intake.checked.bad
            if intake.ids is not None:
                ids[index] = intake.ids[:, 0] ^ (0 if intake.group_ids is None else intake.group_ids[:, 1])
            if not len(measurements):
                measurements = self._measurements(intake)
            for fault in intake.checked.faults[:MOST_FAULTS]:
                faults.append(str(self._decoder.locate_fault(rows[index], fault)))

        groups = rows[GROUP].to_numpy() if GROUP in rows.columns else None
        if completeness is not None:
            if groups is not None:
                bad = np.isin(groups, groups[bad])  # A group is left out whole, whichever call its bad row is in.
            completeness[bad] = Completeness.COMPLETE
        if faults:
            hashes[bad] = SKIPPED_ROW
            ids = ids[~bad] if len(ids) else ids
        block = Block(batch, _compact(rows[LINE]), completeness, bad if faults else None, groups)
        return CheckedBlock(block, hashes, ids, measurements, faults)

    def _check_batch(self, rows: pl.DataFrame, batch: Batch, version: str) -> tuple[Array | None, list[_Call]]:
        """Checks the rows, and returns each one's `Completeness` (None for all complete) and the calls that they need.

        A row with an id that is invalid only for lack of its label, or of its outputs, is sent without them.
        """
        labels, outputs = self._columns["labels"], self._columns.with_role("output")
        if not (self._columns["ids"] and labels and outputs):
            return None, self._calls(batch, None, version)
        try:
            calls = self._calls(batch, None, version)
            if (bad := calls[0].intake.checked.bad) is None:
                return None, calls
        except InvalidInput:
            bad = np.ones(rows.height, bool)  # A column of lists has no width while all its cells are empty.
        completeness = np.full(rows.height, Completeness.COMPLETE, np.int8)
        completeness[bad & all_empty(rows, outputs).to_numpy()] = Completeness.LABEL_ONLY
        completeness[bad & all_empty(rows, labels).to_numpy()] = Completeness.OUTPUTS_ONLY
        return completeness, self._calls(batch, completeness, version)

    def _calls(self, batch: Batch, completeness: Array | None, version: str) -> list[_Call]:
        try:
            return [
                _Call(index, sent, take_in(self._model, version, sent, True, time.time()))
                for index, sent in split_by_completeness(batch, completeness)
            ]
        except Refusal as refusal:
            raise public_error(refusal) from None

    def _measurements(self, intake: Intake) -> Array:
        """Returns the first rows' numeric outputs, and their times within the hour unless all are on the hour."""
        columns = intake.checked.rows.columns()
        numeric = [name for name in OUTPUT_COLUMNS if name in columns and self._decoder.is_numeric(name)]
        found = [columns[name][:_ROWS_MEASURED].ravel() for name in numeric]
        if "times" in columns and (within_hour := columns["times"][:_ROWS_MEASURED] % 3600).any():
            found.append(within_hour)
        return np.concatenate(found) if found else np.empty(0)


def _model_for_checks(message: service_pb2.Model) -> Model:
    """Rebuilds as much of the server's model as checking a batch needs."""
    task = task_from(message.task)
    versions = {each.name: task_from(each.task) if each.HasField("task") else None for each in message.versions}
    classes = dict.fromkeys(name for each in (task, *versions.values()) if each for name in each.class_names)
    default = DefaultLabel(message.default_label.label, 0) if message.HasField("default_label") else None
    return Model(0, message.name, 0, Settings(task, 0, tuple(classes), default_label=default), versions, {}, {})


def _compact(lines: pl.Series) -> range | Array:
    """Consecutive lines become a range, which takes no room in the spool."""
    first, last = lines[0], lines[-1]
    return range(first, last + 1) if last - first + 1 == len(lines) and lines.is_sorted() else lines.to_numpy()
