"""The checked rows that wait in a spool. A block is a `Batch`, with each row's line, validity and completeness."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from evalgauge.columns import PREDICTION_COLUMNS, Batch

from ...core.numeric.arrays import Array, pick


class Completeness(IntEnum):
    """What is sent of a row. One with an id may lack its label or its outputs, as in an export from a LEFT JOIN."""

    COMPLETE = 0
    OUTPUTS_ONLY = 1
    LABEL_ONLY = 2


class Block(NamedTuple):
    batch: Batch
    lines: range | Array  # each row's `LINE` in the file
    completeness: Array | None = None  # None if all rows are complete. An invalid row counts as complete
    bad: Array | None = None  # None if all rows are valid
    groups: Array | None = None  # in ranking, a rising number that is equal within a group
    is_open: bool = False  # whether it has the file's last line, and that may have been cut short

    @property
    def valid_rows(self) -> int:
        return len(self.lines) - (0 if self.bad is None else int(self.bad.sum()))

    def take(self, rows: slice | Array) -> "Block":
        return Block(
            _take(self.batch, rows),
            self.lines[rows] if isinstance(rows, slice) else np.asarray(self.lines)[rows],
            pick(self.completeness, rows),
            pick(self.bad, rows),
            pick(self.groups, rows),
            self.is_open,
        )


class CheckedBlock(NamedTuple):
    """A block, with what the checks found out about its rows."""

    block: Block
    hashes: Array
    ids: Array  # a hash for each row that is sent with an id. In ranking it covers the group too
    measurements: Array  # a few of the block's numeric outputs or times, if it has any
    faults: list[str]


def split_by_completeness(batch: Batch, completeness: Array | None) -> Iterator[tuple[Array | slice, Batch]]:
    """Yields batches whose rows all have the same columns, as the service requires, each with its rows' indexes."""
    if completeness is None:
        yield slice(None), batch
        return
    for kind in Completeness:
        if len(rows := np.flatnonzero(completeness == kind)):
            columns, slices = _take(batch, rows)
            if kind == Completeness.OUTPUTS_ONLY:
                del columns["labels"]
            elif kind == Completeness.LABEL_ONLY:
                columns, slices = {name: each for name, each in columns.items() if name not in PREDICTION_COLUMNS}, {}
            yield rows, Batch(columns, slices)


def _take(batch: Batch, rows: slice | Array) -> Batch:
    return Batch(*({name: each._replace(values=each.values[rows]) for name, each in side.items()} for side in batch))
