"""What the server keeps of imports, and for how long."""

import subprocess

import numpy as np
import pytest

import evalgauge as eg
from evalgauge.data.batch import make_batch
from evalgauge.v1.imports_pb2 import Fingerprints, ImportBatch, ImportStep
from evalgauge_service.files.imports.calls import ModelOnServer
from evalgauge_service.monitor.migration.imports import convert_to_imports
from evalgauge_service.store import batches

from ..formats.sample import imported_file
from ..servers import COMMAND
from ..simulation import DAY, Simulation
from .support import COLUMNS, Refused, record_file, table

# What 0.1.0 stored for `imported_file(40)`: each batch's offset, rows and digest.
FORMAT_1_FILE = "file-de24ece6a4b054658aece68865113d61"
FORMAT_1_BATCHES = [
    (0, 1, "86a8ce9e5c107af072c42f2350ee3948"),
    (1, 32, "07808f27ea74f10ddaa3296ce0a32a5e"),
    (33, 4, "8e47d6c1850f796d83739c24a851c1f0"),
    (37, 2, "5d6d676f8324ef7cc8b03adf51a847bf"),
    (39, 1, "a73d4ba8db2a0c53d3351d08c9ef8ba5"),
]


def add(server, number, start, rows=2, values=(7,), positions=(0,)):
    step = ImportStep(
        import_id="log",
        batch_number=number,
        batch=ImportBatch(start=start, rows=rows, digest=b"digest"),
        fingerprints=Fingerprints(values=values, positions=positions),
    )
    server.record("", make_batch(labels=[0, 1], scores=[0.2, 0.8]), "", "refuse", step)


def test_an_import_grows_at_both_ends_and_is_found_by_a_fingerprint(remote_model):
    server, _ = remote_model
    for number, start in enumerate([0, 2, -2]):
        add(server, number, start, values=[10 + number], positions=[start])
    (match,) = server.find_imports(np.array([12, 99], np.uint64))
    assert (match.found.id, match.found.start, match.found.end, match.found.batches) == ("log", -2, 4, 3)
    assert match.fingerprints == Fingerprints(values=[12], positions=[-2])
    assert [batch.start for batch in server.batches("log", -1, 2)] == [-2, 0]
    assert server.batches("unknown", 0, 2) == server.find_imports(np.array([99], np.uint64)) == []


@pytest.mark.parametrize(
    ("step", "error", "cause"),
    [
        ({"number": 0, "start": 2}, eg.Conflict, "has 1 batches, not 0"),
        ({"number": 1, "start": 3}, eg.InvalidInput, "does not border"),
        ({"number": 1, "start": 2, "rows": 0}, eg.InvalidInput, "no rows"),
        ({"number": 1, "start": 2, "positions": []}, eg.InvalidInput, "0 positions"),
    ],
)
def test_a_wrong_step_stores_no_row(remote_model, step, error, cause):
    server, rows = remote_model
    add(server, 0, 0)
    with pytest.raises(error, match=cause):
        add(server, **step)
    assert rows() == 2


@pytest.fixture
def remote_model(server, model):
    with server.client() as client:
        client.register(model, eg.Binary())
        yield ModelOnServer(client, model), lambda: client.query(model).rows


def test_runs_of_one_file_at_the_same_time_count_it_once(server, remote_model, model, tmp_path):
    table(200_000).write_parquet(tmp_path / "rows.parquet")
    command = [*COMMAND, "record", model, "rows.parquet", *COLUMNS.split(), "--address", server.address]
    runs = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [run.wait(timeout=120) for run in runs] == [0, 0, 0]
    assert remote_model[1]() == 200_000


def test_a_deleted_model_forgets_its_files(record, simulation):
    record(table(100))
    simulation.client.delete_model(record.name)
    assert simulation.count("imports") == simulation.count("import_batches") == 0
    simulation.client.register(record.name, eg.Binary())
    assert record(table(100)) == 100


def test_a_file_is_forgotten_only_after_its_last_row(database):
    with Simulation(database, retention=40 * DAY) as simulation:
        simulation.client.register("m", eg.Binary())
        record_file(simulation, "m", table(100))
        for pause, new_rows, held in ((30, 100, 200), (30, 0, 100)):
            simulation.wait(pause * DAY)
            simulation.maintain()
            assert record_file(simulation, "m", table(200))["new_rows"] == new_rows
            assert simulation.client.query("m").rows == held
        simulation.wait(12 * DAY)
        simulation.maintain()
        assert simulation.client.query("m").rows == simulation.count("imports") == 0


@pytest.mark.parametrize("expired", [[], [1, 33]], ids=["whole", "some batch ids expired"])
def test_a_file_that_format_1_remembers_is_not_counted_again(record, simulation, expired):
    def store_as_format_1(cursor):
        ((model_id,),) = cursor.rows("SELECT id FROM models")
        claims = [
            batches.Claim(model_id, f"{FORMAT_1_FILE}-{start}-0", bytes.fromhex(digest), f"[{rows}, 0, []]", None, 0)
            for start, rows, digest in FORMAT_1_BATCHES
            if start not in expired
        ]
        batches.claim(cursor, claims)
        convert_to_imports(cursor)

    simulation.monitor.database.write(store_as_format_1)
    with pytest.raises(Refused, match="edited copy"):
        record(imported_file(39) + "0,0.5\n")
    # Only the record of the file was put in the store, so these are the rows that it has gained.
    assert [record(imported_file(rows)) for rows in (40, 45, 45)] == [0, 5, 5]
