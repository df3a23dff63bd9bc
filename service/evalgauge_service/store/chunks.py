"""The tables of chunks and of roll-ups.

A chunk is the stored summary of some rows of one series in one bucket of time. It never changes. A roll-up is the merge
of some chunks, kept beside them. It serves any query that selects them all.
"""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

from .database import Cursor, delete_exactly, new_id, read_values, with_checksum


class Series(NamedTuple):
    """What a chunk is about, apart from its time. Compaction merges only chunks of one series."""

    slice_column: str  # "" for all rows
    slice_value: str
    version: str
    kind: str


class Chunk(NamedTuple):
    """All that is known of a chunk without reading its summary."""

    id: int
    slice_column: str
    slice_value: str
    version: str
    kind: str
    start: int
    width: int
    row_count: int
    arrived: int
    segment: int  # the segment that it was made from, while that is kept; else 0
    is_raw: int  # 1 if it holds the rows in place of their summary
    size: int

    @property
    def series(self) -> Series:
        return Series(*self[1:5])


class NewChunk(NamedTuple):
    series: Series
    start: int
    width: int
    row_count: int
    arrived: int
    summary: bytes
    segment: int = 0
    is_raw: int = 0


class BucketState(NamedTuple):
    """A few numbers that change whenever one of a bucket's chunks is added, deleted or detached from its segment."""

    chunks: int
    chunks_with_segment: int
    highest_id: int
    id_sum: int


class Rollup(NamedTuple):
    id: int
    series: Series
    start: int
    width: int
    size: int
    members: frozenset[int]


_CHUNK_COLUMNS = ", ".join(Chunk._fields)
_SERIES = ", ".join(Series._fields)


def insert(cursor: Cursor, model_id: int, new: Sequence[NewChunk]) -> None:
    rows = [
        (model_id, new_id(), *series, start, width, rows, arrived, segment, is_raw, len(data), with_checksum(data))
        for series, start, width, rows, arrived, data, segment, is_raw in new
    ]
    cursor.insert("parts", ("model_id", *Chunk._fields, "summary"), rows)


def starting_within(
    cursor: Cursor, model_id: int, column: str, start: int, end: int, values: Sequence[str] | None = None
) -> list[Chunk]:
    sql = f"SELECT {_CHUNK_COLUMNS} FROM parts WHERE model_id = ? AND slice_column = ? AND start >= ? AND start < ?"
    if values is None:
        return list(map(Chunk._make, cursor.rows(sql, model_id, column, start, end)))
    return list(map(Chunk._make, cursor.rows(f"{sql} AND slice_value = ANY(?)", model_id, column, start, end, values)))


def bucket_states(cursor: Cursor, model_id: int, column: str, start: int, end: int) -> dict[int, BucketState]:
    """Returns the state of each bucket in the range, in order of start. This costs far less than listing chunks."""
    sql = """SELECT start, count(*), count(nullif(segment, 0)), max(id), sum(id & 4294967295) FROM parts
        WHERE model_id = ? AND slice_column = ? AND start >= ? AND start < ? GROUP BY start ORDER BY start"""
    return {row[0]: BucketState._make(row[1:]) for row in cursor.rows(sql, model_id, column, start, end)}


def largest_values(cursor: Cursor, model_id: int, column: str, start: int) -> list[str]:
    """Returns the column's values since `start`, those with the most rows first."""
    sql = """SELECT slice_value FROM parts WHERE model_id = ? AND slice_column = ? AND start >= ?
        GROUP BY slice_value ORDER BY sum(row_count) DESC, slice_value"""
    return [value for (value,) in cursor.rows(sql, model_id, column, start)]


def crowded_starts(cursor: Cursor, model_id: int, column: str, start: int, fewest: int) -> list[int]:
    """Returns the buckets from `start` on in which some series has at least `fewest` chunks without a segment."""
    sql = """SELECT DISTINCT start FROM (
        SELECT start FROM parts WHERE model_id = ? AND slice_column = ? AND start >= ? AND segment = 0
        GROUP BY start, width, slice_value, version, kind HAVING count(*) >= ?) AS crowded"""
    return [found for (found,) in cursor.rows(sql, model_id, column, start, fewest)]


def raw_starts(cursor: Cursor, model_id: int, column: str) -> list[int]:
    """Returns the buckets that have a raw chunk."""
    sql = "SELECT DISTINCT start FROM parts WHERE model_id = ? AND slice_column = ? AND is_raw = 1"
    return [found for (found,) in cursor.rows(sql, model_id, column)]


def narrow_starts(cursor: Cursor, model_id: int, column: str, width: int, before: int) -> list[int]:
    """Returns the buckets of this width that start before a time, and have chunks without a segment."""
    sql = """SELECT DISTINCT start FROM parts
        WHERE model_id = ? AND slice_column = ? AND start < ? AND width = ? AND segment = 0"""
    return [found for (found,) in cursor.rows(sql, model_id, column, before, width)]


def first_start(cursor: Cursor, model_id: int, column: str, start: int) -> int | None:
    sql = "SELECT min(start) FROM parts WHERE model_id = ? AND slice_column = ? AND start >= ?"
    found: int | None = cursor.rows(sql, model_id, column, start)[0][0]
    return found


def summaries(cursor: Cursor, model_id: int, ids: Sequence[int]) -> list[memoryview]:
    return read_values(cursor, "parts", "summary", model_id, ids)


def delete(cursor: Cursor, model_id: int, ids: Sequence[int]) -> None:
    delete_exactly(cursor, "parts", model_id, ids)


def delete_before(cursor: Cursor, model_id: int, end: int) -> None:
    cursor.execute("DELETE FROM parts WHERE model_id = ? AND start + width <= ? AND segment = 0", model_id, end)
    cursor.execute("DELETE FROM rollups WHERE model_id = ? AND start < ?", model_id, end)


def rollups_within(cursor: Cursor, model_id: int, column: str, start: int, end: int) -> list[Rollup]:
    sql = f"""SELECT id, {_SERIES}, start, width, size, members FROM rollups
        WHERE model_id = ? AND slice_column = ? AND start >= ? AND start < ?"""
    return [
        Rollup(row[0], Series(*row[1:5]), row[5], row[6], row[7], frozenset(array("q", row[8])))
        for row in cursor.rows(sql, model_id, column, start, end)
    ]


def rollup_summaries(cursor: Cursor, model_id: int, ids: Sequence[int]) -> list[memoryview]:
    return read_values(cursor, "rollups", "summary", model_id, ids)


def insert_rollup(
    cursor: Cursor, model_id: int, series: Series, start: int, width: int, members: Sequence[int], summary: bytes
) -> None:
    ids = array("q", members).tobytes()
    row = (model_id, new_id(), *series, start, width, len(summary), ids, with_checksum(summary))
    cursor.insert("rollups", ("model_id", "id", *Series._fields, "start", "width", "size", "members", "summary"), [row])


def delete_rollups(cursor: Cursor, model_id: int, ids: Sequence[int]) -> None:
    cursor.execute("DELETE FROM rollups WHERE model_id = ? AND id = ANY(?)", model_id, ids)
