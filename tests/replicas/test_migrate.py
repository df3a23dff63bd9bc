import subprocess

import numpy as np
import pytest

import evalgauge as eg
from evalgauge_service.store import schema
from evalgauge_service.store.postgres import PostgresDatabase
from evalgauge_service.store.sqlite import SqliteDatabase

from ..imports.support import record_file, table
from ..servers import COMMAND, Server
from ..simulation import DAY, Simulation
from ..small_store import roll_up_early


def migrate(folder, url):
    command = [*COMMAND, "migrate", "--data-dir", folder, "--database-url", url]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_reports_are_the_same_after_migrate_and_waiting_rows_still_join(postgres, tmp_path, monkeypatch):
    roll_up_early(monkeypatch, 2**16)
    rng, url = np.random.default_rng(0), postgres.new_database()
    labels, scores, ids = rng.integers(0, 2, 30_000), rng.random(30_000), np.arange(30_000)

    def reports(client):
        return [
            client.list_models(),
            client.query("fraud", by="zone", curves=True).to_dict(),
            client.query("fraud", version="v2", clock="completion").to_dict(),
            [report.to_dict() for report in client.history("fraud", step="1d")],
        ]

    with Simulation(SqliteDatabase(tmp_path)) as before:
        client = before.client
        client.register("fraud", eg.Binary(), mute=["FEW_ROWS"])
        client.set_reference("fraud", labels=labels, scores=scores)
        backfill = {"labels": labels, "scores": scores, "times": before.now - rng.random(30_000) * 60 * DAY}
        client.record("fraud", version="v1", batch_id="backfill", slices={"zone": ids % 3}, **backfill)
        client.record("fraud", version="v2", ids=ids, scores=scores)
        client.record("fraud", ids=ids[:10_000], labels=labels[:10_000])
        client.register("dense", eg.Binary())
        client.record("dense", labels=labels, scores=scores)
        before.maintain()
        expected = reports(client)
        client.register("in the inbox", eg.Regression())
        client.record("in the inbox", ids=["a"], predictions=[2.0])
        client.register("imported", eg.Binary())
        record_file(before, "imported", table(100))
        expected[0] = client.list_models()
        counts = {table: before.count(table) for table in schema.TABLES}
    assert [table for table, count in counts.items() if not count] == ["staged_blobs"]

    assert migrate(tmp_path, url).returncode == 0
    with Simulation(PostgresDatabase(url)) as after:
        client = after.client
        assert {table: after.count(table) for table in schema.TABLES} == counts
        assert reports(client) == expected
        client.record("fraud", version="v1", batch_id="backfill", slices={"zone": ids % 3}, **backfill)
        client.record("fraud", ids=ids[5_000:], labels=labels[5_000:])
        client.record("in the inbox", ids=["a"], labels=[5.0])
        assert client.query("fraud").rows == 60_000
        assert client.query("fraud", version="v2")["accuracy"].value == pytest.approx(
            np.mean(labels == (scores >= 0.5))
        )
        assert client.query("in the inbox")["mae"].value == 3
        assert record_file(after, "imported", table(110))["new_rows"] == 10

    again = migrate(tmp_path, url)
    assert (again.returncode, "already has a model 'dense'" in again.stderr) == (1, True)


def test_migrate_refuses_a_store_that_is_in_use_or_absent(postgres, tmp_path):
    url = postgres.new_database()
    with Server(tmp_path) as server:
        assert "another evalgauge is using" in migrate(server.data_dir, url).stderr
    assert "no evalgauge store" in migrate(tmp_path / "absent", url).stderr
