"""The interface that SQLite and PostgreSQL both implement, its errors, and helpers for ids and checksums."""

import random
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeAlias, TypeVar

import xxhash

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHECKSUM_BYTES = 8
_ID_EPOCH_NS = 1_577_836_800 * 10**9
_ID_RANDOM_BITS = 12


class StoreError(Exception):
    """The store cannot be used, and waiting will not help. The message says why."""


class StoreUnavailable(Exception):
    """The database is away, busy or full for now. The transaction may or may not have committed."""


class ModelGone(Exception):
    """A write was for a model that has been deleted."""


class Superseded(Exception):
    """Someone else changed the rows that a write relied on, or took its key first. It was rolled back."""


class Cursor(Protocol):
    """One transaction. SQL marks a value with `?`, and a list of values with `= ANY(?)`."""

    def rows(self, sql: str, *values: Any) -> list[Any]: ...

    def execute(self, sql: str, *values: Any) -> int:
        """Returns the number of rows changed."""

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None: ...


Work: TypeAlias = Callable[[Cursor, Sequence[Item]], None]


class Database(Protocol):
    def read(self) -> AbstractContextManager[Cursor]:
        """Opens a read transaction, which sees every write that returned before it."""

    def write(self, work: Callable[[Cursor], Result]) -> Result:
        """Runs `work` in a transaction, and returns once that is on disk."""

    def write_together(self, work: Work[Item], item: Item) -> None:
        """Like `write`, but one call of `work` may take the items of several threads. One item never fails another.

        It is for the writes that callers wait for: they share a commit, and go ahead of a queue of other writes.
        """

    def lock(self, name: str, wait: bool = True) -> AbstractContextManager[bool]:
        """Excludes everyone else who locks the name, in any replica. Yields whether the lock was taken.

        A wait raises `Abandoned` once its result is no longer wanted.
        """

    def probe(self) -> None:
        """Raises if the store does not answer, or is read-only. It writes nothing, so a full disk passes."""

    def tidy(self) -> None:
        """Does the database's housekeeping, for half a second at most. It is called about once a second."""

    def reclaim(self) -> None:
        """Makes an older store able to give disk back, if there is room to. It is called at each start."""

    def close(self) -> None: ...


_id_lock = threading.Lock()
_id_random = random.Random()  # `secrets` would give up the GIL for each id
_last_id_time = 0


def new_id() -> int:
    """Returns an id that rises within a process and is never reused, so it always stands for the same bytes.

    It needs no sequence in the database.
    """
    global _last_id_time
    with _id_lock:
        _last_id_time = max(_last_id_time + 1, (time.time_ns() - _ID_EPOCH_NS) // 1000)
        return _last_id_time << _ID_RANDOM_BITS | _id_random.getrandbits(_ID_RANDOM_BITS)


def with_checksum(data: bytes) -> bytes:
    return data + xxhash.xxh3_64_digest(data)


def verified(stored: bytes) -> memoryview:
    """Checks and strips the checksum that `with_checksum` added. SQLite does not notice damage inside a value."""
    data = memoryview(stored)[:-_CHECKSUM_BYTES]
    if xxhash.xxh3_64_digest(data) != stored[-_CHECKSUM_BYTES:]:
        raise StoreError("the store is damaged: a value does not match its checksum. Restore it from a backup")
    return data


def insertion(table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> tuple[str, list[Any]]:
    """Returns one INSERT statement for all the rows, and its values."""
    marks = ", ".join([f"({', '.join('?' * len(columns))})"] * len(rows))
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES {marks}", [value for row in rows for value in row]


def delete_exactly(cursor: Cursor, table: str, model_id: int, ids: Sequence[int]) -> None:
    """Deletes rows that are replaced by something made from them. If one is already gone, the whole write fails."""
    if ids and cursor.execute(f"DELETE FROM {table} WHERE model_id = ? AND id = ANY(?)", model_id, ids) != len(ids):
        raise Superseded


def read_values(cursor: Cursor, table: str, column: str, model_id: int, ids: Sequence[int]) -> list[memoryview]:
    """Reads and verifies a checksummed column of these rows, in the order of `ids`."""
    if not ids:
        return []
    found = dict(cursor.rows(f"SELECT id, {column} FROM {table} WHERE model_id = ? AND id = ANY(?)", model_id, ids))
    if len(found) < len(ids):
        raise Superseded
    return [verified(found[row_id]) for row_id in ids]
