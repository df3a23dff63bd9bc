"""The store on PostgreSQL. Replicas use one database, and take their locks from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import psycopg

from . import schema
from .database import Cursor, Item, Result, StoreError, Work, insertion
from .postgres_locks import AdvisoryLocks, lock_key
from .postgres_pool import SCHEMA, Connection, Pool, connection_settings, first_connection

_CONNECTIONS = 15  # and one for the locks
_WORTH_COPY = 8
_COLUMNS = f"SELECT table_name, column_name, udt_name FROM information_schema.columns WHERE table_schema = '{SCHEMA}'"


class PostgresCursor:
    def __init__(self, connection: Connection, types: dict[tuple[str, str], str]) -> None:
        self._cursor, self._types = connection.cursor(binary=True), types

    def rows(self, sql: str, *values: Any) -> list[Any]:
        return self._run(sql, values).fetchall()

    def execute(self, sql: str, *values: Any) -> int:
        return self._run(sql, values).rowcount

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        if len(rows) >= _WORTH_COPY:
            self.copy(table, columns, rows)
        elif rows:
            self._run(*insertion(table, columns, rows))

    def copy(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        with self._cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types([self._types[table, column] for column in columns])
            for row in rows:
                copy.write_row(row)

    def _run(self, sql: str, values: Sequence[Any]) -> psycopg.Cursor[Any]:
        values = [list(value) if isinstance(value, tuple) else value for value in values]
        return self._cursor.execute(sql.replace("?", "%s"), values)


class PostgresDatabase:
    def __init__(self, url: str) -> None:
        settings = connection_settings(url)
        with first_connection(settings) as connection:
            _migrate(connection)
            self._types = {(table, column): kind for table, column, kind in connection.execute(_COLUMNS)}
        self._pool, self._locks = Pool(settings, _CONNECTIONS), AdvisoryLocks(settings)

    @contextmanager
    def read(self) -> Iterator[Cursor]:
        with self.transaction("ISOLATION LEVEL REPEATABLE READ READ ONLY") as cursor:
            yield cursor

    def write(self, work: Callable[[Cursor], Result]) -> Result:
        with self.transaction() as cursor:
            return work(cursor)

    def write_together(self, work: Work[Item], item: Item) -> None:
        with self.transaction() as cursor:
            work(cursor, [item])

    @contextmanager
    def transaction(self, mode: str = "") -> Iterator[PostgresCursor]:
        with self._pool.connection() as connection:
            connection.execute(f"BEGIN {mode}")
            yield PostgresCursor(connection, self._types)

    def lock(self, name: str, wait: bool = True) -> AbstractContextManager[bool]:
        """A lock can be lost with its connection, so writes also check that what they read stands."""
        return self._locks.hold(name, wait)

    def probe(self) -> None:
        with self._pool.connection() as connection:
            connection.execute("UPDATE evalgauge_format SET format = format WHERE false")

    def tidy(self) -> None:
        """Does nothing, since autovacuum does the housekeeping."""

    def reclaim(self) -> None:
        """Does nothing, since PostgreSQL uses free space again by itself."""

    def close(self) -> None:
        self._pool.close()
        self._locks.close()


def _migrate(connection: Connection) -> None:
    """Brings the database to today's format. Replicas that start together queue, and only the first has work to do."""
    cursor = PostgresCursor(connection, {})
    if cursor.rows("SELECT current_setting('server_encoding')")[0][0] != "UTF8":
        raise StoreError("the database must have the encoding UTF8, since names can be in any script")
    # The lock belongs to the session, so that the transaction begins only after the last holder's has committed.
    cursor.execute("SELECT pg_advisory_lock(?)", lock_key("migration"))
    with connection.transaction():
        has_schema, has_tables = cursor.rows(
            "SELECT to_regnamespace(?) IS NOT NULL, to_regclass('evalgauge_format') IS NOT NULL", SCHEMA
        )[0]
        found = cursor.rows("SELECT max(format) FROM evalgauge_format")[0][0] if has_tables else 0
        schema.refuse_if_newer(found, "the database")
        if not has_schema:
            cursor.execute(f"CREATE SCHEMA {SCHEMA}")
        if found < schema.FORMAT:
            schema.migrate(cursor, found)
            for table, column, kind in cursor.rows(_COLUMNS):
                if kind == "bytea":
                    # Floats and hashes do not compress, and trying takes most of the database's time.
                    cursor.execute(f"ALTER TABLE {table} ALTER COLUMN {column} SET STORAGE EXTERNAL")
