"""Tells which buckets' parts have changed, at a fraction of the cost of listing them."""

from collections.abc import Hashable

from .database import Cursor


def by_start(cursor: Cursor, model_id: int, column: str, start: int, end: int) -> dict[int, Hashable]:
    """For each start within the range that has parts, in order. A part never changes, but for losing its segment."""
    sql = """SELECT start, count(*), count(nullif(segment, 0)), max(id), sum(id & 4294967295) FROM parts
        WHERE model_id = ? AND slice_column = ? AND start >= ? AND start < ? GROUP BY start ORDER BY start"""
    return {row[0]: tuple(row[1:]) for row in cursor.rows(sql, model_id, column, start, end)}
