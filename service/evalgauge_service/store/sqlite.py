"""The embedded database: one SQLite file, in a folder that one server locks."""

import json
import os
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..core.fair_semaphore import FairSemaphore
from . import schema
from .database import (
    Cursor,
    Item,
    ModelGone,
    Result,
    StoreError,
    StoreUnavailable,
    Superseded,
    Work,
    insertion,
)
from .group_commit import GroupCommit
from .locks import NamedLocks
from .sqlite_files import FILE_NAME, check_file, holds_store, lock_folder, new_file, refuse_old_sqlite
from .sqlite_space import DiskSpace, OpenReads

# Reading every page takes up to 10 seconds a gigabyte, and a restart must not take minutes.
_CHECKED_AT_START = 2**30
_PAUSE_IN_WRITES = 2.0
_ROWS_PER_INSERT = 16
_TRANSIENT_ERRORS = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_NOMEM", "SQLITE_CANTOPEN")


class _Cursor:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def rows(self, sql: str, *values: Any) -> list[Any]:
        return self._run(sql, values).fetchall()

    def execute(self, sql: str, *values: Any) -> int:
        return self._run(sql, values).rowcount

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """Inserts many rows with each statement, since every statement gives up the GIL several times."""
        for start in range(0, len(rows), _ROWS_PER_INSERT):
            some_rows = rows[start : start + _ROWS_PER_INSERT]
            self._connection.execute(*insertion(table, columns, some_rows))

    def _run(self, sql: str, values: Sequence[Any]) -> sqlite3.Cursor:
        if "= ANY(?)" in sql:
            sql = sql.replace("= ANY(?)", "IN (SELECT value FROM json_each(?))")
            values = [json.dumps(value) if isinstance(value, list | tuple) else value for value in values]
        return self._connection.execute(sql, values)


class SqliteDatabase:
    def __init__(self, folder: Path) -> None:
        refuse_old_sqlite()
        self._path = folder / FILE_NAME
        self._locks = NamedLocks()
        self._readers: deque[sqlite3.Connection] = deque()
        self._open_reads = OpenReads()
        self._writing, self._lone_writes = FairSemaphore(), FairSemaphore()
        self._commits = GroupCommit(self._transaction, self._writing)
        self._changes, self._last_write = 0, time.monotonic()
        self._tidying = threading.Lock()
        self._closed = False
        self._folder_lock = lock_folder(folder)
        try:
            if not holds_store(folder):
                _create(self._path)
            found = check_file(self._path, whole_up_to=_CHECKED_AT_START)
            self._writer = self._connect_to_write()
            self._space = DiskSpace(self._path, self._connect_to_write(), self._lone_turn, self._open_reads)
            if found < schema.FORMAT:
                self.write(lambda cursor: schema.migrate(cursor, found))
        except BaseException as error:
            self._folder_lock.close()
            if isinstance(error, OSError | sqlite3.Error | StoreUnavailable):
                raise StoreError(f"cannot open {self._path}: {error}") from error
            raise

    @contextmanager
    def read(self) -> Iterator[Cursor]:
        with self._open_reads, self._translated():
            try:
                connection = self._readers.pop()
            except IndexError:
                connection = self._connect()
                connection.execute("PRAGMA query_only = ON")
            try:
                connection.execute("BEGIN")
                yield _Cursor(connection)
            finally:
                connection.rollback()
                self._readers.append(connection)

    def write(self, work: Callable[[Cursor], Result]) -> Result:
        with self._lone_turn(), self._transaction() as cursor:
            result = work(cursor)
        # SQLite's own checkpoints keep the writer meanwhile. So they are only a last resort, and this comes first.
        if self._tidying.acquire(blocking=False):
            try:
                with suppress(StoreUnavailable), self._translated():
                    self._space.keep_log_short()
            finally:
                self._tidying.release()
        return result

    def write_together(self, work: Work[Item], item: Item) -> None:
        self._commits.write(work, item)

    def lock(self, name: str, wait: bool = True) -> AbstractContextManager[bool]:
        return self._locks.hold(name, wait)

    def probe(self) -> None:
        with self.read() as cursor:
            cursor.rows("SELECT format FROM evalgauge_format")
        if not os.access(self._path, os.W_OK):
            raise StoreUnavailable(f"{self._path} is read-only, or has been removed")

    def tidy(self) -> None:
        with self._tidying, self._translated():
            self._space.tidy(writes_have_paused=time.monotonic() - self._last_write >= _PAUSE_IN_WRITES)

    def reclaim(self) -> None:
        # Without room for a copy of the store it stays as it is, and the next start tries again.
        with self._tidying, suppress(StoreUnavailable), self._translated():
            self._space.enable_auto_vacuum()

    def close(self) -> None:
        with self._tidying, self._writing:
            self._closed = True
            while self._readers:
                self._readers.pop().close()
            self._space.close()
            self._writer.close()
        self._folder_lock.close()

    @contextmanager
    def _lone_turn(self) -> Iterator[None]:
        """Takes the writer. Lone writes queue among themselves first, so a group commit waits for only one of them."""
        with self._lone_writes, self._writing:
            yield

    @contextmanager
    def _transaction(self) -> Iterator[Cursor]:
        """The caller must have the writer."""
        with self._translated():
            try:
                # These two give up the GIL once each, where `execute` would five times.
                self._writer.executescript("BEGIN IMMEDIATE")
                yield _Cursor(self._writer)
                self._writer.commit()
            except BaseException:
                with suppress(sqlite3.Error):
                    self._writer.rollback()
                raise
            finally:
                if self._writer.total_changes != self._changes:
                    self._changes, self._last_write = self._writer.total_changes, time.monotonic()

    def _connect_to_write(self) -> sqlite3.Connection:
        connection = self._connect()
        # FULL, since NORMAL can lose an acknowledged commit when the power goes.
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST; PRAGMA cache_size = -16000;"
            "PRAGMA wal_autocheckpoint = 64000"
        )
        return connection

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, timeout=5, isolation_level=None, check_same_thread=False)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        """Turns SQLite's errors into the store's."""
        if self._closed:
            raise StoreUnavailable("the store is closed")
        try:
            yield
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "")
            if name == "SQLITE_CONSTRAINT_FOREIGNKEY":
                raise ModelGone from error
            if name == "SQLITE_CONSTRAINT_PRIMARYKEY":
                raise Superseded from error
            if name.startswith(_TRANSIENT_ERRORS):
                raise StoreUnavailable(f"the store cannot be used for now: {error}") from error
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise StoreError(f"the store is damaged: {error}. Restore it from a backup") from error
            raise


def _create(path: Path) -> None:
    """Creates a store that is whole from the start, so a file without tables is never one that a crash cut short."""
    with new_file(path) as partial, closing(sqlite3.connect(partial, isolation_level=None)) as connection:
        connection.executescript(
            "PRAGMA page_size = 8192; PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL;"
            "PRAGMA journal_mode = OFF; BEGIN"
        )
        schema.migrate(_Cursor(connection), 0)
        connection.execute("COMMIT")
        connection.execute("PRAGMA journal_mode = WAL").fetchall()
