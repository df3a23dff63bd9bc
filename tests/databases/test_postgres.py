import random
from contextlib import closing, suppress

import psycopg
import pytest

from evalgauge_service.store import StoreError, StoreUnavailable
from evalgauge_service.store.postgres import PostgresDatabase

from ..postgres import Postgres, pgbouncer
from ..servers import eventually


@pytest.fixture(scope="module")
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def opened(url):
    with closing(PostgresDatabase(url)) as database:
        yield database


def is_writable(database):
    with suppress(StoreUnavailable):
        database.probe()
        return True


def raise_code(database, code):
    database.write(lambda cursor: cursor.execute(f"DO $$ BEGIN RAISE SQLSTATE '{code}'; END $$"))


def test_errors_are_transient_or_permanent_by_their_code(opened):
    for code in ["25P03", "25P04", "40001", "40P01", "53100", "55P03", "57014"]:
        with pytest.raises(StoreUnavailable):
            raise_code(opened, code)
    for code in ["22003", "28000", "42501", "54000", "54001", "55000", "58P01", "XX001"]:
        with pytest.raises(StoreError):
            raise_code(opened, code)


def test_what_can_never_be_stored_is_a_permanent_error(opened):
    def insert(cursor):
        cursor.execute("CREATE TABLE wide (name TEXT PRIMARY KEY)")
        cursor.insert("wide", ["name"], [[random.Random(0).randbytes(3_000).hex()]])

    with pytest.raises(StoreError, match="index row size"):
        opened.write(insert)
    with pytest.raises(StoreError, match="65535"):
        opened.write(lambda cursor: cursor.rows(f"SELECT 1 IN ({','.join('?' * 65_536)})", *[None] * 65_536))


def test_a_transaction_that_idles_too_long_is_worth_retrying(opened, url):
    def idle(cursor):
        ((pid,),) = cursor.rows("SELECT pg_backend_pid()")
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 1")
        with psycopg.connect(url, autocommit=True) as other:
            eventually(lambda: not other.execute("SELECT 1 FROM pg_stat_activity WHERE pid = %s", [pid]).rowcount)
        cursor.rows("SELECT 1")

    with pytest.raises(StoreUnavailable):
        opened.write(idle)
    eventually(lambda: is_writable(opened))


def test_the_primary_is_found_behind_a_standby_and_after_a_failover():
    with Postgres("fsync=off") as primary, Postgres("fsync=off", standby_of=primary) as standby:
        with pytest.raises(StoreError, match="read-only"):
            PostgresDatabase(standby.url())
        url = primary.url().replace("@", f"@127.0.0.1:{standby.port},")
        with closing(PostgresDatabase(url)) as database:
            assert is_writable(database)
            with psycopg.connect(standby.url(), autocommit=True) as copy:
                eventually(lambda: copy.execute("SELECT to_regclass('evalgauge.models')").fetchone()[0])
            with closing(PostgresDatabase(f"{standby.url()}?target_session_attrs=any")) as on_standby:
                assert not is_writable(on_standby)
            primary.stop()
            assert not is_writable(database)
            standby.promote()
            eventually(lambda: is_writable(database))
            assert database.write(lambda cursor: cursor.rows("SELECT inet_server_port()")) == [(standby.port,)]


@pytest.mark.parametrize("round_robin", [0, 1])
def test_a_pooler_in_transaction_mode_is_refused(postgres, url, tmp_path, round_robin):
    with pgbouncer(postgres, tmp_path, "pool_mode=transaction", f"server_round_robin={round_robin}") as port:
        pooled = url.replace(f":{postgres.port}/", f":{port}/")
        with psycopg.connect(pooled) as one, psycopg.connect(pooled) as two:
            assert one.execute("SELECT 1").fetchall() == two.execute("SELECT 1").fetchall()  # so it has two to deal out
        with pytest.raises(StoreError, match="pooler in transaction mode"):
            PostgresDatabase(pooled)


def test_a_pooler_in_session_mode_works(postgres, url, opened, tmp_path):
    with (
        pgbouncer(postgres, tmp_path, "pool_mode=session") as port,
        closing(PostgresDatabase(url.replace(f":{postgres.port}/", f":{port}/"))) as pooled,
        pooled.lock("a"),
        opened.lock("a", wait=False) as taken,
    ):
        assert not taken
        assert pooled.write(lambda cursor: cursor.execute("DELETE FROM models")) == 0
