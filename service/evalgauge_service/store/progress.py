"""The table of each model's counters: how far its writes, its join and its retention have got."""

from typing import NamedTuple

from .database import Cursor, ModelGone, Superseded

# The sequence number of what Record wrote directly. It is later than any other, until compaction gives it a real one.
UNNUMBERED = 2**62
_NEVER = -(2**40)


class Progress(NamedTuple):
    seq: int  # the last sequence number. A snapshot that sees it sees all that has this number or a lower one
    round: int  # the number of the join's last round
    expired_until: float  # ids whose deadline is no later have expired for good, even if the clock goes back
    last_arrival: float  # the latest time at which a joined batch had arrived
    deleted_before: int  # retention may have deleted any row that is older


def create(cursor: Cursor, model_id: int) -> None:
    cursor.execute("INSERT INTO progress VALUES (?, 0, 0, 0, 0, ?)", model_id, _NEVER)


def of_model(cursor: Cursor, model_id: int) -> Progress:
    rows = cursor.rows(f"SELECT {', '.join(Progress._fields)} FROM progress WHERE model_id = ?", model_id)
    if not rows:
        raise ModelGone
    return Progress._make(rows[0])


def next_seq(cursor: Cursor, model_id: int) -> int:
    """Takes the next sequence number. That locks the row until the commit, so numbers commit in order."""
    cursor.execute("UPDATE progress SET seq = seq + 1 WHERE model_id = ?", model_id)
    return of_model(cursor, model_id).seq


def end_round(cursor: Cursor, model_id: int, number: int, expired_until: float, last_arrival: float) -> None:
    """Fails unless this round follows the last, so that a replica which lost its lock cannot write."""
    sql = "UPDATE progress SET round = ?, expired_until = ?, last_arrival = ? WHERE model_id = ? AND round = ?"
    if not cursor.execute(sql, number, expired_until, last_arrival, model_id, number - 1):
        raise Superseded


def note_deletion(cursor: Cursor, model_id: int, before: int) -> None:
    sql = "UPDATE progress SET deleted_before = ? WHERE model_id = ? AND deleted_before < ?"
    cursor.execute(sql, before, model_id, before)
