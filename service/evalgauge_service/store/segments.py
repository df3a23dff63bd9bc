"""The table of segments. A segment holds rows, of any versions and times. It never changes."""

from collections.abc import Sequence
from typing import NamedTuple

from . import blobs
from .database import Cursor
from .progress import UNNUMBERED


class Segment(NamedTuple):
    """All that is known of a segment without reading its rows. Each `first` and `last` is a bound on them.

    A segment without rows is a *purge mark*. It says that rows within its bounds were dropped with their removals.
    """

    id: int
    kind: str
    is_removal: int  # 1 if each of its rows takes back an equal row of another segment
    first_time: float
    last_time: float
    first_completed: float
    last_completed: float
    first_seq: int
    last_seq: int
    deadline: int  # when the last of its ids expires; 0 for rows without ids
    layouts: str  # the codes of its rows' payload layouts, with spaces between
    row_count: int
    size: int  # in memory
    stored_size: int
    level: int  # how often its rows have been sorted together with those of segments that overlapped it
    written: int  # when its newest rows were written
    width_class: int  # only segments of one class share a table, where all rows are padded to the widest

    @property
    def is_mark(self) -> bool:
        return not self.row_count

    @property
    def is_addition(self) -> bool:
        return not (self.is_mark or self.is_removal)

    @property
    def is_numbered(self) -> bool:
        return self.last_seq != UNNUMBERED


def of_model(cursor: Cursor, model_id: int) -> list[Segment]:
    sql = f"SELECT {', '.join(Segment._fields)} FROM segments WHERE model_id = ? ORDER BY id"
    return list(map(Segment._make, cursor.rows(sql, model_id)))


def insert(cursor: Cursor, model_id: int, new: Sequence[Segment]) -> None:
    cursor.insert("segments", ("model_id", *Segment._fields), [(model_id, *segment) for segment in new])


def delete(cursor: Cursor, model_id: int, ids: Sequence[int]) -> None:
    blobs.delete_owners(cursor, "segments", model_id, ids)
