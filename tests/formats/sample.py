"""Writes a sample store in today's format: `python -m tests.formats.sample`.

Run it whenever the unreleased format changes. A sample of a released format is never written again.
"""

import json
import lzma
import tempfile
from pathlib import Path

import numpy as np
import pytest

import evalgauge as eg
from evalgauge_service.store import schema
from evalgauge_service.store.sqlite import SqliteDatabase
from evalgauge_service.store.sqlite_files import FILE_NAME

from ..imports.support import record_file
from ..simulation import DAY, MIDNIGHT, Simulation
from ..small_store import roll_up_early, summarise_early

FOLDER = Path(__file__).parent
LAST_RELEASED_FORMAT = 1
ROWS = 40
CLASSES = ["cat", "dog", "eel"]


def models(rng):
    """By name: the task, its outputs and its labels."""
    return {
        "binary": (eg.Binary(), {"scores": rng.random(ROWS)}, rng.integers(0, 2, ROWS)),
        "multiclass": (
            eg.Multiclass(classes=CLASSES),
            {"scores": rng.dirichlet([1] * 3, ROWS)},
            rng.choice(CLASSES, ROWS),
        ),
        "multilabel": (
            eg.Multilabel(classes=CLASSES),
            {"scores": rng.random((ROWS, 3))},
            rng.integers(0, 2, (ROWS, 3)),
        ),
        "regression": (eg.Regression(), {"predictions": rng.random(ROWS)}, rng.random(ROWS)),
        "ranking": (
            eg.Ranking(),
            {"scores": rng.random(ROWS), "groups": np.arange(ROWS) // 5},
            rng.integers(0, 2, ROWS),
        ),
    }


def imported_file(rows):
    return "y,s\n" + "".join(f"{row % 2},{(row * 0.6180339887) % 1}\n" for row in range(rows))


def fill(simulation):
    rng, client, ids = np.random.default_rng(0), simulation.client, np.arange(ROWS)
    for name, (task, outputs, labels) in models(rng).items():
        client.register(name, task, mute="FEW_ROWS")
        client.set_reference(name, labels=labels, **outputs)
        times = simulation.now - ids // 5 * 5 * DAY
        client.record(name, labels=labels, times=times, slices={"zone": ids // 20}, **outputs)
        client.record(name, version="v2", ids=ids, weights=1 + ids // 10, slices={"zone": ids // 20}, **outputs)
        simulation.wait(100)
        client.record(name, ids=ids[:20], labels=labels[:20])
    client.register("folded", eg.Binary(), objectives=["recall >= 0.5"])
    for day in range(12):
        scores = (np.arange(1, 5_000) / 5_000)[:: 1 if day == 0 else 500]
        times = MIDNIGHT - (55 + day) * DAY
        client.record("folded", labels=np.zeros(len(scores)), scores=scores, weights=1 + (scores > 0.5), times=times)
    client.register("defaulted", eg.Binary(), default_label=0, default_after="1m")
    client.record("defaulted", ids=ids, scores=ids / ROWS)
    record_file(simulation, "binary", imported_file(ROWS))
    # Small as they are, these rows must leave every kind of stored value: chunks, roll-ups, removals and a purge mark.
    with pytest.MonkeyPatch.context() as monkeypatch:
        summarise_early(monkeypatch)
        roll_up_early(monkeypatch, 2**16)
        for name, (task, outputs, labels) in models(rng).items():
            client.register(name, task, mute=[])
            client.record(name, labels=labels, times=MIDNIGHT - 50 * DAY, slices={"zone": ids // 20}, **outputs)
            client.record(name, ids=ids[:10], labels=labels[:10])
            client.query(name)
        simulation.wait(100)
        simulation.maintain()
    for name, (task, _, labels) in models(rng).items():
        client.register(name, task, mute="FEW_ROWS")
        client.record(name, ids=ids[5:15], labels=labels[5:15])
        client.query(name)
    client.record("defaulted", ids=[30], labels=[1], batch_id="in the inbox")
    for name, (_, outputs, labels) in models(rng).items():
        client.record(name, labels=labels, **outputs)  # stays unnumbered


def answers(simulation):
    """What is stored, and what follows when more rows are joined with it."""
    client = simulation.client
    simulation.now = MIDNIGHT + DAY

    def values():
        found = {}
        for model in client.list_models():
            report = client.query(model.name, by=model.slice_columns)
            sliced = {value: it for by_value in report.slices.values() for value, it in by_value.items()}
            for part, own in {"all": report, **sliced}.items():
                numbers = {name: metric.value for name, metric in [*own.metrics.items(), *own.drift.items()]}
                found |= {
                    f"{model.name} {part} {name}": value for name, value in (numbers | {"rows": own.rows}).items()
                }
        return found

    stored = values()
    client.record("defaulted", ids=[30], labels=[1], batch_id="in the inbox")
    for model in client.list_models():
        labels = {"multiclass": ["dog"] * 2, "multilabel": [[1, 0, 1]] * 2}.get(model.name, [1, 1])
        client.record(model.name, ids=[3, 33], labels=labels)
    joined = values()
    # The file has lost 3 rows and gained 5. A sample of format 1 has never seen it.
    lines = imported_file(ROWS + 5).splitlines(keepends=True)
    imported = record_file(simulation, "binary", "".join(lines[:1] + lines[4:]))
    return {"stored": stored, "joined": joined, "imported": {"new_rows": imported["new_rows"]}}


def unpack(number, folder):
    """Puts the sample of a format into a data folder, and returns the folder."""
    folder.mkdir(exist_ok=True)
    (folder / FILE_NAME).write_bytes(lzma.decompress((FOLDER / f"format_{number}.db.xz").read_bytes()))
    return folder


def check_answers(simulation, number):
    found = answers(simulation)
    for stage, expected in json.loads((FOLDER / f"format_{number}.json").read_text()).items():
        # Later releases may have more metrics.
        for name, value in expected.items():
            assert found[stage][name] == (value and pytest.approx(value, rel=1e-9)), (stage, name, found[stage][name])


def main():
    if schema.FORMAT <= LAST_RELEASED_FORMAT:
        raise SystemExit(f"Format {schema.FORMAT} is released, and its sample stays as it is.")
    with tempfile.TemporaryDirectory() as scratch:
        with Simulation(SqliteDatabase(Path(scratch))) as simulation:
            fill(simulation)
            empty = [table for table in schema.TABLES if not simulation.count(table)]
            assert empty == ["staged_blobs"], empty
        (FOLDER / f"format_{schema.FORMAT}.db.xz").write_bytes(lzma.compress((Path(scratch) / FILE_NAME).read_bytes()))
        with Simulation(SqliteDatabase(Path(scratch))) as simulation:
            (FOLDER / f"format_{schema.FORMAT}.json").write_text(json.dumps(answers(simulation), indent=0) + "\n")


if __name__ == "__main__":
    main()
