"""The table of chunks. A chunk summarises rows of one version in one bucket, which are no longer kept.

It never changes. The chunk of a slice column holds the summaries of all the column's values. A chunk cannot be cut,
so it counts as wholly in any range that has its `start`.
"""

from collections.abc import Sequence
from typing import NamedTuple

from . import blobs
from .database import Cursor
from .progress import UNNUMBERED


class Chunk(NamedTuple):
    """All that is known of a chunk without reading its summary."""

    id: int
    kind: str
    slice_column: str  # "" for all rows
    version: str
    start: int
    width: int
    first_seq: int
    last_seq: int
    row_count: int
    size: int
    written: int  # when its newest rows were written

    @property
    def is_numbered(self) -> bool:
        return self.last_seq != UNNUMBERED


_SELECT = f"SELECT {', '.join(Chunk._fields)} FROM chunks WHERE model_id = ?"
_OF_SERIES = "kind = ? AND slice_column = ?"


def insert(cursor: Cursor, model_id: int, new: Sequence[Chunk]) -> None:
    cursor.insert("chunks", ("model_id", *Chunk._fields), [(model_id, *chunk) for chunk in new])


def delete(cursor: Cursor, model_id: int, ids: Sequence[int]) -> None:
    blobs.delete_owners(cursor, "chunks", model_id, ids)


def kinds_in_use(cursor: Cursor, model_id: int, kinds: Sequence[str]) -> list[str]:
    tests = ", ".join(["EXISTS (SELECT 1 FROM chunks WHERE model_id = ? AND kind = ?)"] * len(kinds))
    found = cursor.rows(f"SELECT {tests}", *[value for kind in kinds for value in (model_id, kind)])[0]
    return [kind for kind, is_used in zip(kinds, found, strict=True) if is_used]


def starting_within(
    cursor: Cursor, model_id: int, kind: str, column: str, start: int, end: int, after_seq: int = -1
) -> list[Chunk]:
    """Returns chunks in order of start."""
    # The sum keeps the planner from choosing the index by sequence number.
    sql = f"{_SELECT} AND {_OF_SERIES} AND start >= ? AND start < ? AND last_seq + 0 > ?"
    return list(map(Chunk._make, cursor.rows(f"{sql} ORDER BY start", model_id, kind, column, start, end, after_seq)))


def across(cursor: Cursor, model_id: int, kind: str, column: str, starts: Sequence[int], time: int) -> list[Chunk]:
    """Returns the chunks that have one of these starts, and end after `time`."""
    sql = f"{_SELECT} AND {_OF_SERIES} AND start = ANY(?) AND start + width > ?"
    return list(map(Chunk._make, cursor.rows(sql, model_id, kind, column, starts, time)))


def unnumbered(cursor: Cursor, model_id: int) -> list[Chunk]:
    return list(map(Chunk._make, cursor.rows(f"{_SELECT} AND last_seq = ?", model_id, UNNUMBERED)))
