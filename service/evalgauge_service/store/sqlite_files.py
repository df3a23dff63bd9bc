"""The embedded store's files: locking their folder, checking them, and making one whole or not at all."""

import math
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from . import schema
from .database import StoreError

FILE_NAME = "evalgauge.db"

# The first that can check one table of a large store. Upserts, row values and VACUUM INTO are older.
_OLDEST_SQLITE = (3, 33)


def refuse_old_sqlite() -> None:
    try:
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.execute("SELECT value FROM json_each('[]')")
    except sqlite3.OperationalError:
        found = f"{sqlite3.sqlite_version} without them"
    else:
        if sqlite3.sqlite_version_info >= _OLDEST_SQLITE:
            return
        found = sqlite3.sqlite_version
    raise StoreError(
        f"the embedded store needs SQLite {'.'.join(map(str, _OLDEST_SQLITE))} or newer with its JSON functions, and "
        f"this Python has {found}. Use a newer Python or SQLite, or PostgreSQL"
    )


def lock_folder(folder: Path) -> sqlite3.Connection:
    """Locks the folder until the connection closes or the process dies. SQLite's locks work on every system."""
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
    """Whether the folder has a store, or only the log of one."""
    return (folder / FILE_NAME).exists() or log_of(folder / FILE_NAME).exists()


def check_file(path: Path, whole_up_to: float = math.inf) -> int:
    """Checks a store and returns its format, or 0 if there is none. It only reads, so a refused store stays as it was.

    Of a file over `whole_up_to` bytes, only the length and the table of models are checked.
    """
    refuse_old_sqlite()
    has_log = log_of(path).exists() and log_of(path).stat().st_size > 0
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


def log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")
