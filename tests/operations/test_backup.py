import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import evalgauge as eg
from evalgauge_service.store import StoreError
from evalgauge_service.store.backup import back_up, restore
from evalgauge_service.store.sqlite import SqliteDatabase
from evalgauge_service.store.sqlite_files import FILE_NAME

from ..servers import Server
from .support import refusal_to_serve, run
from .traffic import MODEL, ROWS, Traffic

pytestmark = pytest.mark.embedded


@pytest.fixture
def stored(tmp_path):
    """The file of a closed store."""
    with eg.Client.local(tmp_path / "data ?#%") as client:
        client.register("m", eg.Regression())
        client.record("m", labels=np.arange(5_000.0), predictions=np.zeros(5_000))
    return tmp_path / "data ?#%" / FILE_NAME


def contents(folder):
    """Readers make an index of the log, and an empty log."""
    return {
        path.name: data for path in folder.iterdir() if not path.name.endswith("-shm") and (data := path.read_bytes())
    }


def change(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript(sql)


def foreign(path):
    path.unlink()
    change(path, "CREATE TABLE recipes (name)")


def overwrite_pages(path):
    data = path.read_bytes()
    path.write_bytes(data[:32_768] + b"\xff" * 16_384 + data[49_152:])


def leave_log(path, keep_file):
    path.with_name(f"{FILE_NAME}-wal").write_bytes(b"commits")
    os.truncate(path, 0) if keep_file else path.unlink()


HARMS = {
    "newer": (lambda path: change(path, "UPDATE evalgauge_format SET format = 999"), "Upgrade evalgauge"),
    "no format": (lambda path: change(path, "DELETE FROM evalgauge_format"), "damaged"),
    "foreign": (foreign, "not an evalgauge store"),
    "text": (lambda path: path.write_text("label,score\n" * 1_000), "not an evalgauge store"),
    "empty": (lambda path: os.truncate(path, 0), "damaged"),
    "one byte": (lambda path: os.truncate(path, 1), "not an evalgauge store"),
    "half": (lambda path: os.truncate(path, path.stat().st_size // 2), "damaged"),
    "nearly whole": (lambda path: os.truncate(path, path.stat().st_size - 100), "damaged"),
    "overwritten": (overwrite_pages, "damaged"),
    "empty, with a log": (lambda path: leave_log(path, True), "damaged"),
    "only a log": (lambda path: leave_log(path, False), "damaged"),
}


@pytest.mark.parametrize("harm", HARMS)
def test_an_unusable_store_is_refused_and_left_untouched(stored, tmp_path, harm):
    do_harm, message = HARMS[harm]
    do_harm(stored)
    before = contents(stored.parent)
    with pytest.raises(StoreError, match=message):
        SqliteDatabase(stored.parent)
    with pytest.raises(StoreError, match=message):
        restore(stored, tmp_path / "restored")
    with pytest.raises(StoreError):
        back_up(stored.parent, tmp_path / "backup")
    assert contents(stored.parent) == before
    assert [path.name for path in tmp_path.iterdir()] == [stored.parent.name]


def test_the_server_says_why_it_stops(stored, own_server):
    assert "another evalgauge" in refusal_to_serve(own_server.data_dir)
    os.truncate(stored, 0)
    assert "Restore it from a backup" in refusal_to_serve(stored.parent)


def test_a_backup_under_load_has_whole_batches_and_all_that_were_acknowledged(own_server, tmp_path):
    with Traffic(own_server.address) as traffic:
        traffic.advance(30)
        acknowledged = list(traffic.acknowledged)
        assert run("backup", tmp_path / "backup", "--data-dir", own_server.data_dir).returncode == 0
        traffic.advance()
    traffic.check()
    assert (tmp_path / "backup").stat().st_mode & 0o077 == 0

    restored = Server(tmp_path / "restored")
    assert run("restore", tmp_path / "backup", "--data-dir", restored.data_dir).returncode == 0
    with restored:
        for writer, least in enumerate(acknowledged):
            report = restored.client().query(MODEL, version=str(writer))
            batches = report.rows / ROWS
            assert least <= batches <= traffic.acknowledged[writer]
            assert report["mae"].value == pytest.approx((batches + 1) / 2, rel=1e-11)


def test_a_backup_of_a_killed_server_has_what_was_only_in_the_log(own_server, tmp_path):
    own_server.client().register("m", eg.Binary())
    own_server.kill()
    back_up(own_server.data_dir, tmp_path / "backup")
    restore(tmp_path / "backup", tmp_path / "restored")
    with eg.Client.local(tmp_path / "restored") as client:
        assert [model.name for model in client.list_models()] == ["m"]


def test_nothing_is_ever_overwritten(stored, tmp_path):
    back_up(stored.parent, tmp_path / "backup")
    before = stored.read_bytes(), (tmp_path / "backup").read_bytes()
    for command, cause in (("backup", "never replaces"), ("restore", "holds a store already")):
        result = run(command, tmp_path / "backup", "--data-dir", stored.parent)
        assert (result.returncode, cause in result.stderr) == (1, True)
    assert (stored.read_bytes(), (tmp_path / "backup").read_bytes()) == before


def test_a_damaged_value_fails_the_backup(stored, tmp_path):
    change(stored, "UPDATE blobs SET data = zeroblob(100)")
    with pytest.raises(StoreError, match="checksum"):
        back_up(stored.parent, tmp_path / "backup")
    assert not list(tmp_path.glob("backup*"))


def test_a_backup_of_the_wrong_place_is_refused(stored, tmp_path):
    assert "there is no store" in run("backup", tmp_path / "backup", "--data-dir", tmp_path / "typo").stderr
    env = os.environ | {"EVALGAUGE_DATA_DIR": str(stored.parent), "EVALGAUGE_DATABASE_URL": "postgresql://"}
    assert "pg_dump" in run("backup", tmp_path / "backup", env=env).stderr
    assert not (tmp_path / "backup").exists()


def test_a_large_store_that_is_cut_short_is_still_refused(stored, monkeypatch):
    monkeypatch.setattr("evalgauge_service.store.sqlite._CHECKED_AT_START", 0)
    SqliteDatabase(stored.parent).close()
    stored.write_bytes(stored.read_bytes()[:-8192])
    with pytest.raises(StoreError, match="damaged"):
        SqliteDatabase(stored.parent)
