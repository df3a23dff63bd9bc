"""Connections to PostgreSQL: their settings, their pool, and what their errors mean."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolTimeout

from .database import ModelGone, StoreError, StoreUnavailable, Superseded

Connection: TypeAlias = psycopg.Connection[Any]

SCHEMA = "evalgauge"

_WAIT, _WAIT_WHILE_AWAY = 2.0, 0.05
# Classes of SQLSTATE, and single codes. After these the other connections are of no use either.
_SERVER_GONE = (
    "08",  # connection exception
    "25006",  # read only, as after a failover
    "57P",  # shutting down or starting
)
# After these the same call can succeed. Any other error would only come again.
_TRANSIENT = (
    *_SERVER_GONE,
    "25P03",  # idle_in_transaction_session_timeout
    "25P04",  # transaction_timeout
    "40",  # deadlock, or conflict with recovery
    "53",  # out of disk, memory or connections
    "55P03",  # lock_timeout
    "57",  # statement_timeout, or cancelled by an operator
    "58030",  # I/O error
    "72",  # snapshot too old
)
# The URL can override these.
_DEFAULTS = {
    "application_name": "evalgauge",
    "target_session_attrs": "read-write",  # of the URL's hosts, the primary
    # The rest bound how long a server that vanished without a word is waited for.
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
# Every query has an index, and a plan that was made while a table was small must not outlast that.
_SESSION = f"""
    SET search_path = {SCHEMA}; SET client_encoding = 'UTF8'; SET default_transaction_isolation = 'read committed';
    SET enable_seqscan = off; SET jit = off; SET lock_timeout = '60s';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"""


class Pool:
    def __init__(self, settings: dict[str, Any], size: int, lifetime: float = 3_600) -> None:
        # With a short reconnect_timeout, the pool's back-off never grows long during an outage.
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            kwargs=settings,
            min_size=1,
            max_size=size,
            max_lifetime=lifetime,
            configure=_configure,
            reconnect_timeout=1,
            open=True,
        )
        self._is_away = False

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """Commits when the block ends, or rolls back if it raises. While the database is away it fails quickly."""
        connection = None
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
        except psycopg.Error as error:
            code = error.sqlstate or ""
            is_lost = connection is None or connection.closed
            if code.startswith(_SERVER_GONE) or (is_lost and not code):
                self._is_away = True
                self.reconnect()
            elif not (is_lost or code.startswith(_TRANSIENT)):
                raise StoreError(f"the database refused a statement: {first_line(error)}") from error
            cause = f": {first_line(error)}" if code else ""
            raise StoreUnavailable(f"the database is away or busy{cause}") from error

    def reconnect(self) -> None:
        """Replaces every connection. One that is in use is replaced when it comes back."""
        self._pool.drain()

    def close(self) -> None:
        self._pool.close()


def connection_settings(url: str) -> dict[str, Any]:
    try:
        return _DEFAULTS | conninfo_to_dict(url) | {"autocommit": True}
    except psycopg.Error:
        # Its message would quote the URL, password and all.
        raise StoreError("the database URL is not valid; it looks like postgresql://user@host/name") from None


@contextmanager
def first_connection(settings: dict[str, Any]) -> Iterator[Connection]:
    """Connects outside any pool, at the start, when every error is a reason not to start."""
    try:
        with psycopg.connect(**settings) as connection:
            with psycopg.connect(**settings) as other:
                _refuse_shared_sessions(connection, other)
            _configure(connection)
            yield connection
    except psycopg.Error as error:
        raise StoreError(f"cannot use the database: {first_line(error)}") from None


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _configure(connection: Connection) -> None:
    connection.execute(_SESSION)


def _refuse_shared_sessions(one: Connection, other: Connection) -> None:
    """Behind a pooler in transaction mode, two connections share a server process, or move from one to another."""
    first, second = (
        {connection.execute("SELECT pg_backend_pid()", prepare=False).fetchall()[0][0] for _ in range(5)}
        for connection in (one, other)
    )
    if len(first) > 1 or len(second) > 1 or first == second:
        raise StoreError(
            "the database URL leads to a pooler in transaction mode, which loses evalgauge's locks and settings. "
            "Connect to PostgreSQL itself, or set PgBouncer's pool_mode to session"
        )
