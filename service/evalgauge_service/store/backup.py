"""Backs up and restores the embedded store. Neither ever replaces a file."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from .database import StoreError, verified
from .sqlite_files import FILE_NAME, check_file, holds_store, lock_folder, new_file, open_read_only

_SMALLEST_PAGE = 512
_CHECKSUMMED = ("summary", "entries", "data", "checksums", "fingerprints")


def back_up(folder: Path, target: Path) -> None:
    """Copies one snapshot, with every batch that was acknowledged before it. A server may be using the folder."""
    if not holds_store(folder):
        raise StoreError(f"there is no store in {folder}")
    if os.path.lexists(target):
        raise StoreError(f"{target} exists, and a backup never replaces a file")
    store = folder / FILE_NAME
    # SQLite would read a file that is empty, or cut short within its last page, without a word.
    if not store.is_file() or not store.stat().st_size or store.stat().st_size % _SMALLEST_PAGE:
        check_file(store)
    _copy(store, target)


def restore(backup: Path, folder: Path) -> None:
    if not check_file(backup):
        raise StoreError(f"there is no file {backup}")
    with closing(lock_folder(folder)):
        if holds_store(folder):
            raise StoreError(f"{folder} holds a store already. Move the folder aside, or choose another")
        _copy(backup, folder / FILE_NAME)


def _copy(source: Path, target: Path) -> None:
    try:
        with new_file(target) as partial:
            with closing(open_read_only(source)) as connection:
                # Unlike a copy of the pages, this leaves out free space, and with it what has been deleted.
                connection.execute("VACUUM INTO ?", (str(partial.resolve()),))
            try:
                check_file(partial)
                _verify_values(partial)
            except StoreError as error:
                raise StoreError(str(error).replace(str(partial), str(source))) from None
    except (OSError, sqlite3.Error, StoreError) as error:
        raise StoreError(f"cannot copy {source} to {target}: {getattr(error, 'strerror', None) or error}") from None


def _verify_values(path: Path) -> None:
    """Verifies every checksum, so that damage is found while an older backup still exists."""
    with closing(open_read_only(path, immutable=True)) as connection:
        columns = connection.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.type = 'BYTEA'"
        )
        for table, column in columns.fetchall():
            if column in _CHECKSUMMED:
                quoted = table.replace('"', '""')
                for (value,) in connection.execute(f'SELECT CAST({column} AS BLOB) FROM "{quoted}"'):
                    verified(value or b"")
