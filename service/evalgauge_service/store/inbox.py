"""The table of the join's inbox. A record holds entries that are acknowledged and not yet joined."""

from collections.abc import Sequence
from typing import NamedTuple

from . import blobs
from .database import Cursor


class Record(NamedTuple):
    id: int
    arrived: float
    label_wait: float  # the model's, when the record arrived
    has_times: int  # if not, its rows have the time of its arrival
    only_held_ids: int  # whether to drop the entries whose ids are not in the index yet
    row_count: int
    row_bytes: int  # in memory
    rows_taken: int = 0  # by earlier rounds
    is_set_aside: int = 0


def post(cursor: Cursor, model_id: int, records: Sequence[Record]) -> None:
    """Adds records after all that are there. Their order comes from the table, since replicas' clocks differ."""
    if records:
        last = cursor.rows("SELECT max(position) FROM inbox WHERE model_id = ?", model_id)[0][0] or 0
        rows = [(model_id, position, *record) for position, record in enumerate(records, last + 1)]
        cursor.insert("inbox", ("model_id", "position", *Record._fields), rows)


def pending(cursor: Cursor, model_id: int) -> list[Record]:
    """Returns the records that are not set aside, in order of arrival."""
    sql = f"SELECT {', '.join(Record._fields)} FROM inbox WHERE model_id = ? AND is_set_aside = 0 ORDER BY position, id"
    return list(map(Record._make, cursor.rows(sql, model_id)))


def note_taken(cursor: Cursor, model_id: int, record_id: int, rows_taken: int) -> None:
    cursor.execute("UPDATE inbox SET rows_taken = ? WHERE model_id = ? AND id = ?", rows_taken, model_id, record_id)


def delete(cursor: Cursor, model_id: int, ids: Sequence[int]) -> None:
    blobs.delete_owners(cursor, "inbox", model_id, ids)


def set_aside(cursor: Cursor, model_id: int, record_id: int) -> None:
    """Keeps a record from the join. It then counts as having times, so that a retry cannot undo later corrections."""
    sql = "UPDATE inbox SET is_set_aside = 1, has_times = 1 WHERE model_id = ? AND id = ?"
    cursor.execute(sql, model_id, record_id)


def put_back(cursor: Cursor, model_id: int) -> None:
    cursor.execute("UPDATE inbox SET is_set_aside = 0 WHERE model_id = ? AND is_set_aside = 1", model_id)


def rows_set_aside(cursor: Cursor, model_id: int) -> int:
    sql = "SELECT sum(row_count - rows_taken) FROM inbox WHERE model_id = ? AND is_set_aside = 1"
    return int(cursor.rows(sql, model_id)[0][0] or 0)
