"""Rows stay rows until their summary is smaller, which changes no answer."""

import numpy as np
import pytest

import evalgauge as eg

from ..formats.sample import ROWS, models
from ..simulation import DAY, HOUR
from ..small_store import small_pieces, summarise_early


def stored(simulation):
    return simulation.count("segments"), simulation.count("chunks")


def seal_all(simulation, monkeypatch):
    summarise_early(monkeypatch)
    simulation.client.register(
        "m", simulation.client.get_model("m").task, mute=["FEW_ROWS"]
    )  # a revision forgets sizes
    simulation.wait(60)
    simulation.maintain()


def values_of(report):
    return {name: metric.value for name, metric in report.metrics.items()} | {"rows": report.rows}


@pytest.mark.parametrize("kind", models(np.random.default_rng(0)))
def test_rows_give_the_exact_report_as_they_are_merged_and_summarised(simulation, monkeypatch, kind):
    random, client, batches = np.random.default_rng(3), simulation.client, []
    for number in range(5):
        task, outputs, labels = models(random)[kind]
        batch = {"labels": labels, **outputs, "weights": np.full(ROWS, 1 + number % 2)}
        if number == 2:
            batch = {name: it.astype(np.float32) if it.dtype == float else it for name, it in batch.items()}
        client.register("m", task)
        client.record("m", **batch | ({} if number % 2 else {"weights": None}))
        # Every batch has the same group numbers, and yet its own groups.
        batches.append(batch | ({"groups": batch["groups"] + 100 * number} if "groups" in batch else {}))
    whole = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    exact = pytest.approx(values_of(client.evaluate(task, **whole)))

    assert (stored(simulation), values_of(client.query("m"))) == ((5, 0), exact)
    simulation.maintain()
    assert (stored(simulation), values_of(client.query("m"))) == ((1, 0), exact)
    seal_all(simulation, monkeypatch)
    assert (stored(simulation), values_of(client.query("m"))) == ((0, 1), exact)


@pytest.mark.parametrize("kind", models(np.random.default_rng(0)))
def test_one_copy_of_the_rows_and_then_one_chunk_serves_all_slices(simulation, monkeypatch, kind):
    task, outputs, labels = models(np.random.default_rng(3))[kind]
    batch = {"labels": labels, **outputs, "slices": {"shop": outputs.get("groups", np.arange(ROWS)) % 3}}
    simulation.client.register("m", task)
    simulation.client.record("m", **batch)

    def by_shop(report):
        return [values_of(report.slices["shop"][shop]) for shop in range(3)]

    exact = list(map(pytest.approx, by_shop(simulation.client.evaluate(task, **batch))))
    assert (stored(simulation), by_shop(simulation.client.query("m", by="shop"))) == ((1, 0), exact)
    seal_all(simulation, monkeypatch)
    assert (stored(simulation), by_shop(simulation.client.query("m", by="shop"))) == ((0, 2), exact)


def test_rows_keep_the_task_that_they_were_sent_under(simulation):
    client = simulation.client
    client.register("m", eg.Binary())
    client.record("m", version="v1", labels=[1, 1, 1], scores=[0.6] * 3)
    client.register("m", eg.Binary(threshold=0.7), version="v1")
    client.record("m", version="v1", labels=[1], scores=[0.6])
    assert (stored(simulation), client.query("m")["recall"].value) == ((2, 0), 0.75)


def scored(rows, seed=0):
    random = np.random.default_rng(seed)
    return {"labels": random.integers(0, 2, rows), "scores": random.random(rows)}


@pytest.mark.parametrize(
    ("rows", "values", "days", "expected"),
    [(30_000, 0, 1, (0, 1)), (30_000, 0, 30, (1, 0)), (30_000, 300, 1, (1, 0)), (100_000, 2, 1, (0, 2))],
    ids=["one bucket", "spread over days", "spread over slices", "few slices"],
)
def test_a_batch_is_summarised_at_once_only_where_that_is_smaller(simulation, rows, values, days, expected):
    simulation.client.register("m", eg.Binary())
    slices = {"shop": np.arange(rows) % values} if values else None
    simulation.client.record(
        "m", times=simulation.now - (10 + np.arange(rows) % days) * DAY, slices=slices, **scored(rows)
    )
    assert (stored(simulation), simulation.client.query("m").rows) == (expected, rows)


def test_sparse_minutes_are_summarised_once_they_share_an_hour(simulation):
    simulation.client.register("m", eg.Binary())
    for minute in range(10):
        simulation.client.record("m", **scored(3_000, minute))
        simulation.wait(60)
        simulation.maintain()
    assert not simulation.count("chunks")
    simulation.wait(4 * HOUR)
    simulation.maintain()
    assert (stored(simulation), simulation.client.query("m").rows) == ((0, 1), 30_000)


def test_rows_that_are_spread_over_times_and_slices_take_the_room_of_rows(simulation):
    rows = np.arange(110_000)
    simulation.client.register("m", eg.Binary())
    slices = {name: (rows * step) % 1_000 for name, step in (("shop", 1), ("town", 7), ("item", 13))}
    simulation.client.record("m", times=simulation.now - rows // 100 * HOUR, slices=slices, **scored(len(rows)))
    simulation.maintain()
    with simulation.monitor.database.read() as cursor:
        assert cursor.rows("SELECT sum(length(data)) FROM blobs")[0][0] < 22 * len(rows)


def test_a_large_batch_that_fails_leaves_nothing_behind(simulation, monkeypatch):
    small_pieces(monkeypatch)
    client, batch = simulation.client, {"ids": np.arange(5_000), "batch_id": "large", **scored(5_000)}
    client.register("m", eg.Binary())
    client.record("m", **batch)
    blobs = simulation.count("blobs")
    assert blobs > 10
    client.record("m", **batch)
    assert (simulation.count("blobs"), simulation.count("staged_blobs")) == (blobs, 0)
    assert client.query("m").rows == 5_000
