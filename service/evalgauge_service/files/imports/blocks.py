"""A block of a file's rows, checked and ready to be sent."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from evalgauge.columns import Batch

from ...core.numeric.arrays import Array, pick


class Half(IntEnum):
    """What is sent of a row. A row with an id may have only one half so far, as in an export from a LEFT JOIN."""

    WHOLE = 0
    OUTPUTS = 1
    LABEL = 2


_WITH_A_LABEL = ("labels", "ids", "times", "groups")


class Block(NamedTuple):
    batch: Batch
    places: range | Array  # in the file
    halves: Array | None = None  # None: all rows are whole. An invalid row is always whole
    bad: Array | None = None
    groups: Array | None = None  # in ranking: equal within a group, whose rows are together
    is_open: bool = False  # whether the file's last line is in it, and may have been cut short

    @property
    def valid_rows(self) -> int:
        return len(self.places) - (0 if self.bad is None else int(self.bad.sum()))

    def take(self, rows: slice | Array) -> "Block":
        return Block(
            _taken(self.batch, rows),
            self.places[rows] if isinstance(rows, slice) else np.asarray(self.places)[rows],
            pick(self.halves, rows),
            pick(self.bad, rows),
            pick(self.groups, rows),
            self.is_open,
        )


def by_half(batch: Batch, halves: Array | None) -> Iterator[tuple[Array | slice, Batch]]:
    """The batches that the service takes, each with the numbers of its rows."""
    if halves is None:
        yield slice(None), batch
        return
    for half in Half:
        if len(rows := (halves == half).nonzero()[0]):
            columns, slices = _taken(batch, rows)
            if half == Half.OUTPUTS:
                del columns["labels"]
            elif half == Half.LABEL:
                columns, slices = {name: columns[name] for name in _WITH_A_LABEL if name in columns}, {}
            yield rows, Batch(columns, slices)


def _taken(batch: Batch, rows: slice | Array) -> Batch:
    return Batch(*({name: it._replace(values=it.values[rows]) for name, it in side.items()} for side in batch))
