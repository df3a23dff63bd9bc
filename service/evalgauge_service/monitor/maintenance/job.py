"""What a maintenance job is given: one model, to read and to change."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ...store import Database, ModelGone
from ...store.chunks import Chunk
from ...store.segments import Segment
from ..models.catalog import Catalog
from ..models.model import Model
from ..segments.tables import Table, concat
from ..summaries.change import Change
from ..summaries.contents import Contents

# Summarising or purging rows that a cached summary has only some of would put that out of use. The gauges' summaries
# have all rows of this age.
SETTLED_AFTER = 15


class Job(NamedTuple):
    database: Database
    catalog: Catalog
    model: Model  # as it was when the job began
    clock: Callable[[], float]

    @contextmanager
    def contents(self) -> Iterator[Contents]:
        """Opens a snapshot. Do not yield within it."""
        with self.database.read() as cursor:
            if (model := self.catalog.load(cursor, self.model.name)).id != self.model.id:
                raise ModelGone
            yield Contents(cursor, model)

    def segments(self) -> dict[str, list[Segment]]:
        """Lists the model's segments by kind."""
        with self.contents() as contents:
            return contents.all_segments

    def take_rows(self, segments: Sequence[Segment]) -> tuple[Change, Table]:
        """Starts a change that replaces these segments, and returns their rows."""
        with self.contents() as contents:
            change = self.change(contents.model)
            change.replace(segments)
            return change, concat(list(map(with_seq, segments, contents.rows(segments))))

    def change(self, model: Model) -> Change:
        return Change(self.database.write, model, self.clock())

    def commit(self, change: Change) -> None:
        self.database.write(change.commit)

    def is_settled(self, stored: Segment | Chunk) -> bool:
        # The difference is negative if the clock has stepped back.
        return stored.is_numbered and abs(self.clock() - stored.written) >= SETTLED_AFTER


def with_seq(segment: Segment, rows: Table) -> Table:
    """Gives each row its sequence number, so that it keeps it in another segment."""
    if "seq" in rows or not segment.is_numbered:
        return rows
    return rows | {"seq": np.full(segment.row_count, segment.last_seq, np.int64)}
