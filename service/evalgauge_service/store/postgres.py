"""The store on PostgreSQL. Replicas use one database, and take their locks from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import psycopg
import xxhash
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolTimeout

from . import schema
from .database import (
    Cursor,
    Item,
    ModelGone,
    NamedLocks,
    Result,
    StoreError,
    StoreUnavailable,
    Superseded,
    Work,
    insertion,
)

Connection: TypeAlias = psycopg.Connection[Any]

_SCHEMA = "evalgauge"
_CONNECTIONS, _LOCK_CONNECTIONS = 10, 6
_WAIT, _WAIT_WHILE_AWAY = 2.0, 0.05
_CONNECTION_FAULTS = ("08", "25006", "57P")
_WORTH_COPY = 8
# The URL can override these. They bound how long a server that vanished without a word is waited for.
_DEFAULTS = {
    "application_name": "evalgauge",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
# Every query has an index, and a plan that was made while a table was small must not outlast that.
_SESSION = f"""
    SET search_path = {_SCHEMA}; SET client_encoding = 'UTF8'; SET default_transaction_isolation = 'read committed';
    SET enable_seqscan = off; SET jit = off; SET lock_timeout = '60s';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"""
_COLUMNS = f"SELECT table_name, column_name, udt_name FROM information_schema.columns WHERE table_schema = '{_SCHEMA}'"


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
        try:
            settings: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url) | {"autocommit": True}
        except psycopg.Error:
            # Its message would quote the URL, password and all.
            raise StoreError("the database URL is not valid; it looks like postgresql://user@host/name") from None
        try:
            with psycopg.connect(**settings) as connection:
                _configure(connection)
                _migrate(connection)
                self._types = {(table, column): kind for table, column, kind in connection.execute(_COLUMNS)}
        except psycopg.Error as error:
            raise StoreError(f"cannot use the database: {_first_line(error)}") from None
        # Locks have a separate pool, since whoever has a lock goes on to need a connection for the work.
        self._pool, self._lock_pool = (_Pool(settings, size) for size in (_CONNECTIONS, _LOCK_CONNECTIONS))
        self._locks = NamedLocks()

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

    @contextmanager
    def lock(self, name: str, wait: bool = True) -> Iterator[bool]:
        """Takes an advisory lock.

        It can be lost with its connection, so writes also check that what they read stands.
        """
        # This process's own threads queue here, where waiting takes no connection.
        with self._locks.hold(name, wait) as taken:
            if not taken:
                yield False
                return
            with self._lock_pool.connection() as connection:
                take = "pg_advisory_lock(%s) IS NOT NULL" if wait else "pg_try_advisory_lock(%s)"
                try:
                    yield connection.execute(f"SELECT {take}", [_lock_key(name)]).fetchall()[0][0]
                finally:
                    try:
                        connection.execute("SELECT pg_advisory_unlock_all()")
                    except psycopg.Error:
                        connection.close()

    def tidy(self) -> None:
        """Does nothing, since autovacuum does the housekeeping."""

    def close(self) -> None:
        self._pool.close()
        self._lock_pool.close()


class _Pool:
    def __init__(self, settings: dict[str, Any], size: int) -> None:
        # With a short reconnect_timeout, the pool's back-off never grows long during an outage.
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            kwargs=settings, min_size=1, max_size=size, configure=_configure, reconnect_timeout=1, open=True
        )
        self._is_away = False

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """Commits when the block ends, or rolls back if it raises. While the database is away it fails quickly."""
        try:
            with self._pool.connection(_WAIT_WHILE_AWAY if self._is_away else _WAIT) as connection:
                self._is_away = False
                yield connection
        except errors.ForeignKeyViolation as error:
            raise ModelGone from error
        except errors.UniqueViolation as error:
            raise Superseded from error
        except PoolTimeout as error:
            self._is_away = True
            raise StoreUnavailable("the database is away, or all connections to it are busy") from error
        except (psycopg.OperationalError, errors.ReadOnlySqlTransaction) as error:
            if error.sqlstate is None or error.sqlstate.startswith(_CONNECTION_FAULTS):
                # After a restart or a failover the other connections are of no use either.
                self._is_away = True
                self._pool.drain()
            cause = f": {_first_line(error)}" if error.sqlstate else ""
            raise StoreUnavailable(f"the database is away or busy{cause}") from error

    def close(self) -> None:
        self._pool.close()


def _configure(connection: Connection) -> None:
    connection.execute(_SESSION)


def _migrate(connection: Connection) -> None:
    """Brings the database to today's format. Replicas that start together queue, and only the first has work to do."""
    cursor = PostgresCursor(connection, {})
    if cursor.rows("SELECT current_setting('server_encoding')")[0][0] != "UTF8":
        raise StoreError("the database must have the encoding UTF8, since names can be in any script")
    # The lock belongs to the session, so that the transaction begins only after the last holder's has committed.
    cursor.execute("SELECT pg_advisory_lock(?)", _lock_key("migration"))
    with connection.transaction():
        has_schema, has_tables = cursor.rows(
            "SELECT to_regnamespace(?) IS NOT NULL, to_regclass('evalgauge_format') IS NOT NULL", _SCHEMA
        )[0]
        found = cursor.rows("SELECT max(format) FROM evalgauge_format")[0][0] if has_tables else 0
        schema.refuse_if_newer(found, "the database")
        if not has_schema:
            cursor.execute(f"CREATE SCHEMA {_SCHEMA}")
        if found < schema.FORMAT:
            schema.migrate(cursor, found)
            for table, column, kind in cursor.rows(_COLUMNS):
                if kind == "bytea":
                    # Floats and hashes do not compress, and trying takes most of the database's time.
                    cursor.execute(f"ALTER TABLE {table} ALTER COLUMN {column} SET STORAGE EXTERNAL")


def _lock_key(name: str) -> int:
    return int.from_bytes(xxhash.xxh3_64_digest(f"evalgauge {name}".encode()), signed=True)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
