"""The embedded database: one SQLite file in a folder that one server holds."""

import json
import math
import os
import sqlite3
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import schema
from .database import Cursor, ModelGone, NamedLocks, Result, StoreError, StoreUnavailable

FILE_NAME = "evalgauge.db"
# Reading every page takes up to 10 seconds a gigabyte, and a restart must not take minutes.
_CHECKED_AT_START = 2**30
_LARGEST_LOG = 256 * 2**20
_PASSING = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_NOMEM", "SQLITE_CANTOPEN")


class _Cursor:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def rows(self, sql: str, *values: Any) -> list[Any]:
        return self._run(sql, values).fetchall()

    def execute(self, sql: str, *values: Any) -> int:
        return self._run(sql, values).rowcount

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        marks = ", ".join("?" * len(columns))
        if rows:
            self._connection.executemany(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", rows)

    def _run(self, sql: str, values: Sequence[Any]) -> sqlite3.Cursor:
        if "= ANY(?)" in sql:
            sql = sql.replace("= ANY(?)", "IN (SELECT value FROM json_each(?))")
            values = [json.dumps(value) if isinstance(value, list | tuple) else value for value in values]
        return self._connection.execute(sql, values)


@dataclass
class _Write:
    work: Callable[[Cursor], Any]
    done: bool = False
    result: Any = None
    error: BaseException | None = None


class SqliteDatabase:
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._locks = NamedLocks()
        self._readers: deque[sqlite3.Connection] = deque()
        self._pending: deque[_Write] = deque()
        self._writing = threading.Lock()
        self._closed = False
        self._folder_lock = lock_folder(folder)
        try:
            if not holds_store(folder):
                _create(self._path)
            found = check_file(self._path, whole_up_to=_CHECKED_AT_START)
            self._writer = self._connect()
            # FULL, since NORMAL can lose an acknowledged commit when the power goes.
            self._writer.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
                "PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST; PRAGMA cache_size = -16000;"
                f"PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = {_LARGEST_LOG // 2};"
            )
            if found < schema.FORMAT:
                self.write(lambda cursor: schema.migrate(cursor, found))
        except BaseException as error:
            self._folder_lock.close()
            if isinstance(error, OSError | sqlite3.Error | StoreUnavailable):
                raise StoreError(f"cannot open {self._path}: {error}") from error
            raise

    @contextmanager
    def read(self) -> Iterator[Cursor]:
        with self._translated():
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
        """Whoever gets the writer commits everything that is waiting, so they share one fsync."""
        write = _Write(work)
        self._pending.append(write)
        with self._writing:
            if not write.done:
                self._commit([self._pending.popleft() for _ in range(len(self._pending))])
        if write.error is not None:
            with self._translated():
                raise write.error
        result: Result = write.result
        return result

    def lock(self, name: str, wait: bool = True) -> AbstractContextManager[bool]:
        return self._locks.held(name, wait)

    def tidy(self) -> None:
        """Readers that overlap without a break keep the log from restarting, and it would grow for ever."""
        log = _log_of(self._path)
        if log.exists() and log.stat().st_size > _LARGEST_LOG:
            with self._writing, self._translated():
                self._writer.execute("PRAGMA wal_checkpoint(RESTART)")

    def close(self) -> None:
        with self._writing:
            self._closed = True
            while self._readers:
                self._readers.pop().close()
            self._writer.close()
        self._folder_lock.close()

    def _commit(self, writes: list[_Write]) -> None:
        connection, cursor = self._writer, _Cursor(self._writer)
        try:
            connection.execute("BEGIN IMMEDIATE")
            for write in writes:
                write.result = write.work(cursor)
            connection.execute("COMMIT")
        except BaseException as error:
            with suppress(sqlite3.Error):
                connection.rollback()
            if len(writes) == 1:
                writes[0].error = error
            else:
                # Failures are rare, so this is cheaper than a savepoint around each write.
                for write in writes:
                    self._commit([write])
        finally:
            for write in writes:
                write.done = True

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, timeout=5, isolation_level=None, check_same_thread=False)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        if self._closed:
            raise StoreUnavailable("the store is closed")
        try:
            yield
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "")
            if name == "SQLITE_CONSTRAINT_FOREIGNKEY":
                raise ModelGone from error
            if name.startswith(_PASSING):
                raise StoreUnavailable(f"the store cannot be used for now: {error}") from error
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise StoreError(f"the store is damaged: {error}. Restore it from a backup") from error
            raise


def lock_folder(folder: Path) -> sqlite3.Connection:
    """Holds the folder until the connection closes or the process dies. SQLite's locks work on every system."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = sqlite3.connect(folder / "lock", timeout=0, isolation_level=None, check_same_thread=False)
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except (OSError, sqlite3.Error) as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
            raise StoreError(f"another evalgauge is using the data folder {folder}") from None
        raise StoreError(f"cannot use {folder} as the data folder: {error}") from None
    return lock


def holds_store(folder: Path) -> bool:
    """Or what is left of one."""
    return (folder / FILE_NAME).exists() or _log_of(folder / FILE_NAME).exists()


def check_file(path: Path, whole_up_to: float = math.inf) -> int:
    """The format of a store, or 0 if there is none. It only reads, so a store that is refused stays as it was.

    Of a file over `whole_up_to` bytes, only the length and the table of models are checked.
    """
    has_log = _log_of(path).exists() and _log_of(path).stat().st_size > 0
    if not (path.exists() or has_log):
        return 0
    try:
        # SQLite would take an empty file for a new database, and delete the log beside it.
        if not path.exists() or not (size := path.stat().st_size):
            raise sqlite3.DatabaseError("the file is empty" if path.exists() else "only its log is left")
        with closing(open_read_only(path, immutable=not has_log)) as connection:
            tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            if "evalgauge_format" not in tables:
                raise StoreError(f"{path} is not an evalgauge store; it was not changed")
            found: int = connection.execute("SELECT max(format) FROM evalgauge_format").fetchone()[0]
            if not isinstance(found, int) or found < 1:
                raise sqlite3.DatabaseError("its format is not recorded")
            schema.refuse_if_newer(found, str(path))
            if not has_log and size % connection.execute("PRAGMA page_size").fetchone()[0]:
                raise sqlite3.DatabaseError("the file is cut short")
            check = "PRAGMA quick_check(1)" if size <= whole_up_to else "PRAGMA quick_check(models)"
            if (verdict := connection.execute(check).fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict.splitlines()[-1])
    except (OSError, sqlite3.OperationalError) as error:
        raise StoreError(f"cannot open {path}: {error}") from None
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        raise StoreError(
            f"{path} is damaged, or is not an evalgauge store ({error}). Restore it from a backup; it was not changed"
        ) from None
    return found


def open_read_only(path: Path, immutable: bool = False) -> sqlite3.Connection:
    """`immutable` is for a file that nobody is writing, and leaves no files beside it."""
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro&immutable={immutable:d}", uri=True, isolation_level=None)


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yields an empty file that only its owner can read. It becomes `path` once it is whole and on disk."""
    handle, name = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            yield Path(name)
            os.fsync(file)
        if os.path.lexists(path):
            raise FileExistsError(f"{path} exists")
        os.rename(name, path)
    finally:
        for leftover in (name, f"{name}-journal"):
            Path(leftover).unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _create(path: Path) -> None:
    """A store is whole from the start, so a file without its tables is never one that a crash cut short."""
    with new_file(path) as partial, closing(sqlite3.connect(partial, isolation_level=None)) as connection:
        connection.executescript("PRAGMA page_size = 8192; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")
        schema.migrate(_Cursor(connection), 0)
        connection.execute("COMMIT")
        connection.execute("PRAGMA journal_mode = WAL").fetchall()


def _log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")
