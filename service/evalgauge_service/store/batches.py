"""The table of the batch ids that have been seen, which makes a retry count once."""

from collections.abc import Sequence
from typing import NamedTuple

from .database import Cursor

_PURGED_AT_ONCE = 20_000


class Seen(NamedTuple):
    """The digest and the receipt of the batch that was stored under an id."""

    digest: bytes
    receipt: str


class Claim(NamedTuple):
    """The row that takes a batch id."""

    model_id: int
    batch_id: str
    digest: bytes
    receipt: str
    expires: int | None  # None: it lasts as long as its rows
    last_row: int


def find(cursor: Cursor, model_id: int, batch_id: str) -> Seen | None:
    rows = cursor.rows("SELECT digest, receipt FROM batches WHERE model_id = ? AND batch_id = ?", model_id, batch_id)
    return Seen(*rows[0]) if rows else None


def claim(cursor: Cursor, claims: Sequence[Claim]) -> None:
    """Takes the batch ids. The write fails with Superseded if one is taken already."""
    cursor.insert("batches", Claim._fields, claims)


def purge(cursor: Cursor, model_id: int, now: int) -> bool:
    """Forgets some expired ids, and says whether there may be more."""
    sql = """DELETE FROM batches WHERE model_id = ? AND batch_id IN (
        SELECT batch_id FROM batches WHERE model_id = ? AND expires < ? LIMIT ?)"""
    return cursor.execute(sql, model_id, model_id, now, _PURGED_AT_ONCE) == _PURGED_AT_ONCE


def expire_backfills(cursor: Cursor, model_id: int, rows_before: int, expires: int) -> None:
    """Sets an expiry on the ids of backfills (batches of old rows), which have none until their rows are deleted."""
    sql = "UPDATE batches SET expires = ? WHERE model_id = ? AND expires IS NULL AND last_row < ?"
    cursor.execute(sql, expires, model_id, rows_before)
