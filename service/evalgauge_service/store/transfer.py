"""Copies an embedded store into PostgreSQL."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from . import models, schema
from .database import Database, StoreError
from .postgres import PostgresCursor, PostgresDatabase
from .sqlite import SqliteDatabase
from .sqlite_files import FILE_NAME


def copy_to_postgres(folder: Path, url: str, convert_rows: Callable[[Database], None]) -> dict[str, int]:
    """Copies the whole store or, if anything fails, none of it. Returns the number of rows copied, by table.

    `convert_rows` brings a store's rows to today's format.
    """
    if not (folder / FILE_NAME).is_file():
        raise StoreError(f"there is no evalgauge store in {folder}")
    # The database is opened first, so that a wrong URL leaves the folder in its old format.
    # Opening the store checks it, and keeps a server off it meanwhile.
    with closing(PostgresDatabase(url)) as target, closing(SqliteDatabase(folder)) as embedded:
        convert_rows(embedded)
        with closing(sqlite3.connect(folder / FILE_NAME)) as source, target.transaction() as cursor:
            return _copy(source, cursor)


def _copy(source: sqlite3.Connection, cursor: PostgresCursor) -> dict[str, int]:
    cursor.execute("LOCK TABLE models IN EXCLUSIVE MODE")
    names = [name for (name,) in source.execute("SELECT name FROM models")]
    if taken := [name for name in names if models.find(cursor, name)]:
        raise StoreError(f"the database already has a model {taken[0]!r}, so nothing was copied")
    copied = {}
    for table in schema.TABLES:
        rows = source.execute(f"SELECT * FROM {table}")
        cursor.copy(table, [column[0] for column in rows.description], rows)
        copied[table] = source.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
    return copied
