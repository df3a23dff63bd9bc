"""The sample of format 1 is migrated on both stores, however the migration is interrupted."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import psycopg
import pytest

from evalgauge_service.core.cancellation import Abandoned, while_wanted
from evalgauge_service.monitor import Monitor
from evalgauge_service.monitor.migration import convert
from evalgauge_service.store import StoreError, backup, format_1
from evalgauge_service.store.postgres import PostgresDatabase
from evalgauge_service.store.sqlite import SqliteDatabase
from evalgauge_service.store.sqlite_files import FILE_NAME, check_file
from evalgauge_service.store.transfer import copy_to_postgres

from ..simulation import DAY, Simulation
from .sample import ROWS, check_answers, models, unpack

# It dies within the third model's transaction, with all of that model's rows converted.
KILLED_MIDWAY = """
import os, pathlib, signal, sys
from evalgauge_service.monitor.migration import convert
from evalgauge_service.store import postgres, sqlite

def inbox_or_death(target, convert_inbox=convert._convert_inbox):
    yield from convert_inbox(target)
    if target.model.name == "folded":
        os.kill(os.getpid(), signal.SIGKILL)

convert._convert_inbox = inbox_or_death
_, folder, url, now = sys.argv
database = postgres.PostgresDatabase(url) if url else sqlite.SqliteDatabase(pathlib.Path(folder))
convert.convert_format_1(database, float(now))
"""


def load_into_postgres(folder, url):
    with closing(sqlite3.connect(folder / FILE_NAME)) as source, psycopg.connect(url) as target:
        target.execute("CREATE SCHEMA evalgauge; SET search_path = evalgauge")
        target.execute("CREATE TABLE evalgauge_format AS SELECT 1::BIGINT AS format")
        for sql in format_1.CREATE:
            target.execute(sql)
            if sql.startswith("CREATE TABLE"):
                table = sql.split()[2]
                with target.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                    for row in source.execute(f"SELECT * FROM {table}"):
                        copy.write_row(row)


def models_left(database):
    with database.read() as cursor:
        return cursor.rows("SELECT count(*) FROM format_1_models")[0][0]


@pytest.fixture
def folder(tmp_path):
    return unpack(1, tmp_path / "store")


@pytest.mark.parametrize("store", ["embedded", "postgres"])
def test_a_migration_that_is_killed_goes_on_and_loses_nothing(folder, new_database_url):
    if url := new_database_url():
        load_into_postgres(folder, url)
    killed = subprocess.run([sys.executable, "-c", KILLED_MIDWAY, folder, url or "", "1728000030"], capture_output=True)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert b"2 of 7" in killed.stderr
    database = PostgresDatabase(url) if url else SqliteDatabase(folder)
    assert models_left(database) == 5
    with Simulation(database) as simulation:
        check_answers(simulation, 1)


def test_a_migration_stops_when_it_is_told_to_and_can_then_be_backed_up(folder, tmp_path):
    database = SqliteDatabase(folder)
    with pytest.raises(Abandoned), while_wanted(lambda: models_left(database) > 4):
        Monitor(database, lambda: 1728000030)
    backup.back_up(folder, tmp_path / "backup")
    backup.restore(tmp_path / "backup", tmp_path / "restored")
    restored = SqliteDatabase(tmp_path / "restored")
    assert models_left(restored) == 4
    with Simulation(restored) as simulation:
        check_answers(simulation, 1)


def test_a_model_that_another_replica_has_converted_is_left_alone(folder, monkeypatch):
    def twice(*arguments, once=convert._convert_model, **options):
        once(*arguments, **options)
        once(*arguments, **options)

    monkeypatch.setattr(convert, "_convert_model", twice)
    with Simulation(SqliteDatabase(folder)) as simulation:
        assert simulation.client.query("binary").labelling.waiting_predictions == 20


def test_a_prediction_that_is_sent_again_after_the_migration_keeps_its_time(folder):
    ids = np.arange(ROWS)
    with Simulation(SqliteDatabase(folder)) as simulation:
        simulation.wait(DAY)
        for name, (_, outputs, _) in models(np.random.default_rng(0)).items():
            sent = {"ids": ids, "weights": 1 + ids // 10, "slices": {"zone": ids // 20}, **outputs}
            simulation.client.record(name, version="v2", **sent)
            assert simulation.client.query(name, window="1h").labelling.predictions == 0, name


def test_a_copy_to_a_wrong_url_leaves_the_folder_in_its_old_format(folder):
    with pytest.raises(StoreError, match="URL is not valid"):
        copy_to_postgres(folder, "not a URL", lambda database: None)
    assert check_file(folder / FILE_NAME) == 1
