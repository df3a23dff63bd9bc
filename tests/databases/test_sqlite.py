import resource
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from evalgauge_service.store import StoreError, StoreUnavailable, sqlite, sqlite_space
from evalgauge_service.store.backup import back_up, restore
from evalgauge_service.store.sqlite import SqliteDatabase

from ..servers import eventually

pytestmark = pytest.mark.embedded
MIB = 2**20


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def database(database):
    with closing(database):
        database.write(lambda cursor: cursor.execute("CREATE TABLE filler (name TEXT, bytes BLOB)"))
        yield database


@pytest.fixture
def paused(monkeypatch):
    monkeypatch.setattr(sqlite, "_PAUSE_IN_WRITES", 0)


def fill(database, name, mib):
    database.write(lambda cursor: cursor.insert("filler", ["name", "bytes"], [(name, name.encode() * MIB)] * mib))


def delete(database, name):
    database.write(lambda cursor: cursor.execute("DELETE FROM filler WHERE name = ?", name))


def rows(database, sql="SELECT * FROM filler"):
    with database.read() as cursor:
        return cursor.rows(sql)


def size_after_tidying(database, folder, pattern="*"):
    database.tidy()
    return sum(path.stat().st_size for path in folder.glob(pattern)) / MIB


def without_auto_vacuum(database, folder):
    database.close()
    with closing(sqlite3.connect(folder / "evalgauge.db")) as connection:
        connection.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
    return closing(SqliteDatabase(folder))


def test_the_folder_shrinks_to_what_is_in_use(database, folder, paused):
    fill(database, "a", 12)
    fill(database, "b", 2)
    delete(database, "a")
    eventually(lambda: size_after_tidying(database, folder) < 4)
    assert rows(database) == [("b", b"b" * MIB)] * 2
    assert rows(database, "PRAGMA integrity_check") == [("ok",)]


def test_a_log_is_cut_down_piece_by_piece(database, folder, paused, monkeypatch):
    monkeypatch.setattr(sqlite_space, "_LOG_BYTES_PER_STEP", MIB)
    fill(database, "a", 4)
    eventually(lambda: size_after_tidying(database, folder, "*-wal") == 0)
    assert rows(database) == [("a", b"a" * MIB)] * 4


def test_a_busy_store_shrinks_too_but_keeps_room_for_its_churn(database, folder, monkeypatch):
    monkeypatch.setattr(sqlite, "_PAUSE_IN_WRITES", 1e9)
    fill(database, "a", 24)
    delete(database, "a")
    eventually(lambda: 16 <= size_after_tidying(database, folder, "*.db") < 17)


def test_an_open_read_keeps_its_rows_and_holds_up_nothing(database, folder, paused):
    fill(database, "a", 4)
    with database.read() as cursor:
        before = cursor.rows("SELECT * FROM filler")
        delete(database, "a")
        assert size_after_tidying(database, folder) > 4
        fill(database, "b", 1)
        assert cursor.rows("SELECT * FROM filler") == before
    eventually(lambda: size_after_tidying(database, folder) < 3)


def test_a_large_log_is_emptied_between_reads_while_writes_go_on(database, folder, monkeypatch):
    monkeypatch.setattr(sqlite_space, "_LARGEST_LOG", MIB)
    monkeypatch.setattr(sqlite_space, "_SHORTEST_HOLD", 5)
    has_read = threading.Event()
    with ThreadPoolExecutor() as pool, database.read() as cursor:
        cursor.rows("SELECT * FROM filler")
        fill(database, "a", 2)
        log_size = pool.submit(size_after_tidying, database, folder, "*-wal")
        eventually(lambda: database._open_reads._is_held)
        later_read = pool.submit(lambda: (rows(database), has_read.set()))
        fill(database, "b", 1)
        assert not has_read.is_set()
    assert log_size.result() == 0
    assert len(later_read.result()[0]) == 3


def test_an_older_store_gives_disk_back_once_there_is_room_to_rewrite_it(database, folder, paused):
    fill(database, "a", 4)
    fill(database, "b", 4)
    with without_auto_vacuum(database, folder) as older:
        delete(older, "a")
        assert size_after_tidying(older, folder) > 8
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3 * MIB, limits[1]))
        try:
            older.reclaim()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert size_after_tidying(older, folder) > 8
        older.reclaim()
        assert size_after_tidying(older, folder) < 5
        assert rows(older) == [("b", b"b" * MIB)] * 4
        delete(older, "b")
        eventually(lambda: size_after_tidying(older, folder) < 2)


def test_a_restored_store_gives_disk_back(database, folder, tmp_path, paused):
    fill(database, "a", 4)
    back_up(folder, tmp_path / "backup")
    restore(tmp_path / "backup", tmp_path / "restored")
    with closing(SqliteDatabase(tmp_path / "restored")) as restored:
        delete(restored, "a")
        eventually(lambda: size_after_tidying(restored, tmp_path / "restored") < 2)


def test_an_old_sqlite_is_refused_before_anything_is_made(folder, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")
    with pytest.raises(StoreError, match=r"needs SQLite 3\.33 or newer.* has 3\.31\.1"):
        SqliteDatabase(folder)
    assert not folder.exists()


def test_the_probe_fails_once_the_file_is_gone(database, folder):
    database.probe()
    (folder / "evalgauge.db").unlink()
    with pytest.raises(StoreUnavailable, match="removed"):
        database.probe()
