"""The table of roll-ups. A roll-up summarises a range of time as it stood at one sequence number.

It only saves reading the segments and chunks that it was made from, so it can be deleted at any time.
"""

from collections.abc import Sequence
from typing import NamedTuple

from . import blobs
from .database import Cursor


class Rollup(NamedTuple):
    id: int
    kind: str
    grouped_by: str
    version: str  # "" for all versions
    start: int
    width: int
    as_of: int  # it has the rows and the removals whose sequence numbers are no higher
    updates: int  # how often it has been compressed again since it was made afresh
    lost_bits: float  # the precision that subtracting removals has cost
    size: int


_SELECT = f"SELECT {', '.join(Rollup._fields)} FROM rollups WHERE model_id = ?"


def of_model(cursor: Cursor, model_id: int) -> list[Rollup]:
    return list(map(Rollup._make, cursor.rows(_SELECT, model_id)))


def of_subject(cursor: Cursor, model_id: int, kind: str, grouped_by: str, version: str) -> list[Rollup]:
    sql = f"{_SELECT} AND kind = ? AND grouped_by = ? AND version = ?"
    return list(map(Rollup._make, cursor.rows(sql, model_id, kind, grouped_by, version)))


def insert(cursor: Cursor, model_id: int, rollup: Rollup) -> None:
    cursor.insert("rollups", ("model_id", *Rollup._fields), [(model_id, *rollup)])


def delete(cursor: Cursor, model_id: int, ids: Sequence[int]) -> None:
    blobs.delete_owners(cursor, "rollups", model_id, ids)
