"""The join's tables: the inbox, the index by id, the segments, and the counts of waiting rows."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from .database import Cursor, Superseded, delete_exactly, new_id, read_values, verified, with_checksum

PageTable: TypeAlias = Literal["key_pages", "entry_pages"]
_PAGE_TABLES: tuple[PageTable, ...] = ("key_pages", "entry_pages")
# A segment is in use while it has chunks. The others wait to be put in use, or to be deleted.
_SEGMENT_IN_USE = """EXISTS (
    SELECT 1 FROM parts WHERE parts.model_id = segments.model_id AND segment <> 0 AND segment = segments.id)"""


class IndexRun(NamedTuple):
    """A sorted run of the index: entries in order of key, on pages that are numbered by the key's top `bits`."""

    id: int
    list: str
    position: int  # a later run's entries replace an earlier one's
    bits: int
    row_count: int
    deadline: int
    columns: str


class Segment(NamedTuple):
    """Joined rows of one version in one bucket, which are kept so that their chunks can be made again."""

    id: int
    version: str
    kind: str
    start: int
    width: int
    first_time: float
    last_time: float
    first_round: int
    last_round: int
    deadline: int
    arrived: int
    size: int


def post(cursor: Cursor, model_id: int, records: Sequence[bytes]) -> None:
    """Adds records to the inbox."""
    rows = [(model_id, new_id(), len(record), with_checksum(record)) for record in records]
    cursor.insert("inbox", ("model_id", "id", "size", "entries"), rows)


def inbox(cursor: Cursor, model_id: int) -> list[tuple[int, int]]:
    """Returns the id and the size of each record, in order of arrival."""
    return cursor.rows("SELECT id, size FROM inbox WHERE model_id = ? ORDER BY id", model_id)


def inbox_entries(cursor: Cursor, model_id: int, ids: Sequence[int]) -> list[memoryview]:
    return read_values(cursor, "inbox", "entries", model_id, ids)


def shorten(cursor: Cursor, model_id: int, record_id: int, rest: bytes) -> None:
    """Replaces a record by the rows that a round left of it. It keeps its position in the inbox."""
    sql = "UPDATE inbox SET size = ?, entries = ? WHERE model_id = ? AND id = ?"
    cursor.execute(sql, len(rest), with_checksum(rest), model_id, record_id)


def clear_inbox(cursor: Cursor, model_id: int, ids: Sequence[int]) -> None:
    delete_exactly(cursor, "inbox", model_id, ids)


def last_round(cursor: Cursor, model_id: int) -> tuple[int, float]:
    """Returns the number of the last round, and the time up to which ids had expired by then."""
    rows = cursor.rows("SELECT round, time FROM join_rounds WHERE model_id = ?", model_id)
    return rows[0] if rows else (0, 0.0)


def end_round(cursor: Cursor, model_id: int, number: int, time: float) -> None:
    """Fails unless this round follows the last, so that a replica which lost its lock cannot write."""
    sql = """INSERT INTO join_rounds VALUES (?, ?, ?) ON CONFLICT (model_id)
        DO UPDATE SET round = excluded.round, time = excluded.time WHERE join_rounds.round = excluded.round - 1"""
    if not cursor.execute(sql, model_id, number, time):
        raise Superseded


def runs(cursor: Cursor, model_id: int) -> list[IndexRun]:
    """Returns the index runs, earliest first."""
    sql = f"SELECT {', '.join(IndexRun._fields)} FROM runs WHERE model_id = ? ORDER BY position"
    return list(map(IndexRun._make, cursor.rows(sql, model_id)))


def insert_run(cursor: Cursor, model_id: int, run: IndexRun) -> None:
    cursor.insert("runs", ("model_id", *IndexRun._fields), [(model_id, *run)])


def delete_runs(cursor: Cursor, model_id: int, ids: Sequence[int]) -> None:
    """Takes index runs out of use. Their pages are left to `delete_pages`, which can take its time."""
    delete_exactly(cursor, "runs", model_id, ids)


def insert_pages(cursor: Cursor, table: PageTable, model_id: int, run: int, pages: Mapping[int, bytes]) -> None:
    rows = [(model_id, run, page, with_checksum(data)) for page, data in pages.items()]
    cursor.insert(table, ("model_id", "run", "page", "data"), rows)


def pages(cursor: Cursor, table: PageTable, model_id: int, run: int, numbers: Sequence[int]) -> list[memoryview]:
    """Returns the pages with these numbers, in order. A page without entries does not exist."""
    sql = f"SELECT data FROM {table} WHERE model_id = ? AND run = ? AND page = ANY(?) ORDER BY page"
    return [verified(data) for (data,) in cursor.rows(sql, model_id, run, numbers)]


def count_pages(cursor: Cursor, model_id: int, run: int) -> int:
    return int(cursor.rows("SELECT count(*) FROM key_pages WHERE model_id = ? AND run = ?", model_id, run)[0][0])


def abandoned_runs(cursor: Cursor, model_id: int) -> list[int]:
    """Returns the index runs that have pages but are not in use: replaced ones, and ones that were cut short."""
    sql = """SELECT DISTINCT run FROM key_pages
        WHERE model_id = ? AND run NOT IN (SELECT id FROM runs WHERE model_id = ?)"""
    return [run for (run,) in cursor.rows(sql, model_id, model_id)]


def delete_pages(cursor: Cursor, model_id: int, run: int, most: int) -> bool:
    """Deletes some pages of a run that is not in use, and says whether there were any."""
    sql = """SELECT page FROM key_pages WHERE model_id = ? AND run = ?
        AND run NOT IN (SELECT id FROM runs WHERE model_id = ?) ORDER BY page LIMIT ?"""
    numbers = [page for (page,) in cursor.rows(sql, model_id, run, model_id, most)]
    for table in _PAGE_TABLES if numbers else ():
        cursor.execute(f"DELETE FROM {table} WHERE model_id = ? AND run = ? AND page = ANY(?)", model_id, run, numbers)
    return bool(numbers)


def segments(cursor: Cursor, model_id: int, start: int = -(2**62), end: int = 2**62) -> list[Segment]:
    """Returns the segments in use whose buckets start within the range."""
    sql = f"""SELECT {", ".join(Segment._fields)} FROM segments
        WHERE model_id = ? AND start >= ? AND start < ? AND {_SEGMENT_IN_USE}"""
    return list(map(Segment._make, cursor.rows(sql, model_id, start, end)))


def unused_segments(cursor: Cursor, model_id: int) -> list[int]:
    sql = f"SELECT id FROM segments WHERE model_id = ? AND NOT {_SEGMENT_IN_USE}"
    return [segment for (segment,) in cursor.rows(sql, model_id)]


def segment_entries(cursor: Cursor, model_id: int, ids: Sequence[int]) -> list[memoryview]:
    return read_values(cursor, "segments", "entries", model_id, ids)


def insert_segments(cursor: Cursor, model_id: int, entries: Mapping[Segment, bytes]) -> None:
    rows = [(model_id, *segment, with_checksum(data)) for segment, data in entries.items()]
    cursor.insert("segments", ("model_id", *Segment._fields, "entries"), rows)


def retire_segments(cursor: Cursor, model_id: int, ids: Sequence[int], keep_chunks: bool = False) -> None:
    """Takes segments out of use by deleting or detaching their chunks. It fails unless all were in use."""
    if not ids:
        return
    where = "WHERE model_id = ? AND segment <> 0 AND segment = ANY(?)"
    if cursor.rows(f"SELECT count(DISTINCT segment) FROM parts {where}", model_id, ids)[0][0] != len(ids):
        raise Superseded
    cursor.execute(f"{'UPDATE parts SET segment = 0' if keep_chunks else 'DELETE FROM parts'} {where}", model_id, ids)


def delete_segments(cursor: Cursor, model_id: int, ids: Sequence[int]) -> None:
    """Deletes segments, which must not be in use."""
    cursor.execute("DELETE FROM segments WHERE model_id = ? AND id = ANY(?)", model_id, ids)


def add_waiting(cursor: Cursor, model_id: int, changes: Mapping[tuple[str, int], int]) -> None:
    """Changes the counts of waiting rows. `changes` is by version ("" for labels) and deadline."""
    sql = """INSERT INTO waiting VALUES (?, ?, ?, ?)
        ON CONFLICT (model_id, version, deadline) DO UPDATE SET row_count = waiting.row_count + excluded.row_count"""
    for (version, deadline), change in changes.items():
        if change:
            cursor.execute(sql, model_id, version, deadline, change)


def waiting_and_expired(cursor: Cursor, model_id: int, now: float) -> dict[str, tuple[int, int]]:
    """Counts the rows that still wait for a partner and those that expired, by version ("" for labels)."""
    sql = """SELECT version, sum(CASE WHEN deadline > ? THEN row_count ELSE 0 END), sum(row_count)
        FROM waiting WHERE model_id = ? GROUP BY version"""
    rows = cursor.rows(sql, int(now), model_id)
    return {version: (int(waiting), int(total - waiting)) for version, waiting, total in rows}


def pool_expired(cursor: Cursor, model_id: int, now: float) -> None:
    """Adds the counts of expired rows into one count for each version, under the deadline 0.

    That keeps the table small.
    """
    sql = "DELETE FROM waiting WHERE model_id = ? AND deadline > 0 AND deadline <= ? RETURNING version, row_count"
    for version, count in cursor.rows(sql, model_id, int(now)):
        add_waiting(cursor, model_id, {(version, 0): count})
