"""The table of blobs: the bytes of segments, chunks, roll-ups and inbox records, each under the id of its owner.

On SQLite a transaction holds up every other model's writes. So a large write *stages* its blobs beforehand in short
transactions, and its own transaction has only to add the rows that own them.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from .database import Cursor, Superseded, delete_exactly, new_id, verified, with_checksum

BYTES_PER_WRITE = 2**20
_PART_BYTES = 2**20
_COLUMNS = ("model_id", "id", "part", "data")

# Runs some work in a transaction, as `Database.write` does.
Write: TypeAlias = Callable[[Callable[[Cursor], None]], object]


class NewBlobs:
    """The blobs of one write. Whatever is staged and never committed is deleted by `delete_abandoned`."""

    def __init__(self, write: Write, model_id: int, now: float) -> None:
        self._write, self._model_id, self._now = write, model_id, now
        self._parts: list[tuple[int, int, int, bytes]] = []
        self._bytes = 0
        self._staged: set[int] = set()

    def add(self, data: bytes) -> int:
        """Returns the new blob's id."""
        blob_id = new_id()
        for part, start in enumerate(range(0, len(data), _PART_BYTES)):
            if self._bytes >= BYTES_PER_WRITE:
                self._stage()
            self._parts.append((self._model_id, blob_id, part, with_checksum(data[start : start + _PART_BYTES])))
            self._bytes += len(self._parts[-1][-1])
        return blob_id

    @staticmethod
    def commit(cursor: Cursor, writes: Sequence["NewBlobs"]) -> None:
        """Call it in the transaction that adds the blobs' owners."""
        cursor.insert("blobs", _COLUMNS, [part for write in writes for part in write._parts])
        for write in writes:
            delete_exactly(cursor, "staged_blobs", write._model_id, list(write._staged))

    def discard(self) -> None:
        """Deletes what was staged for a write that has failed."""
        for blob_id in self._staged:
            self._write(partial(delete_abandoned, model_id=self._model_id, blob_id=blob_id))

    def _stage(self) -> None:
        ids = {blob_id for _, blob_id, _, _ in self._parts} - self._staged

        def write(cursor: Cursor) -> None:
            cursor.insert("blobs", _COLUMNS, self._parts)
            cursor.insert(
                "staged_blobs", ("model_id", "id", "since"), [(self._model_id, it, int(self._now)) for it in ids]
            )

        self._write(write)
        self._staged |= ids
        self._parts, self._bytes = [], 0


def read(cursor: Cursor, model_id: int, ids: Sequence[int]) -> list[memoryview]:
    """Reads and verifies blobs, in the order of `ids`."""
    if not ids:
        return []
    parts: dict[int, dict[int, memoryview]] = {blob_id: {} for blob_id in ids}
    sql = "SELECT id, part, data FROM blobs WHERE model_id = ? AND id = ANY(?)"
    for blob_id, part, data in cursor.rows(sql, model_id, ids):
        parts[blob_id][part] = verified(data)
    if not all(parts.values()):
        raise Superseded
    return [it[0] if len(it) == 1 else memoryview(b"".join(it[part] for part in sorted(it))) for it in parts.values()]


def delete_owners(cursor: Cursor, table: str, model_id: int, ids: Sequence[int]) -> None:
    """Deletes rows of a table with their blobs. If one is already gone, the whole write fails."""
    if ids:
        delete_exactly(cursor, table, model_id, ids)
        _delete(cursor, model_id, ids)


def staged_before(cursor: Cursor, model_id: int, time: float) -> list[int]:
    sql = "SELECT id FROM staged_blobs WHERE model_id = ? AND since < ?"
    return [blob_id for (blob_id,) in cursor.rows(sql, model_id, int(time))]


def delete_abandoned(cursor: Cursor, model_id: int, blob_id: int) -> None:
    """Deletes a blob if it is still only staged. Its write can then no longer commit."""
    if cursor.execute("DELETE FROM staged_blobs WHERE model_id = ? AND id = ?", model_id, blob_id):
        _delete(cursor, model_id, [blob_id])


def _delete(cursor: Cursor, model_id: int, ids: Sequence[int]) -> None:
    cursor.execute("DELETE FROM blobs WHERE model_id = ? AND id = ANY(?)", model_id, ids)
