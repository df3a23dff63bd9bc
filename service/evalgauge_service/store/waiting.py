"""The table that counts the predictions and labels which have no partner, by version and deadline."""

from collections.abc import Mapping

from .database import Cursor


def add(cursor: Cursor, model_id: int, changes: Mapping[tuple[str, int], int]) -> None:
    """Changes the counts. `changes` is by version ("" for labels) and deadline."""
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
    """Adds the counts of expired rows into one for each version, under the deadline 0, to keep the table small.

    The caller has the model's join lock.
    """
    expired = "FROM waiting WHERE model_id = ? AND deadline > 0 AND deadline <= ?"
    counts = cursor.rows(f"SELECT version, sum(row_count) {expired} GROUP BY version", model_id, int(now))
    cursor.execute(f"DELETE {expired}", model_id, int(now))
    add(cursor, model_id, {(version, 0): int(count) for version, count in counts})
